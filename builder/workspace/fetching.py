"""Fetch and verify weights with a workspace's site settings."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from builder.common.errors import InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.launch import harmony
from builder.launch.weights import all_sources, weight_formats
from builder.model.vocabularies import ORIGIN, vocabulary
from builder.plan.launch import Launch
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.weights.fetch import Fetched, fetch
from builder.weights.manifest import Damage, note_damage, require_manifest, verify
from builder.weights.purpose import ANY_PURPOSE, Purpose
from builder.weights.store import TOKEN_TO_MIRROR
from builder.workspace.facade import Workspace
from builder.workspace.model_users import noting_user


class Verified(msgspec.Struct, frozen=True):
    ok: bool
    folder: Path
    commit: str
    files: int
    bytes: int
    damage: tuple[Damage, ...]


def find_sources(
    workspace: Workspace, reference: str, overrides: Sequence[str] = ()
) -> dict[ModelSource, Purpose]:
    """The weights that a recipe, a URI or a folder stands for. A recipe's name beats a folder's."""
    if not _is_recipe(workspace, reference):
        if overrides:
            raise InputError("--set and --base apply to a recipe, not to a URI or a folder")
        return {parse_source(reference, workspace.project.root): Purpose(asks_again=True)}
    recipe = workspace.recipe(reference, overrides)
    if recipe.model is None:
        fix = "add model.source to it, or name a URI such as hf://ORG/NAME"
        raise InputError(f"the recipe '{recipe.name}' has no model", fix=fix)
    return recipe_sources(recipe, asks_again=True)


def recipe_sources(
    recipe: Recipe, extra_args: Sequence[str] = (), *, asks_again: bool = False
) -> dict[ModelSource, Purpose]:
    """The recipe's model and then all that comes with it, each with what it is fetched for."""
    sources = all_sources(recipe)
    own = Purpose(weight_formats(recipe, extra_args)[0], asks_again=asks_again)
    return {each: own if each == sources[0] else Purpose(is_adapter=True) for each in sources}


def fetch_model(
    workspace: Workspace,
    source: ModelSource | str,
    *,
    locked: bool = False,
    update: bool = False,
    commit: str | None = None,
    repair: bool = True,
    force: bool = False,
    token_to_mirror: bool = False,
    purpose: Purpose = ANY_PURPOSE,
    reporter: Reporter = SILENT,
) -> Fetched:
    """Fetch weights at `commit`, or else at the one in imgkit.lock, which `locked` requires.

    A commit that the folder held before needs no network. Without `repair`, an edited file is
    refused and not moved aside: a command that fetches only on its way to other work sets that.
    """
    site = workspace.site
    source = parse_source(source, workspace.project.root) if isinstance(source, str) else source
    commit = commit or workspace.lock.models.get(str(source))
    if commit is None and locked and source.scheme not in ("local", "tiktoken"):
        raise WorkError(f"{source} is not in imgkit.lock", fix="run `imgkit lock` on its recipe")
    if commit and update:
        reporter.note(f"imgkit.lock holds {source} at {commit}; `imgkit lock --update` moves it")
    folder = source.folder(site.models_dir)
    with noting_user(workspace, folder), _advising(source, folder):
        return fetch(
            source,
            site.models_dir,
            environ={**workspace.environ, **({TOKEN_TO_MIRROR: "1"} if token_to_mirror else {})},
            mirrors=site.mirrors,
            ca_bundle=site.ca_bundle,
            commit=commit,
            update=update,
            repair=repair,
            force=force,
            purpose=purpose,
            reporter=reporter,
        )


@contextmanager
def _advising(source: ModelSource, folder: Path) -> Iterator[None]:
    """Say what a vocabulary is for if it cannot be fetched, since the user never named it."""
    try:
        yield
    except WorkError as error:
        if source.scheme != "tiktoken":
            raise
        raise WorkError(
            f"the model's server needs the Harmony vocabulary: {error.message}",
            where=source,
            fix=f"name a mirror of {ORIGIN} in imgkit.yaml, or copy "
            f"{vocabulary(source).url} into {folder}; "
            f"if the image has it, set {harmony.VARIABLE} in 'container.env'",
        ) from error


def fetch_for_launch(
    workspace: Workspace, launch: Launch, *, force: bool = False, reporter: Reporter = SILENT
) -> None:
    """Fetch all that a launch mounts. The user's own folders are left to `check`."""
    wanted = recipe_sources(launch.recipe, launch.options.args) if launch.plans[0].weights else {}
    for source, purpose in wanted.items():
        if source.scheme != "local":
            fetch_model(
                workspace, source, repair=False, force=force, purpose=purpose, reporter=reporter
            )


def verify_model(
    workspace: Workspace, source: ModelSource, reporter: Reporter = SILENT
) -> Verified:
    """Hash the weights offline. Damage is noted in the folder, so the next fetch repairs it."""
    folder = source.folder(workspace.site.models_dir)
    manifest = require_manifest(folder)
    damage = tuple(verify(folder, reporter))
    note_damage(folder, damage)
    return Verified(
        not damage, folder, manifest.commit, len(manifest.files), manifest.bytes, damage
    )


def repair_advice(source: ModelSource) -> str:
    if source.scheme == "local":
        return "copy those files again, then verify once more"
    return f"`imgkit fetch {shlex.quote(str(source))}` replaces them and keeps the rest"


def _is_recipe(workspace: Workspace, reference: str) -> bool:
    if re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]*:", reference):
        return False
    if reference.endswith((".yaml", ".yml")) or reference in workspace.project.recipe_names():
        return True
    return "/" not in reference and not (workspace.project.root / reference).exists()
