"""A target file as text that encodes back to the same bytes, and quotations from it."""

from __future__ import annotations

import difflib
import heapq
import re
from collections.abc import Sequence

BOM = "\ufeff"
_WIDEST_QUOTE = 160
_LONGEST_QUOTE = 12


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def split_bom(text: str) -> tuple[str, str]:
    return (BOM, text[1:]) if text.startswith(BOM) else ("", text)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, a form feed or a lone CR ends no line."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def usual_newline(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def quote(lines: Sequence[str], number: int, marker: str = ">") -> str:
    """Line `number` (from 1), printable and of bounded width."""
    line = lines[number - 1].rstrip("\r\n").expandtabs(4)
    shown = "".join(char if char.isprintable() else "?" for char in line[:_WIDEST_QUOTE])
    return f"{marker} {number:5} | {shown}{'...' if len(line) > _WIDEST_QUOTE else ''}".rstrip()


def quote_around(lines: Sequence[str], first: int, last: int) -> list[str]:
    last = min(last, first + _LONGEST_QUOTE - 1)
    return [
        quote(lines, number, ">" if first <= number <= last else " ")
        for number in range(max(1, first - 2), min(len(lines), last + 2) + 1)
    ]


def _likeness(wanted: str, line: str) -> float:
    """`wanted` may be only a part of a line, so what stands around the match does not count."""
    matcher = difflib.SequenceMatcher(None, wanted, line)
    at, in_line, size = matcher.find_longest_match(0, len(wanted), 0, len(line))
    start = max(0, in_line - at)
    part = difflib.SequenceMatcher(None, wanted, line[start : start + len(wanted) + size])
    return max(matcher.ratio(), part.ratio())


def nearest_lines(text: str, wanted: str) -> list[str]:
    """A quotation of the part of `text` most like `wanted`; empty when nothing is like it."""
    lines = split_lines(text)
    have = [line.strip()[:_WIDEST_QUOTE] for line in lines]
    want = [line.strip()[:_WIDEST_QUOTE] for line in split_lines(wanted)][:_LONGEST_QUOTE]

    # Shared words pick a few places cheaply; only those are compared letter by letter.
    have_words = [set(re.findall(r"\w+", line)) for line in have]
    want_words = [set(re.findall(r"\w+", line)) for line in want]

    def shared_words(start: int) -> int:
        return sum(len(a & b) for a, b in zip(want_words, have_words[start : start + len(want)]))

    def likeness(start: int) -> float:
        pairs = zip(want, have[start : start + len(want)])
        return sum(_likeness(a, b) for a, b in pairs) / len(want)

    if not have or not want:
        return []
    best = max(heapq.nlargest(50, range(len(have)), key=shared_words), key=likeness)
    if likeness(best) < 0.3:
        return []
    return ["the nearest lines:", *quote_around(lines, best + 1, best + len(want))]
