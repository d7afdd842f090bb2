"""Logins inside URLs: finding them, and hiding them."""

import re

_PASSWORD = re.compile(r"(://[^/@\s:]*):[^/\s]*@")
# A long name with no password is a token.
_WRITTEN_SECRET = re.compile(r"://[^/@\s:]*:[^/@\s]*@|https?://[\w.%~-]{20,}:?@")


def has_login(url: str | None) -> bool:
    return bool(url and re.match(r"[^/]*//[^/]*@", url))


def holds_secret(text: str, *, is_shell: bool = False) -> bool:
    """Whether a URL anywhere in `text` spells out a password or a token."""
    if is_shell:  # what a shell fills in, as in user:$TOKEN@host, is not written down
        text = re.sub(r"(://[^/@\s:]*):\$[^/@\s]*@", r"\1/", text)
    return _WRITTEN_SECRET.search(text) is not None


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1:***@", text)
