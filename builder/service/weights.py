"""Giving a container back the weights that it first ran with.

A container that starts again mounts its folder by name, and a fetch may have put another revision
under that name.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import Reporter
from builder.service.instances import Instance
from builder.service.record import MOUNT_STATES, REVISION_LABEL, recorded_commits, recorded_plan
from builder.weights.manifest import MANIFEST, is_untouched, read_manifest
from builder.weights.revisions import earlier_revisions, restore_revision


def restore_weights(instance: Instance, reporter: Reporter) -> None:
    for folder, earlier in weights_to_restore(instance).items():
        try:
            restore_revision(folder, earlier, reporter)
        except OSError as error:
            message = f"cannot put the old weights back: {error.strerror}"
            raise HostError(message, where=folder) from error
        reporter.note(f"{folder} holds the old weights again")
        if not is_untouched(folder):
            reporter.warn(f"files in {folder} were changed after imgkit fetched them")


def weights_to_restore(instance: Instance) -> dict[Path, Path]:
    """Each folder that has moved on, with the earlier revision that belongs there."""
    container = instance.container
    if not instance.engine.is_local:
        return {}
    if REVISION_LABEL not in container.labels:
        folders = map(Path, container.mount_sources)
        found = {folder: _in_place_at(folder, container.created) for folder in folders}
    else:
        states = recorded_plan(container).get(MOUNT_STATES, {}).items()
        found = {Path(folder): _with_inode(Path(folder), inode) for folder, (inode, _) in states}
        commits = recorded_commits(container).items()
        found |= {folder: _holding(folder, commit, container.created) for folder, commit in commits}
    return {folder: earlier for folder, earlier in found.items() if earlier != folder}


def _revisions(folder: Path) -> dict[Path, str]:
    """The commit of each revision of a folder, by path. The folder itself comes first."""
    current = {}
    with suppress(InputError):
        current = {folder: manifest.commit} if (manifest := read_manifest(folder)) else {}
    return current | {path: manifest.commit for path, manifest in earlier_revisions(folder)}


def _holding(folder: Path, commit: str, moment: datetime) -> Path:
    """The revision that holds `commit`. A repair leaves two, and the older has the user's files."""

    def age(path: Path) -> tuple[bool, float]:
        fetched = (path / MANIFEST).stat().st_mtime
        return fetched > moment.timestamp(), -fetched

    paths = sorted((path for path, held in _revisions(folder).items() if held == commit), key=age)
    if len(paths) == 1:
        return paths[0]
    if paths:
        present_first = sorted(paths, key=lambda path: path != folder)
        return next(filter(is_untouched, present_first), paths[0])
    raise WorkError(
        f"the old weights, at {commit[:19]}, are no longer here",
        where=folder,
        fix="put that commit in imgkit.lock, and run `imgkit fetch`",
    )


def _with_inode(folder: Path, inode: int) -> Path:
    """A local model has no recorded commit, but has revisions if `load` brought it."""
    return next((p for p, _ in earlier_revisions(folder) if p.stat().st_ino == inode), folder)


def _in_place_at(folder: Path, moment: datetime) -> Path:
    """The last revision that was fetched before `moment`, for a container with no record."""
    times = {path: (path / MANIFEST).stat().st_mtime for path in _revisions(folder)}
    before = [path for path in times if times[path] <= moment.timestamp()]
    return max(before, key=times.__getitem__, default=folder)
