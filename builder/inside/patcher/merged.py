"""Tells whether a file holds an edit's result, also as a vendor's formatter leaves it."""

from __future__ import annotations

import re

_COMMENT = re.compile(r"(?:^|\s)#(?!\w).*")
_TOKEN = re.compile(r"[\w.]+|\S")
_COMMENT_OR_STRING = re.compile(
    _COMMENT.pattern + r"""|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')""", re.MULTILINE
)
_MARK = "\0"


def holds(text: str, new: str) -> bool:
    """Whether `new` is in `text`, apart from blank lines, comments and spaces within a line."""
    wanted = _tokens(new)
    return bool(wanted.strip()) and wanted in _tokens(f"\n{text}\n")


def unformatted(text: str) -> str:
    """`text` without what a formatter chooses: spaces, quotes, comments and where a list wraps.

    Inside a string, a space or a # is text, as in a prompt's "### User: ". Each word stands
    between two marks, so no search in the result matches half of one.
    """
    text = _COMMENT_OR_STRING.sub(lambda f: f[1].replace(" ", "\x01") if f[1] else f[0], text)
    words = _tokens(text.replace("'", '"'))
    words = re.sub(r"(?: ,)? \n \t* (?=[)\]}])", " ", words)
    words = re.sub(r"(?<=[(\[{,]) \n \t* ", " ", words)
    return "".join(f"\x02{word}\x03" for word in words.strip(" \n\t,").split(" ") if word)


def has_insertion(text: str, old: str, new: str) -> bool:
    """Whether `old` stands in `text` with all that `new` puts around it.

    Such an edit still matches its own result, so only this keeps it from being made twice.
    """
    core = old.strip()
    if not core or old not in new or new.split() == old.split():
        return False
    text = text.replace("\r\n", "\n")
    if new.count("\n") == old.count("\n") or _tokens(new).split() == _tokens(old).split():
        return new in text or (new.endswith("\n") and text.endswith(new[:-1]))
    # With a mark on `old`, a look-alike that differs only in a comment does not count.
    marked = old.replace(core, _MARK + core, 1)
    return holds(text.replace(old, marked), new.replace(old, marked))


def _tokens(text: str) -> str:
    """Words and signs between spaces. Line breaks and indentation count, as they do in Python."""
    lines = text.split("\n")
    tokens = []
    for number, line in enumerate(lines, 1):
        words = _TOKEN.findall(_COMMENT.sub("", line))
        if number > 1 and (words or number == len(lines)):
            tokens.append("\n")
        if number > 1 and words:
            tokens.append("\t" * (len(line) - len(line.lstrip())))
        tokens += words
    return f" {' '.join(tokens)} "
