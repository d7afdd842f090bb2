"""Why an image, a model or a cache stays although no recipe, lock or container names it."""

import os
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from builder.prune.exports import names
from builder.prune.references import References
from builder.workspace.state import Need


class Hold(Struct, frozen=True):
    reason: str
    is_certain: bool = False  # if not, imgkit is only in doubt, and the user may release it


UNRECORDED = Hold("it is older than imgkit's records, so an export or a moved project may need it")


class Unused(Struct, frozen=True):
    kind: str
    name: str
    bytes: int


class Candidate(Struct, frozen=True):
    """Something that `prune` may remove. `needs` are the notes about it, which go with it."""

    unused: Unused
    remove: Callable[[], None]
    holds: tuple[Hold, ...] = ()
    needs: tuple[Need, ...] = ()


def export_holds(
    references: References, spellings: Sequence[str], needs: Sequence[Need]
) -> Iterator[Hold]:
    """A hold for each export here that names it, and each recorded one, which may have a copy."""
    for path, text in references.exports.items():
        if any(names(text, each) for each in spellings):
            yield Hold(f"the export {path} needs it", is_certain=True)
    for need in needs:
        if need.export:
            yield Hold(f"an export of '{need.export}' to {need.file or 'stdout'} may need it")


def project_holds(needs: Sequence[Need]) -> Iterator[Hold]:
    for need in needs:
        if not _is_in_place(need):
            yield Hold(f"the project {need.project} used it, and is moved, deleted or not mounted")


def _is_in_place(need: Need) -> bool:
    """Whether the project's folder is the same one, and not a new clone or a bare mount point."""
    try:
        return os.stat(need.project).st_ino == need.project_inode
    except OSError:
        return False
