"""Replaces exact text in a file, whichever line ends the file has."""

from __future__ import annotations

import re

from .failure import AlreadyThere, PatchError
from .merged import has_insertion, holds
from .text import nearest_lines, quote, split_lines, usual_newline

_MOST_MATCHES_SHOWN = 10
_HAS_NEW_TEXT = "the file has the new text"


def replace_anchor(text: str, anchor: str, replacement: str, count: int | None) -> str:
    """Replace each of the `count` places of `anchor`. None stands for one or more."""
    pattern = _pattern(text, anchor)
    starts = [match.start() for match in pattern.finditer(text)]
    if not starts:
        raise _no_match(text, anchor, replacement)
    count = count or len(starts)
    is_short = len(starts) < count and replacement not in anchor and holds(text, replacement)
    if is_short or has_insertion(text, anchor, replacement):
        evidence = _HAS_NEW_TEXT + (", in one place or more" if count > 1 else "")
        raise AlreadyThere(evidence, details=nearest_lines(text, replacement))
    if len(starts) != count:
        lines = split_lines(text)
        numbers = [text.count("\n", 0, start) + 1 for start in starts[:_MOST_MATCHES_SHOWN]]
        times = "once" if len(starts) == 1 else f"{len(starts)} times"
        raise PatchError(
            f"the text to replace occurs {times}, but `count` is {count}",
            fix=f"set `count: {len(starts)}` or `count: any`"
            + (", or quote more text to single out a place" if len(starts) > count else ""),
            details=[quote(lines, number) for number in sorted(set(numbers))],
        )
    new = replacement.replace("\n", usual_newline(text))
    return pattern.sub(lambda match: new, text)


def _pattern(text: str, anchor: str) -> re.Pattern[str]:
    """A pattern for `anchor`: plain text, found in linear time, unless line ends are mixed."""
    crlf = text.count("\r\n")
    is_mixed = crlf and (crlf < text.count("\n") or "\r" in anchor)
    newline = r"\r?\n" if is_mixed else usual_newline(text)
    return re.compile(newline.join(map(re.escape, anchor.split("\n"))))


def _no_match(text: str, anchor: str, replacement: str) -> PatchError:
    fix = "copy the text to replace from this version of the file"
    if holds(text, replacement) and (len(replacement) > len(anchor) or not holds(text, anchor)):
        details = nearest_lines(text, replacement)
        return AlreadyThere(f"{_HAS_NEW_TEXT}, and not the text to replace", details=details)
    if anchor.strip() and " ".join(anchor.split()) in " ".join(text.split()):
        fix = (
            "only spaces or line breaks differ; YAML strips a block's indentation unless it "
            "starts with `|2`, and `|` keeps a last newline that `|-` drops"
        )
    elif not replacement.strip():
        fix = f"if the vendor has removed it, the fix is already there; else {fix}"
    wanted = split_lines(anchor)
    return PatchError(
        "the text to replace is not in the file",
        fix=fix,
        details=["looked for:", *_quoted(wanted), *nearest_lines(text, anchor)],
    )


def _quoted(wanted: list[str]) -> list[str]:
    return [quote(wanted, number, " ") for number in range(1, min(len(wanted), 12) + 1)]
