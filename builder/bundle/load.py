"""`imgkit load`: verify, find every obstacle, and only then change anything."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from builder.build.bases import find_base, is_built_on
from builder.build.images import using
from builder.bundle.images import has_images, load_images
from builder.bundle.index import MODEL, WHEELS, BundledRecipe, BundledWeights
from builder.bundle.merge import Merge, apply_merges, plan_merge, plan_stack_merge, stage_project
from builder.bundle.reading import Bundle, open_bundle
from builder.bundle.weights import (
    WeightsUpdate,
    bundled_manifest,
    compare,
    file_sha256,
    unpack_model,
)
from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.loaded import note_loaded
from builder.dockerfile.plan import Identity
from builder.engine.connection import Engine, connect
from builder.engine.images import add_tag, find_image
from builder.files import format_size
from builder.files.output import unused_name
from builder.files.reading import display_path
from builder.files.writing import replacing
from builder.site.references import parse_reference
from builder.weights.disk import free_space, nearest_existing
from builder.weights.folder import partial_bytes
from builder.weights.manifest import Manifest
from builder.workspace import Workspace
from builder.workspace.model_users import noting_user
from builder.workspace.state import exclusively, note_need, note_use

OnConflict = Literal["refuse", "keep", "replace"]


class Loaded(Struct, frozen=True):
    recipe: str
    image: str
    # With "differs", the recipe here names another image than the bundle's, so `run` would build.
    status: Literal["verified", "loaded", "differs"]
    weights: Path | None = None


class _Plan(Struct):
    merges: list[Merge]
    model_folders: dict[str, Path]
    weight_updates: list[WeightsUpdate]
    wheels: dict[str, Path]
    conflicts: list[str]


def verify_bundle(path: Path, reporter: Reporter = SILENT) -> list[Loaded]:
    bundle = open_bundle(path, reporter)
    _manifests(bundle)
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
    bundle = open_bundle(path, reporter)
    root = workspace.project.root
    on_conflict = "replace" if force and on_conflict == "refuse" else on_conflict
    with (
        exclusively(workspace, f"loading into {root}", reporter),
        tempfile.TemporaryDirectory(prefix="imgkit-load-") as stage,
    ):
        with _writing_to(Path(stage)):
            stage_project(bundle, Path(stage))
        staged = Workspace(stage, workspace.environ)
        wanted = [staged.identity(staged.recipe(each.name)) for each in bundle.index.recipes]
        plan = _plan(workspace, staged, bundle, on_conflict, reporter)
        if plan.conflicts and on_conflict == "refuse":
            raise InputError(
                "this project has its own version of what the bundle holds; nothing was changed",
                details=list(dict.fromkeys(plan.conflicts)),
                fix="choose --on-conflict keep or replace, or load it in another folder",
            )
        _require_space(bundle, plan)
        if bundle.index.kind == "images":
            engine = using(engine or connect(workspace.environ), reporter)
            if not has_images(bundle, engine):
                new = [name for name in bundle.index.image_ids if not find_image(engine, name)]
                load_images(bundle, engine, reporter)
                for name in new:
                    note_need(workspace, name, is_first=True)
        else:
            _wheels_folder(workspace).mkdir(parents=True, exist_ok=True)
        for name, target in plan.wheels.items():
            if os.path.lexists(target):
                kept = target.rename(unused_name(Path(f"{target}.bak")))
                reporter.note(f"The old {target.name} is kept as {display_path(kept)}")
            with replacing(target) as file:
                file.writelines(bundle.chunks(name))
        for update in plan.weight_updates:
            with _writing_to(update.folder), noting_user(workspace, update.folder):
                unpack_model(bundle, update, force, reporter)
        note_use(workspace)
        with _writing_to(root):
            apply_merges(workspace, Path(stage), plan.merges, reporter)
    after = Workspace(root, workspace.environ)
    if bundle.index.kind == "wheels":
        _advise_on_wheels(after, reporter)
    results = []
    for bundled, identity in zip(bundle.index.recipes, wanted, strict=True):
        image, obstacle = _use_image(after, bundle, bundled, identity, engine)
        if obstacle:
            reporter.warn(f"{bundled.name}: {obstacle}, so `imgkit run` would build")
        weights = plan.model_folders.get(bundled.name)
        results.append(Loaded(bundled.name, image, "differs" if obstacle else "loaded", weights))
    return results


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


def _manifests(bundle: Bundle) -> dict[BundledWeights, Manifest]:
    held = (each for recipe in bundle.index.recipes for each in recipe.all_weights.values())
    return {each: bundled_manifest(bundle, each) for each in dict.fromkeys(held)}


def _plan(
    workspace: Workspace,
    staged: Workspace,
    bundle: Bundle,
    on_conflict: OnConflict,
    reporter: Reporter,
) -> _Plan:
    plan, manifests = _Plan([], {}, [], {}, []), _manifests(bundle)
    compared: set[Path] = set()

    def goes_ahead(conflicts: Sequence[str]) -> bool:
        plan.conflicts.extend(conflicts)
        if on_conflict != "keep":
            return True
        for conflict in conflicts:
            reporter.note(f"Kept as it is: {conflict}")
        return not conflicts

    for recipe in bundle.index.recipes:
        lock = plan.merges[-1].lock if plan.merges else workspace.lock
        commits = {key: manifests[each].commit for key, each in recipe.all_weights.items()}
        merge = plan_merge(workspace, lock, staged, recipe, commits)
        if goes_ahead(merge.conflicts):
            plan.merges.append(merge)
        for key, weights in recipe.all_weights.items():
            if (folder := merge.folders[key]) not in compared:
                compared.add(folder)
                update = compare(weights, manifests[weights], folder, reporter)
                conflicts = [update.conflict] if update.conflict else []
                if goes_ahead(conflicts) and not update.is_complete:
                    plan.weight_updates.append(update)
        if recipe.weights:
            plan.model_folders[recipe.name] = merge.folders[MODEL]
    for name in bundle.index.stacks or ():
        lock = plan.merges[-1].lock if plan.merges else workspace.lock
        merge = plan_stack_merge(workspace, lock, staged.project.root, name)
        if goes_ahead(merge.conflicts):
            plan.merges.append(merge)
    for name in bundle.names_in(WHEELS):
        member, target = f"{WHEELS}/{name}", _wheels_folder(workspace) / name
        if not target.is_file() or (
            file_sha256(target) != bundle.checksums[member]
            and goes_ahead([f"{display_path(target)} differs"])
        ):
            plan.wheels[member] = target
    return plan


def _wheels_folder(workspace: Workspace) -> Path:
    return workspace.site.pip.find_links or workspace.project.root / WHEELS


def _require_space(bundle: Bundle, plan: _Plan) -> None:
    sizes = [(each.folder, sum(file.size for file in each.wanted)) for each in plan.weight_updates]
    # What an interrupted load left unfinished is removed before anything is written.
    sizes += [(each.folder, -partial_bytes(each.folder)) for each in plan.weight_updates]
    sizes += [(target.parent, bundle.members[name].size) for name, target in plan.wheels.items()]
    for folder, needed in _by_disk(sizes).items():
        if (free := free_space(folder)) is not None and needed > free:
            raise HostError(
                f"the bundle needs {format_size(needed)} here, and {format_size(free)} is free",
                where=folder,
                fix="free some space, or set 'models_dir' in imgkit.yaml; nothing was changed",
            )


def _by_disk(sizes: Iterable[tuple[Path, int]]) -> Mapping[Path, int]:
    disks: dict[int, Path] = {}
    totals: Counter[Path] = Counter()
    for folder, size in sizes:
        existing = nearest_existing(folder)
        totals[disks.setdefault(existing.stat().st_dev, existing)] += size
    return totals


def _advise_on_wheels(workspace: Workspace, reporter: Reporter) -> None:
    reporter.note(f"The wheels and sources are in {display_path(_wheels_folder(workspace))}")
    if workspace.site.pip.find_links is None:
        setting = "pip: {find_links: wheels, no_index: true}"
        reporter.warn(f"builds use them once this project's imgkit.yaml says `{setting}`")


def _use_image(
    workspace: Workspace,
    bundle: Bundle,
    bundled: BundledRecipe,
    wanted: Identity,
    engine: Engine | None,
) -> tuple[str, str | None]:
    """Tie the recipe here to the bundle's image. Returns its name here, and any obstacle."""
    try:
        recipe = workspace.recipe(bundled.name)
        identity = workspace.identity(recipe)
    except InputError as error:
        return bundled.image, str(error)
    if not identity.builds_same(wanted):
        return bundled.image, "this project's files differ from those in the bundle"
    loaded = engine and bundle.index.kind == "images" and find_image(engine, bundled.image)
    if not (engine and loaded):
        return identity.tag(workspace.site), None
    if not recipe.image.platform and identity.platform != f"linux/{loaded.architecture}":
        return bundled.image, f"the image is for {loaded.architecture}, and not {identity.platform}"
    note_loaded(recipe, workspace.project, identity.name, identity.keys, bundled.fingerprint)
    image = workspace.image(recipe)
    add_tag(engine, bundled.image, parse_reference(image))
    base = find_base(engine, workspace.build_plan(recipe))
    if base and not identity.as_is and not is_built_on(loaded, base.image):
        fix = "`docker rmi` that tag to keep the image"
        return image, f"this engine's {base.name} is not the base that it has ({fix})"
    return image, None
