"""Rules out most phrases for a whole block at once, so that few are searched for."""

import string
from collections.abc import Iterable

_LETTERS_AND_LINE_ENDS = bytes(
    byte if chr(byte) in string.ascii_lowercase + "\n" or byte > 127 else ord(" ")
    for byte in range(256)
)
_DIGITS = string.digits.encode()


class Prefilter:
    """Logs repeat themselves: without its digits, a megabyte has few distinct lines and words."""

    def __init__(self, needles: Iterable[bytes]) -> None:
        self._words = {
            needle: sorted(_letters(needle).split(), key=len, reverse=True) for needle in needles
        }

    def possible(self, lowered: bytes) -> set[bytes]:
        """The needles that may be in `lowered`. No needle that is there is left out."""
        lines = set(_letters(lowered).split(b"\n"))
        vocabulary = b" ".join(set(b" ".join(lines).split()))
        return {
            needle
            for needle, words in self._words.items()
            if all(word in vocabulary for word in words)
        }


def _letters(text: bytes) -> bytes:
    return text.translate(_LETTERS_AND_LINE_ENDS, _DIGITS)
