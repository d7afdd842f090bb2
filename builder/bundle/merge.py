"""Fitting a bundle's recipes into the project that loads it, without losing what that has."""

import copy
import filecmp
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.edits import is_changed_by, is_from_another_bundle, is_unedited
from builder.bundle.index import PROJECT, RECIPES, BundledRecipe, ModelKey, recipe_file, stack_file
from builder.bundle.reading import Bundle
from builder.bundle.resolved import resolved_text, sources_by_key
from builder.common.errors import InputError
from builder.common.reporting import Reporter
from builder.dockerfile.context import Entry, digest, gather
from builder.dockerfile.lock import FILE_NAME, Lock, declaration, has_comments
from builder.dockerfile.plan import Identity
from builder.files.reading import display_path
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.workspace import Workspace
from builder.workspace.changes import Changes


class Merge(Struct, frozen=True):
    """The changes that a recipe or a stack needs. `parts` and `displaced` are relative."""

    lock: Lock
    folders: dict[ModelKey, Path]  # for the weights that the bundle holds
    parts: tuple[str, ...]
    displaced: tuple[str, ...]
    lock_conflicts: tuple[str, ...]
    outdated: tuple[str, ...] = ()  # displaced too, but only as an earlier bundle wrote them
    overtaken: tuple[str, ...] = ()  # displaced, and from a bundle that the update does not follow

    @property
    def conflicts(self) -> tuple[str, ...]:
        reasons = dict.fromkeys(self.overtaken, "is from a bundle that this update does not follow")
        parts = (f"{name} {reasons.get(name, 'differs')}" for name in self.displaced)
        return (*parts, *self.lock_conflicts)


def stage_project(bundle: Bundle, folder: Path) -> None:
    """Unpack the bundle's project into `folder`. Links go last, so no write goes through one."""
    index = bundle.index
    programs = set(index.programs)
    for name in index.folders:
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name).chmod(index.private_modes.get(name, 0o755))
    for name in bundle.names_in(PROJECT):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.writelines(bundle.chunks(f"{PROJECT}/{name}"))
        (folder / name).chmod(index.private_modes.get(name, 0o755 if name in programs else 0o644))
    for name, target in index.links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)


def plan_merge(
    workspace: Workspace,
    lock: Lock,
    staged: Workspace,
    bundled: BundledRecipe,
    commits: Mapping[ModelKey, str],
    earlier: Lock,
) -> Merge:
    """Plan how one recipe joins the project, given its `lock` so far and the weights' `commits`.

    To move a pin that came with the `earlier` lock is no conflict.
    """
    root, stage = workspace.project.root, staged.project.root
    recipe = staged.recipe(bundled.name)
    lock, lock_conflicts = _merged(lock, staged, recipe, commits, earlier)
    texts = [resolved_text(recipe, stage)]
    models_dir, folders, moved = workspace.site.models_dir, {}, {}
    for key, weights in bundled.all_weights.items():
        source = parse_source(weights.source)
        folders[key] = source.folder(models_dir)
        if source.scheme == "local":
            folders[key] = folder = models_dir / weights.folder
            moved[key] = stage / folder.relative_to(root) if folder.is_relative_to(root) else folder
    if moved:
        texts.append(resolved_text(recipe, stage, moved))

    if own := _equivalent(workspace, lock, bundled.name, staged.identity(recipe), texts):
        own_sources = sources_by_key(own).items()
        folders |= {key: source.folder(models_dir) for key, source in own_sources if key in folders}
        return Merge(lock, folders, (), (), lock_conflicts)

    file = recipe_file(bundled.name)
    (stage / file).write_text(texts[-1], "utf-8")
    parts = tuple(part for part in (*bundled.parts, file) if not _is_there(part, stage, root))
    displaced = [part for part in parts if os.path.lexists(root / part)]
    if bundled.name in workspace.project.recipe_names():
        namesake = workspace.project.recipe_file(bundled.name)
        if namesake.is_relative_to(root / "recipes") and namesake != root / file:
            displaced.append(namesake.relative_to(root).as_posix())
    return Merge(lock, folders, parts, tuple(displaced), lock_conflicts)


def plan_stack_merge(workspace: Workspace, lock: Lock, stage: Path, name: str) -> Merge:
    """Plan how a stack's file joins the project, which may have one that ends in .yml."""
    root, file = workspace.project.root, stack_file(name)
    own = [each for each in (file, file.replace(".yaml", ".yml")) if os.path.lexists(root / each)]
    if own and all(_is_same(root / each, stage / file) for each in own):
        return Merge(lock, {}, (), (), ())
    return Merge(lock, {}, (file,), tuple(own), ())


