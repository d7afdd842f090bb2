"""Makes a log's line fit to show: no control characters, no secrets, and not too long."""

import re

MAX_SHOWN = 500

_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_SECRET_NAME = r"(?:key|token|secret|passw(?:or)?d|credentials?|signature|session_id)"
_VALUE = r"""(?:\[[^\]]*\]|\\?"[^"]*"|'[^']*'|[^\s&,;'")]+)"""
# In each, the first group stays and the rest of the match is hidden.
_SECRETS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^/@\s:]*:)[^/\s]+(?=@)",
        r"(://)[^/@\s:]{16,}(?=@)",
        r"(\bBearer +|\bAuthorization\W{1,4}(?:Basic|token) +)[\w.~+/=-]{8,}",
        rf"(--[\w-]{{0,40}}{_SECRET_NAME}(?:['\"], | +))(?!-){_VALUE}",
        rf"({_SECRET_NAME}(?:=| = ))(?!None\b){_VALUE}",
        rf"((?:[_-]{_SECRET_NAME}|apikey|password|['\"](?:token|secret))\\?['\"]? ?: *)"
        rf"(?!None\b){_VALUE}",
        r"(\blogin\b.{0,80}? -p +)\S+",
        r"\b(hf_|gh[opsu]_)[a-z0-9]{20,}",
        r"\b(sk-|glpat-|pypi-|github_pat_)[\w-]{20,}",
        r"\b((?-i:AKIA|ASIA))[A-Z0-9]{16}\b",
        r"\b(eyJ)[\w.=+/-]{30,}",
    )
)


def masked(line: str) -> str:
    line = _CONTROL.sub("", line).strip()
    for secret in _SECRETS:
        line = secret.sub(r"\1***", line)
    return line


def shortened(line: str, phrase: str) -> str:
    """`line`, or the part of it around `phrase`."""
    if len(line) <= MAX_SHOWN:
        return line
    found = re.search(re.escape(phrase), line, re.IGNORECASE)
    start = max(0, min((found.start() if found else 0) - MAX_SHOWN // 3, len(line) - MAX_SHOWN))
    end = start + MAX_SHOWN
    return ("..." if start else "") + line[start:end] + ("..." if end < len(line) else "")
