"""`imgkit load`: verify, find every obstacle, and only then change anything."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from builder.build.images import using
from builder.bundle.applying import completed, refuse_skipped, update_note, wheels_folder
from builder.bundle.edits import origin_notes
from builder.bundle.images import has_images, load_images
from builder.bundle.index import SBOMS, update_volume
from builder.bundle.load_plan import LoadPlan, OnConflict, plan_load, require_space
from builder.bundle.merge import prepare_merges, stage_project
from builder.bundle.reading import Bundle, open_bundle
from builder.bundle.tying import arriving_recipe, tie_ahead, use_image
from builder.bundle.weights import bundled_manifests, unpack_model
from builder.common.errors import InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.caches import make_empty_volume
from builder.engine.connection import Engine, connect
from builder.engine.images import find_image
from builder.files.output import unused_name
from builder.files.reading import display_path
from builder.files.writing import replacing
from builder.signing.keys import trusted_keys
from builder.weights.revisions import revisions_folder
from builder.workspace import Workspace
from builder.workspace.changes import make_changes
from builder.workspace.model_users import noting_user
from builder.workspace.state import exclusively, note_need, note_use


class Loaded(Struct, frozen=True):
    recipe: str
    image: str
    # With "differs", the recipe here names another image than the bundle's, so `run` would build.
    status: Literal["verified", "loaded", "differs"]
    weights: Path | None = None


def verify_bundle(workspace: Workspace, path: Path, reporter: Reporter = SILENT) -> list[Loaded]:
    bundle = _open(workspace, path, reporter)
    bundled_manifests(bundle)
    return [Loaded(recipe.name, recipe.image, "verified") for recipe in bundle.index.recipes]


def load_bundle(
    workspace: Workspace,
    path: Path,
    *,
    on_conflict: OnConflict = "refuse",
    force: bool = False,
    engine: Engine | None = None,
    reporter: Reporter = SILENT,
) -> list[Loaded]:
    """Verify a bundle and install its content. Loading again finishes an interrupted load."""
    bundle = _open(workspace, path, reporter)
    root, update = workspace.project.root, bundle.index.update
    on_conflict = "replace" if force and on_conflict == "refuse" else on_conflict
    with (
        exclusively(workspace, f"loading into {root}", reporter),
        tempfile.TemporaryDirectory(prefix="imgkit-load-") as stage,
    ):
        if update:
            engine = _engine_for(workspace, bundle, engine)
            if not force:
                refuse_skipped(workspace, update, engine)
            bundle = completed(workspace, bundle, update, engine, reporter)
        with _writing_to(Path(stage)):
            stage_project(bundle, Path(stage))
        staged = Workspace(stage, workspace.environ)
        arriving = [arriving_recipe(staged, each) for each in bundle.index.recipes]
        plan = plan_load(workspace, staged, bundle, on_conflict, reporter)
        if plan.conflicts and on_conflict == "refuse":
            raise InputError(
                "this project has its own version of what the bundle holds; nothing was changed",
                details=list(dict.fromkeys(plan.conflicts)),
                fix="choose --on-conflict keep or replace, or load it in another folder",
            )
        require_space(bundle, plan)
        if engine := _engine_for(workspace, bundle, engine):
            _add_images(workspace, bundle, using(engine, reporter), reporter)
            accepted = (each for each in arriving if each.bundled.name in plan.accepted)
            tie_ahead(workspace, staged.project, accepted, engine)
        _add_files(workspace, Path(stage), bundle, plan, force, reporter)
        if update and engine:
            make_empty_volume(engine, update_volume(update.id))
    after = Workspace(root, workspace.environ)
    if bundle.index.kind == "wheels":
        _advise_on_wheels(after, reporter)
    results = []
    for bundled, _, identity in arriving:
        image, obstacle = use_image(after, bundled, identity, engine)
        if obstacle:
            reporter.warn(f"{bundled.name}: {obstacle}, so `imgkit run` would build")
        weights = plan.model_folders.get(bundled.name)
        results.append(Loaded(bundled.name, image, "differs" if obstacle else "loaded", weights))
    return results


def _open(workspace: Workspace, path: Path, reporter: Reporter) -> Bundle:
    bundle = open_bundle(path, reporter, trusted_keys(workspace.site))
    if bundle.signed_by:
        reporter.note(f"The bundle is signed by {bundle.signed_by.name}")
    elif bundle.is_signed:
        reporter.warn("the bundle's signature was not checked, as 'signing.trusted' lists no key")
    return bundle


def _engine_for(workspace: Workspace, bundle: Bundle, engine: Engine | None) -> Engine | None:
    return engine or connect(workspace.environ) if bundle.index.kind == "images" else None


def _add_images(workspace: Workspace, bundle: Bundle, engine: Engine, reporter: Reporter) -> None:
    if not has_images(bundle, engine):
        new = [name for name in bundle.index.image_ids if not find_image(engine, name)]
        with _writing_to(workspace.project.root):
            load_images(bundle, engine, workspace.project.root, reporter)
        for name in new:
            note_need(workspace, name, is_first=True)


def _add_files(
    workspace: Workspace,
    stage: Path,
    bundle: Bundle,
    plan: LoadPlan,
    force: bool,
    reporter: Reporter,
) -> None:
    """Write all that is new beside what is old. Only then do weights and recipes change places."""
    root = workspace.project.root
    if bundle.index.kind == "wheels":
        wheels_folder(workspace).mkdir(parents=True, exist_ok=True)
    for name, target in plan.wheels.items():
        if os.path.lexists(target):
            kept = target.rename(unused_name(Path(f"{target}.bak")))
            reporter.note(f"The old {target.name} is kept as {display_path(kept)}")
        with replacing(target) as file:
            file.writelines(bundle.chunks(name))
    waiting = []
    for each in plan.weight_updates:
        with _writing_to(each.folder), noting_user(workspace, each.folder):
            waiting += [each.folder] if unpack_model(bundle, each, force, reporter) else []
    note_use(workspace)
    with _writing_to(root):
        changes = prepare_merges(workspace, stage, plan.merges, reporter)
    changes.models.extend(map(str, waiting))
    parts = dict.fromkeys(part for each in plan.merges for part in each.parts)
    changes.texts.update(origin_notes(bundle, parts))
    if bundle.index.update:
        changes.texts[update_note(bundle.index.update.id)] = ""
    make_changes(root, changes)
    for kept_in in map(revisions_folder, waiting):
        reporter.note(f"The old weights are now in {kept_in}, and any server that runs keeps them")
    for part in parts:
        reporter.note(f"Wrote {display_path(root / part)}")
    for name in bundle.names_in(SBOMS):
        with replacing(target := root / ".imgkit" / SBOMS / name) as file:
            file.writelines(bundle.chunks(f"{SBOMS}/{name}"))
        reporter.note(f"Wrote {display_path(target)}")


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    """Turn an OSError into a WorkError, at `folder` if it names no file, as with a full disk."""
    try:
        yield
    except OSError as error:
        raise WorkError(
            f"cannot write it: {error.strerror or error}",
            where=error.filename2 or error.filename or folder,
            fix="check its space and permissions, and load again; what has arrived is kept",
        ) from error


def _advise_on_wheels(workspace: Workspace, reporter: Reporter) -> None:
    reporter.note(f"The wheels and sources are in {display_path(wheels_folder(workspace))}")
    if workspace.site.pip.find_links is None:
        setting = "pip: {find_links: wheels, no_index: true}"
        reporter.warn(f"builds use them once this project's imgkit.yaml says `{setting}`")
