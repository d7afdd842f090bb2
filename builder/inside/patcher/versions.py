"""PEP 440 version ranges, where whatever a vendor appended to a version does not count."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

from .failure import PatchError

_VERSION = re.compile(
    r"""v?(?:(?P<epoch>\d{1,9})!)?(?P<release>\d{1,20}(?:\.\d{1,20})*)
    (?:[-_.]?(?P<stage>alpha|beta|preview|pre|rc|a|b|c)(?![a-z])[-_.]?(?P<pre>\d{0,20}))?
    (?:[-_.]?post(?![a-z])[-_.]?(?P<post>\d{0,20}))?
    (?:[-_.]?dev(?![a-z])[-_.]?(?P<dev>\d{0,20}))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_CLAUSE = re.compile(r"(~=|==|!=|<=|>=|<|>)\s*(\S+?)(\.\*)?")
_STAGES = {"a": 0, "alpha": 0, "b": 1, "beta": 1}
_CANDIDATE = 2


class Version(NamedTuple):
    release: tuple[int, ...]  # the epoch comes first
    pre: tuple[int, int] | None
    post: int | None
    dev: int | None


class Clause(NamedTuple):
    operator: str
    version: Version
    wildcard: bool


def parse_range(text: str) -> list[Clause]:
    return [_parse_clause(part.strip()) for part in text.split(",")]


def in_range(version: str, wanted: str) -> bool:
    match = _VERSION.match(version.strip())
    return match is not None and all(_meets(_version(match), each) for each in parse_range(wanted))


def without_suffix(version: str) -> str | None:
    match = _VERSION.match(version.strip())
    return match[0] if match else None


def _parse_clause(text: str) -> Clause:
    clause = _CLAUSE.fullmatch(text)
    match = clause and _VERSION.fullmatch(clause[2])
    if clause and match:
        operator, version, wildcard = clause[1], _version(match), bool(clause[3])
        bad_wildcard = wildcard and (operator not in ("==", "!=") or match["release"] != clause[2])
        if not bad_wildcard and not (operator == "~=" and len(version.release) < 3):
            return Clause(operator, version, wildcard)
    fix = "write a range such as '>=3.0,<3.3' or '==0.7.*'"
    if _VERSION.fullmatch(text):
        fix = f"write '=={text}' for that version alone"
    elif "+" in text:
        fix = "leave out the part from '+': a vendor's suffix does not count"
    raise PatchError(f"'{text}' is not a version range", fix=fix)


def _version(match: re.Match[str]) -> Version:
    def number(name: str) -> int | None:
        return None if match[name] is None else int(match[name] or 0)

    release = (number("epoch") or 0, *map(int, match["release"].split(".")))
    stage = match["stage"]
    pre = (_STAGES.get(stage.lower(), _CANDIDATE), number("pre") or 0) if stage else None
    return Version(release, pre, number("post"), number("dev"))


def _padded(release: tuple[int, ...], length: int) -> tuple[int, ...]:
    return (release + (0,) * length)[:length]


def _order(version: Version, length: int) -> tuple[float, ...]:
    only_dev = version.post is None and version.dev is not None
    return (
        *_padded(version.release, length),
        *(version.pre or (-1 if only_dev else math.inf, 0)),
        -1 if version.post is None else version.post,
        math.inf if version.dev is None else version.dev,
    )


def _meets(version: Version, clause: Clause) -> bool:
    operator, bound, wildcard = clause
    length = max(len(version.release), len(bound.release))
    if wildcard:
        return (_padded(version.release, len(bound.release)) == bound.release) == (operator == "==")
    if operator == "~=":
        series = bound.release[:-1]
        in_series = _padded(version.release, len(series)) == series
        return in_series and _order(version, length) >= _order(bound, length)
    if operator == "<" and bound.pre is None and bound.dev is None:
        bound = bound._replace(dev=0)  # 3.3rc1 is not below 3.3
    if operator == ">" and bound.post is None and bound.dev is None and version.post is not None:
        version = version._replace(post=None, dev=None)  # nor is 3.3.post1 above it
    ours, theirs = _order(version, length), _order(bound, length)
    return {
        "==": ours == theirs,
        "!=": ours != theirs,
        "<=": ours <= theirs,
        ">=": ours >= theirs,
        "<": ours < theirs,
        ">": ours > theirs,
    }[operator]
