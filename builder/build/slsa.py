"""What an image was made from, as a SLSA provenance. It holds no secret and no host path."""

import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from builder.build.bases import find_base
from builder.build.drift import base_digest
from builder.common.errors import ImgkitError
from builder.common.masking import mask_likely_secrets
from builder.common.reporting import SILENT
from builder.dockerfile.lock import FILE_NAME as LOCK_FILE
from builder.dockerfile.lock import declaration
from builder.dockerfile.plan import BASE_CONTENT_LABEL, BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import LocalImage
from builder.site.settings import FILE_NAME as SITE_FILE
from builder.workspace import Workspace
from builder.workspace.git import Repository

BUILD_TYPE = "urn:imgkit:recipe:1"


def slsa_provenance(
    workspace: Workspace, engine: Engine, plan: BuildPlan, image: LocalImage
) -> dict[str, Any]:
    recipe, root = plan.recipe, workspace.project.root

    def portable(path: Path) -> str:
        return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name

    parameters = {
        "recipe": {"name": recipe.name, "target": recipe.target, "image": recipe.image},
        "fingerprint": plan.identity.fingerprint,
        "platform": plan.identity.platform,
        "lock": workspace.lock.image_for(declaration(recipe)),
    }
    parents = (
        {"name": "parent", "uri": address, "digest": {"gitCommit": commit}}
        for address, commit in recipe.parent_commits.items()
    )
    document = {
        "buildDefinition": {
            "buildType": BUILD_TYPE,
            "externalParameters": parameters,
            "resolvedDependencies": [_base(engine, plan, image), *_project(workspace), *parents],
        },
        "runDetails": {
            "builder": {"id": "urn:imgkit", "version": {"imgkit": version("imgkit-builder")}}
        },
    }
    return dict(_public(msgspec.to_builtins(document, enc_hook=portable)))


def _base(engine: Engine, plan: BuildPlan, image: LocalImage) -> dict[str, Any]:
    """The base by its content, and by its digest if that is locked, or known to this engine."""
    content = image.content if plan.identity.as_is else image.labels.get(BASE_CONTENT_LABEL)
    digest: str | None = plan.base.digest
    if not digest and (base := find_base(engine, plan)) and base.image.content == content:
        digest = base_digest(engine, base, SILENT)
    digests = {"sha256": digest, "imgkitContent": content}
    return {
        "name": "base",
        "uri": f"docker://{plan.recipe.image.base or plan.base}",
        "digest": {kind: each.removeprefix("sha256:") for kind, each in digests.items() if each},
    }


def _project(workspace: Workspace) -> list[dict[str, Any]]:
    """The project's commit. Nothing if it has none."""
    with suppress(ImgkitError):
        repository = Repository(workspace.project.root, workspace.environ)
        # The provenance holds the lock's entry itself, and nothing in the site file is an input.
        has_changes = repository.has_uncommitted(but=(LOCK_FILE, SITE_FILE))
        found = {
            "name": "project",
            "digest": {"gitCommit": repository.commit("HEAD")},
            "annotations": {"uncommittedChanges": has_changes},
        }
        remote = repository.origin()
        if over_ssh := re.fullmatch(r"(?:[^/@]+@)?([^/:@]+):(?!//)/?(.+)", remote):
            remote = f"ssh://{over_ssh[1]}/{over_ssh[2]}"
        is_public = re.match(r"(https?|ssh|git)://", remote)
        return [found | ({"uri": f"git+{remote}"} if is_public else {})]
    return []


def _public(value: Any) -> Any:
    """`value` with no empty key, no login, nothing like a secret, and no folder in a file: URL."""
    if isinstance(value, dict):
        inner = {key: _public(each) for key, each in value.items()}
        return {key: each for key, each in inner.items() if each not in (None, [], {})}
    if isinstance(value, list | tuple):
        return list(map(_public, value))
    if not isinstance(value, str):
        return value
    value = re.sub(r"\bfile://\S*/", "file:", value.encode(errors="replace").decode())
    return mask_likely_secrets(re.sub(r"://[^/\s]*@", "://", value))
