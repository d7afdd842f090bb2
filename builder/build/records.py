"""Keeping imgkit.lock's record of pushed images true."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec.structs import replace

from builder.common.errors import ImgkitError, InputError, WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.loaded import note_loaded
from builder.dockerfile.lock import FILE_NAME, Lock, has_comments, read_lock
from builder.dockerfile.plan import BuildPlan
from builder.dockerfile.pushed import with_records
from builder.files import Location, decode, parse_yaml, read_text, write_atomically
from builder.site.references import Reference
from builder.workspace import Workspace
from builder.workspace.state import exclusively


def record_push(
    workspace: Workspace, plan: BuildPlan, digest: str, batch: Collection[str], reporter: Reporter
) -> None:
    """Record a digest, in place of those of this name that neither a recipe nor `batch` has."""
    identity, root = plan.identity, workspace.project.root
    image = identity.pushed_name(workspace.site)
    if identity.is_loaded:
        note_loaded(plan.recipe, workspace.project, identity.name, identity.keys, image.tag, digest)
    with exclusively(workspace, str(root / FILE_NAME), reporter):
        lock = read_lock(root)  # again, as another build may have added to it
        if (before := lock.pushed.get(str(image))) == digest:
            _remember(workspace, lock.pushed)
            return
        earlier = {name for name in lock.pushed if name.startswith(f"{image.repository}:")}
        if earlier := earlier - {str(image), *batch}:
            earlier -= _current_names(workspace)
        kept = {name: each for name, each in lock.pushed.items() if name not in earlier}
        try:
            _save(workspace, lock, kept | {str(image): digest})
        except WorkError as error:
            if before:  # which `run` would go on using
                raise
            reporter.warn(f"{error}; `run` and exports will name the tag, and not its digest")
            return
    was = f", in place of {before}" if before else ""
    reporter.note(f"{FILE_NAME} now records {image}@{digest}{was}. Commit it")


def forget_push(workspace: Workspace, image: Reference, reporter: Reporter) -> None:
    """Drop the record of an image that has been built again, so that the new one is what runs."""
    root, name = workspace.project.root, str(replace(image, digest=""))
    with exclusively(workspace, str(root / FILE_NAME), reporter):
        lock = read_lock(root)
        _save(workspace, lock, {each: lock.pushed[each] for each in lock.pushed if each != name})
    reporter.note(f"{FILE_NAME} no longer records the pushed {name}, since this build replaces it")


def _current_names(workspace: Workspace) -> set[str]:
    names = set()
    for name in workspace.project.recipe_names():
        with suppress(ImgkitError):  # a broken recipe has no image
            identity = workspace.identity(workspace.recipe(name, parents=True))
            names.add(str(identity.pushed_name(workspace.site)))
    return names


def _save(workspace: Workspace, old: Lock, pushed: Mapping[str, str]) -> None:
    root = workspace.project.root
    path, new = root / FILE_NAME, replace(old, pushed=dict(sorted(pushed.items())))
    text = with_records(read_text(path), pushed) if path.exists() else new.text()
    if not _reads_as(text, new):  # its layout is not one that imgkit writes
        if has_comments(root):
            fix = "put 'pushed:' at the start of a line of its own, or remove the comments"
            raise WorkError("cannot edit it without losing its comments", where=path, fix=fix)
        text = new.text()
    write_atomically(path, text.encode())
    _remember(workspace, new.pushed)


def _reads_as(text: str, lock: Lock) -> bool:
    with suppress(InputError):
        return decode(parse_yaml(text, Location(FILE_NAME)), Lock) == lock
    return False


def _remember(workspace: Workspace, pushed: dict[str, str]) -> None:
    workspace.lock = replace(workspace.lock, pushed=pushed)
