"""Tells an answer that no working model gives from one that is only poor.

When a model's numbers overflow, every logit is NaN and the server picks the same token at each
step. That is token 0 or another early one: `!`, some other single character, or a special token.
"""

import re

from builder.client import Refused, Transport, greedy_reply
from builder.client.replies import Reply
from builder.common.errors import WorkError

GARBAGE_FIX = (
    "the model's numbers probably overflow: use bfloat16 or float32 in place of float16, "
    "then try weights and a cache that are not quantised, then other attention kernels"
)

_QUESTIONS = ("Hello", "The capital of France is")
_TOKENS = 12  # enough for a run of them after a sound first token
_BLANK = ""
_JUDGED = 2000  # characters, from the end
_FILLER = r"<(?:pad|unk|unused\d+|SPECIAL_\d+)>|\[(?:PAD\d*|UNK|control_\d+)\]|\u2047"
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
        r"\A(\S)\1{7,}\Z",
        r"([^\s\-=_*#.~`0])\1{31}\Z",  # sound text may end with a rule, dots or zeros
    )
)


class GarbageAnswer(WorkError):
    """A server generates, but nothing that a working model would."""


def repeated_in(text: str) -> str | None:
    """The character or special token that `text` is stuck on, if it is."""
    end = text.strip()[-_JUDGED:]
    return next((found[1] for run in _RUNS if (found := run.search(end))), None)


def garbage_in(text: str) -> str | None:
    """What is wrong with an answer, or None. Empty text and repeated words are not garbage."""
    stuck_on = repeated_in(text)
    return None if stuck_on is None else f"the answer is stuck on {stuck_on!r}"


def require_sense(transport: Transport, model: str) -> None:
    """Raise if the model answers two unlike questions with the same garbage, or with nothing."""
    try:
        first = greedy_reply(transport, model, _QUESTIONS[0], _TOKENS)
        symptom = _symptom(first)
        if symptom is None or symptom == "\ufffd":  # which stands for many different tokens
            return
        # A weak model may repeat the end of its template, and a parser may hide its thinking.
        plain = not re.fullmatch(f"!|{_FILLER}", symptom)
        second = greedy_reply(transport, model, _QUESTIONS[1], _TOKENS, plain=plain)
    except Refused as refusal:
        if refusal.status >= 500:
            raise
        return
    if _symptom(second) == symptom:
        shown = "nothing but blank or special tokens" if symptom == _BLANK else repr(second.text())
        raise GarbageAnswer(
            "the server is up but generates garbage: "
            f"{model} answered two questions with {shown:.80}",
            fix=GARBAGE_FIX,
        )


def _symptom(reply: Reply) -> str | None:
    """What a reply is stuck on. A server strips special tokens, and one of them ends the answer."""
    if reply.text().strip():
        return repeated_in(reply.text())
    has_ended = any(choice.finish_reason == "stop" for choice in reply.choices or ())
    tokens = reply.usage.completion_tokens if reply.usage else None
    return _BLANK if has_ended or (tokens or 0) > 1 else None
