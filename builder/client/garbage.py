"""Tells an answer that no working model gives from one that is only poor.

When a model's numbers overflow, every logit is NaN and the server picks the same token at each
step. That is mostly token 0, which is `!` in some vocabularies and a special token in others.
"""

import re

GARBAGE_FIX = (
    "the model's numbers probably overflow: use bfloat16 or float32 in place of float16, "
    "then try weights and a cache that are not quantised, then other attention kernels"
)

_JUDGED = 2000  # characters, from the end
_FILLER = r"<(?:pad|unk|unused\d+)>|\[(?:PAD\d*|UNK)\]|\u2047"
_SPECIAL = r"</?s>|<[be]os>|<[|\uff5c][^<>\s]{1,40}[|\uff5c]>"
_DAMAGED = r"[\x00-\x08\x0e-\x1a\ufffd\u2585]"
# Each pattern's group is what repeats. A fault in decoding leaves the first tokens sound.
_RUNS = tuple(
    re.compile(pattern)
    for pattern in (
        r"\A(!)\1{3,}\Z",
        rf"\A({_FILLER})(?:\s*(?:{_FILLER}))*\Z",
        rf"({_FILLER})(?:\s*(?:{_FILLER})){{3}}\Z",
        rf"({_SPECIAL})(?:\s*\1){{3}}\Z",
        rf"(!|{_DAMAGED})\1{{7}}\Z",
        r"\A([^\s\-=_*#.~`0])\1{7,}\Z",  # text has rules, dots and zeros
        r"([^\s\-=_*#.~`0])\1{31}\Z",
    )
)


def repeated_in(text: str) -> str | None:
    """The character or special token that `text` is stuck on, if it is."""
    end = text.strip()[-_JUDGED:]
    return next((found[1] for run in _RUNS if (found := run.search(end))), None)


def garbage_in(text: str) -> str | None:
    """What is wrong with an answer, or None. Empty text and repeated words are not garbage."""
    stuck_on = repeated_in(text)
    return None if stuck_on is None else f"the answer is stuck on {stuck_on!r}"
