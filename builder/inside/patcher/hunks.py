"""Places a diff's hunks in a file by the rules of `git apply`: any offset, and no fuzz."""

from __future__ import annotations

from collections.abc import Sequence

from .diffs import Hunk
from .failure import PatchError
from .text import BOM, nearest_lines, split_bom, split_lines, usual_newline

NO_RECEIPT = (
    "the new text is there already, but no receipt says that this patch put it there; "
    "if this version has the fix, drop the patch or narrow its `versions`"
)


def apply_hunks(original: str, hunks: Sequence[Hunk]) -> str:
    """Line ends and a BOM play no part in matching, and the file keeps its own."""
    bom, text = split_bom(original)
    newline = usual_newline(text)
    lines = split_lines(text)
    # What an earlier hunk covered is None here, so that no later one matches it.
    unclaimed: list[str | None] = [_plain(line) for line in lines]
    has_context = any(mark == " " for hunk in hunks for mark, _ in hunk.body)

    for number, hunk in enumerate(hunks, 1):
        old = [_plain(line) for line in hunk.side("-")]
        if not old and lines:
            raise PatchError(
                f"hunk {number} has no context to show where it belongs",
                line=hunk.line,
                fix="make the diff with at least one line of context (-U1)",
            )
        found = _occurrences(unclaimed, old)
        allowed = [
            start
            for start in found
            if not has_context or _keeps_to_edges(hunk, start, len(lines) - start - len(old))
        ]
        if not allowed:
            raise _mismatch(text, hunk, number, only_misplaced=bool(found))
        expected = max(hunk.new_start - 1, 0)
        start = min(allowed, key=lambda start: (abs(start - expected), -start))
        new = _rewrite(lines[start : start + len(old)], hunk, newline)
        lines[start : start + len(old)] = new
        unclaimed[start : start + len(old)] = [None] * len(new)

    if any(not line.endswith("\n") for line in lines[:-1]):
        raise PatchError("the diff ends the file without a newline, but more lines follow here")
    result = "".join(lines)
    return bom + split_bom(result)[1] if bom and result else result


def _plain(line: str) -> str:
    line = line.lstrip(BOM)
    return line[:-2] + "\n" if line.endswith("\r\n") else line


def _occurrences(lines: Sequence[str | None], wanted: list[str]) -> list[int]:
    if not wanted:
        return [0]
    return [
        start
        for start, line in enumerate(lines)
        if line == wanted[0] and lines[start : start + len(wanted)] == wanted
    ]


def _keeps_to_edges(hunk: Hunk, lines_before: int, lines_after: int) -> bool:
    at_start, at_end = hunk.old_start <= 1, hunk.body[-1][0] != " "
    return not (at_start and lines_before) and not (at_end and lines_after)


def _rewrite(matched: list[str], hunk: Hunk, newline: str) -> list[str]:
    existing = iter(matched)
    result = []
    for mark, line in hunk.body:
        if mark == "+":
            result.append(line.replace("\n", newline))
        elif mark == " ":
            result.append(next(existing))
        else:
            next(existing)
    return result


def _mismatch(text: str, hunk: Hunk, number: int, only_misplaced: bool) -> PatchError:
    fix = "make the diff again from this version of the file"
    if only_misplaced:
        fix = (
            "a hunk that starts at line 1, or has no context after it, must lie at that end of "
            "the file; give it context on both sides"
        )
    elif hunk.side("+") and "".join(hunk.side("+")) in text.replace("\r\n", "\n"):
        fix = NO_RECEIPT
    elif " ".join("".join(hunk.side("-")).split()) in " ".join(text.split()):
        fix = f"only spaces, tabs or blank lines differ, as after pasting a diff; {fix}"
    return PatchError(
        f"hunk {number} (for line {hunk.old_start}) does not match",
        line=hunk.line,
        fix=fix,
        details=nearest_lines(text, "".join(hunk.side("-"))),
    )
