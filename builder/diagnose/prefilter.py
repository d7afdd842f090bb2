"""Rules out most phrases for a whole block at once, so that few are searched for."""

import string
from collections.abc import Iterable

_LETTERS_AND_LINE_ENDS = bytes(
    byte if chr(byte) in string.ascii_lowercase + "\n" or byte > 127 else ord(" ")
    for byte in range(256)
)
DIGITS = string.digits.encode()


class Prefilter:
    """Logs repeat themselves: without its digits, a megabyte has few distinct lines and words."""

    def __init__(self, needles: Iterable[bytes]) -> None:
        # A needle's first and last words may be the end and the start of longer ones.
        self._words = {}
        for needle in needles:
            words = _letters(needle).split(b" ")
            outer = sorted({words[0], words[-1]}, key=len, reverse=True)
            self._words[needle] = (set(words[1:-1]) - {b""}, outer)

    def possible(self, lowered: bytes) -> set[bytes]:
        """The needles that may be in `lowered`. No needle that is there is left out."""
        lines = set(_letters(lowered).split(b"\n"))
        words = set(b" ".join(lines).split())
        joined = b" ".join(words)
        return {
            needle
            for needle, (inner, outer) in self._words.items()
            if inner <= words and all(word in joined for word in outer)
        }


def _letters(text: bytes) -> bytes:
    return text.translate(_LETTERS_AND_LINE_ENDS, DIGITS)
