"""A patch's changes beside the vendor's, from three versions of a file, as in a merge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from builder.inside.patcher.merged import unformatted
from builder.inside.patcher.text import quote, split_lines

_MOST_LINES_SHOWN = 15


class Excerpt(Struct, frozen=True):
    """Some lines of a text. Blank ones are left out."""

    lines: Sequence[str]  # of the whole text
    numbers: Sequence[int]

    @classmethod
    def whole(cls, text: str | None) -> "Excerpt":
        lines = split_lines(text or "")
        return cls(lines, [number for number, line in enumerate(lines, 1) if line.strip()])

    @property
    def text(self) -> list[str]:
        return [self.lines[number - 1].rstrip() for number in self.numbers]

    def between(self, start: int, end: int) -> "Excerpt":
        return Excerpt(self.lines, self.numbers[start:end])

    def blocks_above(self, index: int) -> int:
        """How many of the lines above one are indented less, as a `def` or an `if` around it is."""
        lines = self.text[: index + 1]
        *above, own = (len(line) - len(line.lstrip()) for line in lines)
        return sum(indent < own for indent in above)

    def quoted(self) -> list[str]:
        shown = [quote(self.lines, number, " ") for number in self.numbers[:_MOST_LINES_SHOWN]]
        more = len(self.numbers) - len(shown)
        return [*shown, f"  and {more:,} more"] if more else shown


class PatchedPlace(Struct, frozen=True):
    """A place that a patch changes: in the old base, with the patch, and in the new base."""

    old: Excerpt
    ours: Excerpt
    theirs: Excerpt

    @property
    def is_merged(self) -> bool:
        """Whether the vendor has made our change here, whatever else it has added."""
        sides = [each.text for each in (self.old, self.ours, self.theirs)]
        was, wanted, found = map(_words, sides)
        if sides[1] == sides[2] or wanted == found != was:
            return True
        lines = [[_words([line]) for line in side] for side in sides]
        old, ours, theirs = map(Counter, lines)
        added, removed = ours - old, old - ours
        # Where we take lines away, a line of the vendor's may be one of those, reworded.
        return (
            0 < added.total() >= removed.total()
            and all(theirs[line] <= ours[line] for line in removed)
            and self._has_our_lines(*lines)
        )

    def _has_our_lines(self, old: list[str], ours: list[str], theirs: list[str]) -> bool:
        """Whether each run of lines that we add is there whole, in its order and in its block."""
        at = 0
        for kind, _, _, start, end in SequenceMatcher(None, old, ours, False).get_opcodes():
            if kind == "equal":
                at += 1  # the vendor may have reworded these lines, but something stands for them
            elif run := ours[start:end]:
                places = (n for n in range(at, len(theirs)) if theirs[n : n + len(run)] == run)
                found = next(places, None)
                if found is None or self.theirs.blocks_above(found) > self.ours.blocks_above(start):
                    return False
                at = found + len(run)
        return at <= len(theirs)


def patched_places(old: str | None, ours: str | None, theirs: str | None) -> Iterator[PatchedPlace]:
    """Each stretch that the patch changes, between two lines that all three versions share."""
    before, patched, vendors = map(Excerpt.whole, (old, ours, theirs))
    in_ours, in_theirs = _matches(before, patched), _matches(before, vendors)
    shared = [(n, in_ours[n], in_theirs[n]) for n in in_ours if n in in_theirs]
    ends = (len(before.numbers), len(patched.numbers), len(vendors.numbers))
    for above, below in zip([(-1, -1, -1), *shared], [*shared, ends], strict=True):
        sides = zip((before, patched, vendors), above, below, strict=True)
        place = PatchedPlace(*(text.between(start + 1, end) for text, start, end in sides))
        if place.old.text != place.ours.text:
            yield place


def _matches(first: Excerpt, second: Excerpt) -> dict[int, int]:
    blocks = SequenceMatcher(None, first.text, second.text).get_matching_blocks()
    return {a + n: b + n for a, b, size in blocks for n in range(size)}


def _words(lines: Sequence[str]) -> str:
    return unformatted("\n".join(["_", *lines]))  # after a line, so that indentation counts