def as_update(merge: Merge, root: Path, bundle: Bundle, *, keeps_edits: bool) -> Merge:
    """The merge, in which the user's own edits conflict only with a change.

    What another bundle wrote is no edit. To keep it would mix two releases.
    """
    if not (update := bundle.index.update):
        return merge
    overtaken = tuple(p for p in merge.displaced if is_from_another_bundle(root, bundle, update, p))
    edits = (p for p in merge.displaced if keeps_edits and p not in overtaken)
    kept = {p for p in edits if not is_changed_by(bundle, update, p)}
    outdated = tuple(p for p in merge.displaced if p not in kept and is_unedited(root, update, p))
    return replace(
        merge,
        parts=tuple(part for part in merge.parts if part not in kept),
        displaced=tuple(part for part in merge.displaced if part not in (*kept, *outdated)),
        outdated=outdated,
        overtaken=overtaken,
    )


def _is_same(ours: Path, theirs: Path) -> bool:
    return ours.is_file() and filecmp.cmp(ours, theirs, shallow=False)


def _merged(
    lock: Lock, staged: Workspace, recipe: Recipe, commits: Mapping[ModelKey, str], earlier: Lock
) -> tuple[Lock, tuple[str, ...]]:
    conflicts = []
    identity, declared = staged.identity(recipe), declaration(recipe)
    entry, brought = lock.image_for(declared), earlier.image_for(declared)
    if entry and entry.resolved not in (identity.pins, brought and brought.resolved):
        conflicts.append(f"{FILE_NAME} holds '{recipe.name}' to other packages")
    if identity.pins:
        lock = lock.with_image(identity.name, recipe.name, declared, identity.pins)
    elif entry:
        lock = replace(lock, images={k: each for k, each in lock.images.items() if each != entry})
    for key, named in sources_by_key(recipe).items():
        source = str(named)
        commit = staged.lock.models.get(source, commits.get(key))
        if commit and lock.models.get(source, commit) not in (commit, earlier.models.get(source)):
            conflicts.append(f"{FILE_NAME} holds {source} at another commit")
        if commit and (source in staged.lock.models or source in lock.models):
            lock = lock.with_model(source, commit)
    return lock, tuple(conflicts)


def _equivalent(
    workspace: Workspace, lock: Lock, name: str, identity: Identity, texts: Sequence[str]
) -> Recipe | None:
    """The project's own recipe of this name, if it resolves to the same as the bundle's."""
    root = workspace.project.root
    locked = copy.copy(workspace)
    locked.lock = lock
    try:
        own = locked.recipe(name)
        is_same_image = locked.identity(own).builds_same(identity)
    except InputError:
        return None
    is_own = own.path.is_relative_to(root / "recipes")  # an upgrade may change a built-in
    return own if is_own and is_same_image and resolved_text(own, root) in texts else None


def _is_there(part: str, stage: Path, root: Path) -> bool:
    """Whether the project has `part` already. Only a patch's folder may hold extra files."""
    theirs, ours = stage / part, root / part
    if part.startswith(f"{RECIPES}/files/"):
        return ours.exists() and _contents(ours) == _contents(theirs)
    files = [path for path in (theirs, *theirs.rglob("*")) if path.is_file()]
    return all(_is_same(root / path.relative_to(stage), path) for path in files)


def _contents(folder: Path) -> str:
    """A folder's digest, with modes only below its top two levels, which follow the umask."""
    entries = gather(folder, "", keeps_private=True)
    return digest(
        {n: e if n.count("/") > 1 else Entry(e.content, e.kind) for n, e in entries.items()}
    )


def prepare_merges(
    workspace: Workspace, stage: Path, merges: Sequence[Merge], reporter: Reporter
) -> Changes:
    """Copy each part next to its place. The changes put them there, and back up what was there."""
    root = workspace.project.root
    displaced = dict.fromkeys(name for each in merges for name in (*each.displaced, *each.outdated))
    changes_lock = bool(merges) and merges[-1].lock != workspace.lock
    has_own_lock = has_comments(root) or any(each.lock_conflicts for each in merges)
    moves = []
    if displaced or (changes_lock and has_own_lock):
        (root / ".imgkit").mkdir(exist_ok=True)
        backup = Path(tempfile.mkdtemp(prefix="replaced-", dir=root / ".imgkit"))
        moves += [(name, f".imgkit/{backup.name}/{name}") for name in displaced]
        if changes_lock and (root / FILE_NAME).exists():
            shutil.copy(root / FILE_NAME, backup)
        reporter.note(f"What the bundle replaced is in {display_path(backup)}")
    for part in dict.fromkeys(part for each in merges for part in each.parts):
        draft = (root / part).with_name(f".imgkit-{Path(part).name[:200]}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        if (stage / part).is_dir():
            shutil.rmtree(draft, ignore_errors=True)  # a killed load's
            shutil.copytree(stage / part, draft, symlinks=True)
        else:
            shutil.copy(stage / part, draft)
        moves.append((draft.relative_to(root).as_posix(), part))
    return Changes(moves, {FILE_NAME: merges[-1].lock.text()} if changes_lock else {})
