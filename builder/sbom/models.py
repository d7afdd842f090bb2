"""The models and adapters that recipes serve. They are mounted, so no scan of an image has them."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from builder.common.reporting import Reporter
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.weights.manifest import FileRecord, state
from builder.workspace import Workspace


class ListedModel(Struct, frozen=True):
    name: str
    description: str
    source: str | None  # None for a folder, whose path says nothing on another host
    commit: str | None
    purl: str | None
    files: tuple[FileRecord, ...]  # known once it is fetched


def listed_models(
    workspace: Workspace, recipes: Sequence[Recipe], reporter: Reporter
) -> list[ListedModel]:
    roles: dict[str, str] = {}
    for model in filter(None, (recipe.model for recipe in recipes)):
        roles |= dict.fromkeys(model.adapters.values(), "A LoRA adapter")
        roles[model.source] = "A model"
    return [_listed(workspace, text, role, reporter) for text, role in sorted(roles.items())]


def _listed(workspace: Workspace, text: str, role: str, reporter: Reporter) -> ListedModel:
    """The commit is the one that `run` would serve: the lock's, or else the fetched one."""
    source = parse_source(text)
    commit = workspace.lock.models.get(str(source))
    found = state(source, workspace.site.models_dir, commit)
    manifest = found.manifest if found.complete else None
    if manifest:
        source, commit = parse_source(manifest.source), manifest.commit  # a folder may be a copy
    elif not commit and re.fullmatch("[0-9a-f]{40}", source.revision or ""):
        commit = source.revision
    is_local = source.scheme == "local"
    if not (commit or is_local):
        reporter.warn(f"{source} is listed with no commit, as it is neither locked nor fetched")
    purl = None
    if source.scheme == "hf":
        purl = f"pkg:huggingface/{quote(source.location)}" + (f"@{commit}" if commit else "")
    return ListedModel(
        name=source.name if is_local else source.location,
        description=f"{role} that is mounted when the server starts. It is not in the image.",
        source=None if is_local else str(source),
        commit=commit,
        purl=purl,
        files=manifest.files if manifest else (),
    )
