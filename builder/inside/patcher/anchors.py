"""Replaces exact text in a file, whichever line ends the file has."""

from __future__ import annotations

import re

from .failure import PatchError
from .hunks import NO_RECEIPT
from .text import nearest_lines, quote, split_lines, usual_newline

_MOST_MATCHES_SHOWN = 10


def replace_anchor(text: str, anchor: str, replacement: str, count: int) -> str:
    pattern = re.compile(r"\r?\n".join(map(re.escape, anchor.split("\n"))))
    starts = [match.start() for match in pattern.finditer(text)]
    if not starts:
        raise _no_match(text, anchor, replacement)
    if len(starts) != count:
        lines = split_lines(text)
        numbers = [text.count("\n", 0, start) + 1 for start in starts[:_MOST_MATCHES_SHOWN]]
        times = "once" if len(starts) == 1 else f"{len(starts)} times"
        raise PatchError(
            f"the text to replace occurs {times}, but `count` is {count}",
            fix=f"set `count: {len(starts)}`"
            + (", or quote more text to single out a place" if len(starts) > count else ""),
            details=[quote(lines, number) for number in sorted(set(numbers))],
        )
    new = replacement.replace("\n", usual_newline(text))
    return pattern.sub(lambda match: new, text)


def _no_match(text: str, anchor: str, replacement: str) -> PatchError:
    fix = "copy the text to replace from this version of the file"
    if anchor.strip() and " ".join(anchor.split()) in " ".join(text.split()):
        fix = (
            "only spaces or line breaks differ; YAML strips a block's indentation unless it "
            "starts with `|2`, and `|` keeps a last newline that `|-` drops"
        )
    elif len(replacement.strip()) > 8 and replacement in text.replace("\r\n", "\n"):
        fix = NO_RECEIPT
    wanted = split_lines(anchor)
    return PatchError(
        "the text to replace is not in the file",
        fix=fix,
        details=["looked for:", *_quoted(wanted), *nearest_lines(text, anchor)],
    )


def _quoted(wanted: list[str]) -> list[str]:
    return [quote(wanted, number, " ") for number in range(1, min(len(wanted), 12) + 1)]
