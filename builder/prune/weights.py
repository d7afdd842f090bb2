"""Fetched models, and their earlier revisions, that no recipe, lock or container needs."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from builder.common.errors import InputError, WorkError
from builder.common.locking import is_locked
from builder.common.reporting import Reporter
from builder.engine.containers import Container, parse_time
from builder.launch.weights import all_sources
from builder.prune.holds import UNRECORDED, Candidate, Hold, Unused, export_holds, project_holds
from builder.prune.references import References
from builder.recipe.source import parse_source
from builder.service.record import REVISION_LABEL, recorded_commits
from builder.stack.contents import own_stacks, stack_models
from builder.weights.checksums import hash_file
from builder.weights.folder import JOURNAL, LOCK, ModelFolder, locked
from builder.weights.manifest import MANIFEST, read_manifest
from builder.weights.names import RECORDS
from builder.weights.revisions import REVISIONS, earlier_revisions, revisions_folder
from builder.workspace.model_users import are_all_users_noted, forget_users, other_users
from builder.workspace.state import Need

_LAYOUTS = ("[!_.]*/[!.]*", "_s3/[!.]*", "_bos/[!.]*", "_modelscope/*/[!.]*", "_tiktoken/[!.]*")


def unused_weights(
    models_dir: Path, references: References, reporter: Reporter
) -> Iterator[Candidate]:
    named, locked_commits = _named(references)
    mounts = [
        (each, Path(s).resolve()) for each in references.containers for s in each.mount_sources
    ]
    links: Counter[tuple[int, int]] = Counter()

    def mounting(path: Path) -> Iterator[Container]:
        # A monitoring agent mounts all of the host, and serves no model.
        return (each for each, source in mounts if source.name and _overlap(source, path))

    for folder, path in _fetched(models_dir):
        if any(mounting(path)) or any(_overlap(each, path) for each in named):
            continue
        if path != folder:
            is_held = any(_may_hold(each, path) for each in mounting(folder))
            if is_held or _commit(path) in locked_commits:
                continue
        if is_locked(path / LOCK):  # a fetch is at work
            continue
        if doubt := _doubt(path):
            reporter.note(f"Keeping {path}: {doubt}")
            continue
        unused = Unused("weights", str(path), _freed(path, links))
        remove = partial(_remove, folder, path, models_dir.resolve(), reporter)
        needs = tuple(each for each in references.needs if each.what == str(path))
        yield Candidate(unused, remove, tuple(_holds(references, folder, path)), needs)


def _holds(references: References, folder: Path, path: Path) -> Iterator[Hold]:
    """The holds on `path`, which is a model's `folder` or one of its earlier revisions."""

    def needs_of(wanted: Path) -> list[Need]:
        found = ((each, Path(each.what)) for each in references.needs)
        return [each for each, used in found if used.name and _overlap(used, wanted)]

    # An export spells the path as its site file does, which may be through a link.
    roots = {each.site.models_dir for each in references.projects}
    linked = (r / path.relative_to(r.resolve()) for r in roots if path.is_relative_to(r.resolve()))
    yield from export_holds(references, [str(path), *map(str, linked)], needs_of(path))
    yield from project_holds(needs_of(folder))  # a project's lock may want any revision
    for user in other_users(references.workspace, folder):
        yield Hold(f"{user} uses it too, and may have recipes or exports that need it")
    may_be_wanted = path == folder or references.uses_of_missing_projects()
    if may_be_wanted and not are_all_users_noted(folder):
        yield UNRECORDED


def _named(references: References) -> tuple[set[Path], set[str | None]]:
    """The folders that recipes, stacks and locks name, and the locked commits."""
    folders: set[Path] = set()
    for project, recipes in references.projects.items():
        sources = [*map(parse_source, project.lock.models)]
        sources += (source for recipe in recipes for source in all_sources(recipe))
        sources += (each for stack in own_stacks(project) for each in stack_models(project, stack))
        folders |= {each.folder(project.site.models_dir) for each in sources}
        for container in (recipe.container for recipe in recipes):
            mounts = (*(container.mounts or ()), *container.volumes)
            folders |= {Path(each.source) for each in mounts if not each.is_volume}
    commits = (commit for project in references.projects for commit in project.lock.models.values())
    return {folder.resolve() for folder in folders if folder.name}, set(commits)


