"""Changing a model's folder without changing what a running container sees.

A mount holds the folder, not its name. So the changes go to a copy made of hard links, which then
takes the name. The old folder is kept beside it, for its containers and for a rollback.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import SILENT, Advance, Reporter
from builder.files.output import unused_name
from builder.site.references import slug
from builder.weights.checksums import Checksum
from builder.weights.folder import LOCK, PARTIALS, ModelFolder, locked
from builder.weights.hub_cache import clone
from builder.weights.manifest import MANIFEST, Manifest, read_manifest
from builder.weights.store import Listing, RemoteFile, Store, Write

REVISIONS = ".imgkit-revisions"
_DRAFT = ".next"
_WAITING = ".waiting"


def revisions_folder(folder: Path) -> Path:
    real = folder.resolve()
    return real.parent / REVISIONS / real.name


def earlier_revisions(folder: Path) -> Iterator[tuple[Path, Manifest]]:
    """What this model's folder held before each change."""
    for path in sorted(revisions_folder(folder).glob("[!.]*")):
        with suppress(InputError):
            if manifest := read_manifest(path):
                yield path, manifest


def can_swap(folder: ModelFolder) -> bool:
    real = folder.path.resolve()
    return not os.path.ismount(real) and os.access(real.parent, os.W_OK)


def needs_swap(
    folder: ModelFolder, commit: str, displaced: Collection[str], *, force: bool
) -> bool:
    """Whether a container could see the change. Filling in missing files needs no swap."""
    if not displaced and folder.commit in (None, commit):
        return False
    if can_swap(folder):
        return True
    if force:
        return False
    raise HostError(
        "this folder cannot be renamed, so a change would reach any server that uses it",
        where=folder.path,
        fix="stop those servers, then pass --force to change it in place",
    )


@contextmanager
def next_revision(folder: ModelFolder, reporter: Reporter) -> Iterator[ModelFolder]:
    """A copy of the locked `folder`, which takes its place if the block finishes."""
    real = folder.path.resolve()
    with _copy(folder, _DRAFT, reporter) as copy:
        yield copy
        old = _set_aside(folder)
        copy.path.rename(real)
    shutil.rmtree(old / PARTIALS, ignore_errors=True)
    reporter.note(f"The old weights are now in {old}, and any server that runs keeps them")


def waiting_revision(
    folder: ModelFolder, reporter: Reporter
) -> AbstractContextManager[ModelFolder]:
    """A copy of the locked `folder`, which takes its place only with `promote_waiting`."""
    return _copy(folder, _WAITING, reporter)


def promote_waiting(folder: Path) -> None:
    if ((waiting := revisions_folder(folder) / _WAITING) / MANIFEST).exists():
        restore_revision(folder, waiting, SILENT)


def _copy(
    folder: ModelFolder, name: str, reporter: Reporter
) -> AbstractContextManager[ModelFolder]:
    draft = revisions_folder(folder.path) / name
    shutil.rmtree(draft, ignore_errors=True)  # a killed run's, which holds only links and copies
    shutil.copytree(folder.path.resolve(), draft, symlinks=True, copy_function=_link_or_clone)
    (draft / LOCK).unlink(missing_ok=True)
    return locked(draft, reporter, shown_as=folder.path)


def restore_revision(folder: Path, earlier: Path, reporter: Reporter) -> None:
    """Give an earlier revision the folder's name. Nothing is read, as a server waits for this."""
    real = folder.resolve()
    with ExitStack() as locks:
        locks.enter_context(locked(earlier, reporter))
        if real.exists():  # it does not, after a kill between the two renames
            _set_aside(locks.enter_context(locked(real, reporter)))
        earlier.rename(real)


def _set_aside(folder: ModelFolder) -> Path:
    name = slug(folder.commit or "unfinished").removeprefix("sha256-")[:12]
    return folder.path.resolve().rename(unused_name(revisions_folder(folder.path) / name))


class EarlierRevision(Store):
    """A revision on this disk, as a store that needs no network."""

    mismatch_fix = "fetch it from its store"

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self._path, self._manifest = path, manifest

    def listing(self, commit: str | None) -> Listing:
        files = (
            RemoteFile(file.path, file.size, file.store_id, Checksum("sha256", file.sha256))
            for file in self._manifest.files
        )
        return Listing(tuple(files), self._manifest.commit)

    def download_whole(self, file: RemoteFile, target: Path, advance: Advance) -> None:
        if (self._path / file.path).is_file():
            target.unlink()
            _link_or_clone(self._path / file.path, target)

    def download(self, file: RemoteFile, start: int, write: Write) -> None:
        raise WorkError("this file is missing or cut short", where=self._path / file.path)

    def close(self) -> None:
        pass


def _link_or_clone(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        clone(Path(source), Path(target))
        shutil.copymode(source, target)
