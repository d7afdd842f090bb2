"""A block of a log with the edges of its neighbours, and the lines in it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import Struct

from builder.diagnose.prefilter import HEX_DIGITS, Prefilter

NEAR_LINES = 12
# How far a line, or the lines around it, are read to either side of a phrase.
_REACH = 4096
# A line that differs only in its numbers and ids is weighed this many times a block.
_REPEATS = 16
_LINE_END = re.compile(rb"[\r\n]")


class Window(Struct, frozen=True):
    """A block, at `start:end` of `text`, between the edges of its neighbours."""

    text: bytes
    lowered: bytes
    start: int
    end: int
    first_line: int
    possible: set[bytes]
    _lines: dict[tuple[bytes, int, int], list[tuple[str, int]]] = {}  # for rules of one phrase

    def last_line_with(self, needles: Iterable[bytes], end: int | None = None) -> int | None:
        """Where the last line that holds one of `needles` starts, in the block or up to `end`."""
        end = self.end if end is None else end
        found = (self.lowered.rfind(n, self.start, end) for n in needles if n in self.possible)
        last = max(found, default=-1)
        return None if last < 0 else max(self.line_at(last)[0], self.start)

    def lines_with(self, needle: bytes, start: int, end: int) -> list[tuple[str, int]]:
        """Each line that holds `needle`, with the needle's position, less floods of one line."""
        if (key := (needle, start, end)) not in self._lines:
            self._lines[key] = list(self.scan(*key))
        return self._lines[key]

    def scan(self, needle: bytes, start: int, end: int) -> Iterator[tuple[str, int]]:
        repeats: dict[bytes, int] = {}
        while (hit := self.lowered.find(needle, start, end)) >= 0:
            line_start, start = self.line_at(hit)
            line = self.text[line_start:start]
            shape = line.translate(None, HEX_DIGITS)
            repeats[shape] = count = repeats.get(shape, 0) + 1
            if count <= _REPEATS:
                yield line.decode(errors="replace"), hit

    def line_at(self, position: int) -> tuple[int, int]:
        text = self.text
        low = max(0, position - _REACH)
        start = text.rfind(b"\n", low, position) + 1 or low
        start = text.rfind(b"\r", start, position) + 1 or start
        end = _LINE_END.search(text, position, position + _REACH)
        return start, end.start() if end else min(len(text), position + _REACH)

    def around(self, start: int, end: int) -> bytes:
        before = self.text[max(0, start - _REACH) : start].rsplit(b"\n", NEAR_LINES + 1)
        after = self.text[end : end + _REACH].split(b"\n", NEAR_LINES + 1)
        lines = (*before[-NEAR_LINES - 1 :], self.text[start:end], *after[: NEAR_LINES + 1])
        return b"\n".join(lines)

    def lines_after(self, end: int, count: int) -> list[str]:
        lines = self.text[end : end + _REACH].decode(errors="replace").splitlines()
        return [line.strip() for line in lines[1 : count + 1]]

    def lowered_before(self, position: int) -> bytes:
        start = self.line_at(position)[0]
        return self.lowered[max(0, start - _REACH) : start]

    def line_number(self, position: int) -> int:
        return self.first_line + self.text.count(b"\n", self.start, position)


def windows(blocks: Iterator[bytes], needles: Iterable[bytes]) -> Iterator[Window]:
    prefilter = Prefilter(needles)
    before, block, first_line = b"", next(blocks, b""), 1
    for following in chain(blocks, [b""]):
        text = before + block + following[:_REACH]
        lowered = text.lower()
        end = len(before) + len(block)
        yield Window(text, lowered, len(before), end, first_line, prefilter.possible(lowered))
        first_line += block.count(b"\n")
        before, block = text[max(0, end - _REACH) : end], following