def _fetched(models_dir: Path) -> Iterator[tuple[Path, Path]]:
    """Pairs of a model's folder and a revision in it: itself, then earlier ones. Skips links."""
    root, folders = models_dir.resolve(), set()
    for layout in _LAYOUTS:
        parents = layout.rpartition("/")[0]
        folders |= set(root.glob(layout))
        folders |= {p.parents[1] / p.name for p in root.glob(f"{parents}/{REVISIONS}/*")}
    for folder in sorted(each for each in folders if each.resolve() == each):
        for path in [folder, *sorted(revisions_folder(folder).glob("[!.]*"))]:
            if path.resolve() == path and _is_fetched_for(path, folder, root):
                yield folder, path


def _is_fetched_for(path: Path, folder: Path, root: Path) -> bool:
    """Whether imgkit fetched `path` for `folder`. A user's copy has the manifest too."""
    with suppress(InputError):
        if manifest := read_manifest(path):
            return parse_source(manifest.source).folder(root) == folder
        return (path / JOURNAL).is_file()  # a fetch that never finished
    return False


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _commit(path: Path) -> str | None:
    manifest = read_manifest(path)
    return manifest.commit if manifest else None


def _may_hold(container: Container, earlier: Path) -> bool:
    """Whether the container may roll back to this earlier revision, or may still run on it."""
    commits = (container.labels.get(REVISION_LABEL), *recorded_commits(container).values())
    if None in commits or _commit(earlier) in commits:
        return True
    set_aside = earlier.stat().st_ctime
    return container.is_running and set_aside >= parse_time(container.started).timestamp()


def _files(path: Path) -> Iterator[Path]:
    return (each for each in path.rglob("*") if each.is_symlink() or not each.is_dir())


def _doubt(path: Path) -> str | None:
    """Why `path` may hold a file of the user's. Only files newer than our record are hashed."""
    known = ModelFolder(path, path).known
    recorded = (path / MANIFEST if (path / MANIFEST).exists() else path / JOURNAL).stat().st_mtime
    for file in _files(path):
        name, status = file.relative_to(path).as_posix(), file.lstat()
        if name.startswith(f"{RECORDS}/") and not name.startswith(f"{RECORDS}/replaced/"):
            continue
        if name not in known or file.is_symlink():
            return f"imgkit did not write {name}"
        if status.st_size != known[name].size or (
            status.st_mtime > recorded
            and hash_file(file, lambda _: None).sha256 != known[name].sha256
        ):
            return f"{name} was changed after imgkit wrote it"
    return None


def _freed(path: Path, links: Counter[tuple[int, int]]) -> int:
    """The bytes that removing `path` frees. A file that revisions share counts at its last link."""
    total = 0
    for status in map(os.lstat, _files(path)):
        links[status.st_dev, status.st_ino] += 1
        total += status.st_size if links[status.st_dev, status.st_ino] == status.st_nlink else 0
    return total


def _remove(folder: Path, path: Path, root: Path, reporter: Reporter) -> None:
    """Delete a revision. The records go last, so the next prune finishes an interrupted one."""
    try:
        with locked(path, reporter) as held:
            for name in held.known:
                (path / name).unlink(missing_ok=True)
            shutil.rmtree(path / RECORDS)
    except OSError as error:
        raise WorkError(f"cannot remove it: {error.strerror}", where=error.filename) from error
    if not ((folder / RECORDS).exists() or any(earlier_revisions(folder))):
        forget_users(folder)
    parents = (each for each in path.parents if each.is_relative_to(root) and each != root)
    for empty in [*sorted(path.rglob("*"), reverse=True), path, *parents]:
        with suppress(OSError):
            empty.rmdir()
