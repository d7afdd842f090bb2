"""Looks for each edit of a patch in files that the patch does not fit: has the vendor merged it?"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from .diffs import FileDiff
from .disk import sha256
from .edits import file_diffs, places, stage_edit, unstage_edit
from .failure import PatchError
from .manifest import Manifest
from .merged import unformatted
from .staging import Staging
from .text import decode


class Evidence(IntEnum):
    """How surely a file holds an edit. Below CERTAIN, the text may have been there all along."""

    NONE = 0
    POSSIBLE = 1  # the new text is somewhere in the file, and the old is not
    LIKELY = 2  # the same, with a diff's lines of context around it
    CERTAIN = 3  # the new text cannot have been in a file that the patch fitted


class Piece(NamedTuple):
    """An edit, or one hunk of a diff."""

    file: str
    old: str | None  # None: the piece is about the whole file
    new: str | None  # None: it deletes the file
    times: int = 1
    has_context: bool = False
    is_added: bool = False


def evidence(patch: Manifest, staging: Staging) -> Evidence:
    """The weakest evidence for any piece of the patch."""
    try:
        found = min((each for _, each in search(patch, staging)), default=Evidence.NONE)
    except PatchError:
        found = Evidence.NONE
    # A later edit may have reworked an earlier one's text, which is then nowhere to be found.
    if not found and is_result(patch, staging.copy()):
        is_series = all("diff" in edit for edit in patch.edits)
        return Evidence.LIKELY if is_series else Evidence.POSSIBLE
    return found


def search(patch: Manifest, staging: Staging) -> list[tuple[Piece, Evidence]]:
    pieces = [each for edit in patch.edits for each in _pieces(edit, patch, staging.copy())]
    added = {name for each in pieces if each.is_added for name in _defined(each.new)}
    wired = {name for each in pieces if each.old is not None for name in _brought_in(each)} & added
    return [(piece, _look_for(piece, _text_of(staging, piece.file), wired)) for piece in pieces]


def _text_of(staging: Staging, name: str) -> str | None:
    file = staging.get(name)
    return decode(file.data).replace("\r\n", "\n") if file else None


def is_result(patch: Manifest, staging: Staging) -> bool:
    """Whether undoing the whole patch, and applying it again, gives the files as they are."""
    try:
        for edit in reversed(patch.edits):
            unstage_edit(staging, edit, patch)
        is_undone = bool(staging.changes())
        for edit in patch.edits:
            stage_edit(staging, edit, patch)
    except PatchError:
        return False
    return is_undone and all(sha256(c.before) == sha256(c.after) for c in staging.changes())


def _pieces(edit: Mapping[str, Any], patch: Manifest, staging: Staging) -> Iterator[Piece]:
    if "diff" in edit:
        for diff in file_diffs(staging, edit, patch):
            yield from _diff_pieces(diff)
    elif "replace" in edit:
        yield Piece(edit["file"], edit["replace"], edit["with"], places(edit) or 1)
    else:
        content = decode(patch.files[edit.get("add") or edit["overwrite"]])
        yield Piece(edit["file"], None, content.replace("\r\n", "\n"), is_added="add" in edit)


def _diff_pieces(diff: FileDiff) -> Iterator[Piece]:
    if diff.old and diff.old != diff.new and not diff.keeps_old:
        yield Piece(diff.old, None, None)
    if diff.new and not diff.old:
        content = "".join(line for hunk in diff.hunks for line in hunk.side("+"))
        yield Piece(diff.new, None, content, is_added=True)
    elif diff.new:
        for hunk in diff.hunks:
            is_enclosed = hunk.body[0][0] == hunk.body[-1][0] == " "
            old, new = "".join(hunk.side("-")), "".join(hunk.side("+"))
            yield Piece(diff.new, old, new, has_context=is_enclosed)
        if not diff.hunks:  # a new name or mode, which only `is_result` can tell
            yield Piece(diff.new, "", "")


def _look_for(piece: Piece, text: str | None, wired: set[str]) -> Evidence:
    """`wired` are the names that the patch defines in a new file, and uses in an existing one.

    A vendor that adds the same feature writes its own file, and puts those uses where it likes.
    """
    if piece.new is None or text is None:
        return Evidence.LIKELY if piece.new is None and text is None else Evidence.NONE
    if piece.old is None:
        needed = wired & _defined(piece.new)
        is_alike = unformatted(text) == unformatted(piece.new) != ""
        stands_in = bool(needed) and needed <= _defined(text)
        is_there = text == piece.new or (piece.is_added and (is_alike or stands_in))
        return Evidence.CERTAIN if is_there else Evidence.NONE
    if wired & _brought_in(piece) and _adds_only_lines_of(piece.old, piece.new, text):
        return Evidence.CERTAIN
    words, old, new = map(unformatted, (text, piece.old, piece.new))
    if not _is_replaced(words, old, new, piece.times):
        is_there = _is_replaced(text, piece.old, piece.new, piece.times)
        return Evidence.POSSIBLE if is_there else Evidence.NONE
    if piece.has_context:
        return Evidence.LIKELY
    return Evidence.CERTAIN if old and old in new else Evidence.POSSIBLE


def _is_replaced(text: str, old: str, new: str, count: int) -> bool:
    """Whether `new` is there `count` times, and `old` only as a part of it."""
    rest = text if new in old else text.replace(new, "\0")
    return bool(new.strip()) and text.count(new) >= count and not (old and old in rest)


def _adds_only_lines_of(old: str, new: str, text: str) -> bool:
    before, after, there = (set(map(unformatted, each.split("\n"))) for each in (old, new, text))
    return before <= after and after - before <= there | {""}


def _defined(text: str | None) -> set[str]:
    return set(re.findall(r"(?m)^(?:class|def|async def) (\w+)", text or ""))


def _brought_in(piece: Piece) -> set[str]:
    return set(re.findall(r"\w+", piece.new or "")) - set(re.findall(r"\w+", piece.old or ""))
