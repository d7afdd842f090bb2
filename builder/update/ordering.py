"""Putting a vendor's tags in order, where their text alone allows it.

A tag has a release, which may move, and the rest, which may not. The release is a version at the
tag's start, a build number such as b6123, a date, or several of these.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

_START, _END = r"(?<![^-_])", r"(?![^-_])"
_DATE = rf"{_START}20\d\d(?P<dash>[-.]?)(?:0[1-9]|1[0-2])(?P=dash)(?:0[1-9]|[12]\d|3[01]){_END}"
# A lone 'a' or 'b' has no dash before it, since v1.0-a3 is for a chip.
_EARLY = r"(?:a|b|[-.]?(?:rc|alpha|beta|pre|dev)\.?)\d{1,9}"
_VERSION = r"\d{1,9}(?:\.\d{1,9})+|\d{1,6}"  # seven digits may be a commit
_RELEASE = re.compile(
    rf"(?P<date>{_DATE})|{_START}b(?P<build>\d{{3,6}}){_END}"
    rf"|^(?P<v>v?)(?P<version>{_VERSION})(?P<early>{_EARLY})?(?:\.post(?P<post>\d{{1,9}}))?{_END}"
)
_COMMIT = re.compile(rf"{_START}g?[0-9a-f]{{7,}}{_END}")
_UNRELEASED = re.compile(
    r"(?<![a-z])(?:nightly|rc|alpha|beta|preview|snapshot|dev\d)(?![a-z])", re.I
)
_REVISION = re.compile(r"[-_](?:r|v|p|rev|build|patch|fix|hotfix)?(\d{1,3})$")
_FULL_VERSION = re.compile(r"\d+(?:\.\d+){2,}")


class TagOrder(Struct, frozen=True):
    newest: str | None = None  # None unless a tag is sure to be newer
    doubt: str = ""  # why no newer tag does not mean that there is no newer release


class _Tag(Struct, frozen=True):
    text: str
    shape: str  # the text, with a mark in place of each part of the release
    release: tuple[tuple[int, ...], ...]
    is_early: bool
    version: tuple[int, ...]  # the numbers at its start, if any

    @property
    def family(self) -> str:
        """The shape, whatever the numbers in its suffixes."""
        return re.sub(r"\d[\d.]*", "#", self.shape)

    @property
    def revision(self) -> tuple[str, int]:
        """The tag without a last part such as -r2, and that part's number."""
        found = _REVISION.search(self.text)
        return (self.text[: found.start()], int(found[1])) if found else (self.text, -1)

    @property
    def all_versions(self) -> tuple[tuple[int, ...], ...]:
        """The release, and then the versions in the suffixes, such as that of an SDK."""
        return (*self.release, *map(_numbers, _FULL_VERSION.findall(self.shape)))


def order_tags(current: str, tags: Iterable[str], *, is_toolkit: bool = False) -> TagOrder:
    """The newest final release with the suffixes of `current`.

    A toolkit's first two numbers decide which drivers run it, so they count as a suffix.
    """
    now = _read(current, is_toolkit)
    if doubt := _doubt(now):
        return TagOrder(doubt=doubt)
    every = [_read(each, is_toolkit) for each in tags]
    final = [tag for tag in every if not tag.is_early]
    if newer := [tag for tag in final if tag.shape == now.shape and tag.release > now.release]:
        return TagOrder(max(newer, key=lambda tag: (tag.release, tag.text)).text)
    others = [t for t in final if t.family == now.family and t.all_versions > now.all_versions]
    # Some vendors publish little else, so whoever is on a pre-release wants to hear of the next.
    early = [t for t in every if now.is_early and t.shape == now.shape and t.release > now.release]
    renamed = [tag for tag in final if _has_later_version(tag, now) and not _doubt(tag)]
    # Such a number may count rebuilds, or name a variant.
    revised = [t for t in final if t.revision[0] == now.revision[0] and t.revision > now.revision]
    for later, reason in (
        (early, "the later tags are pre-releases"),
        (others, "later releases are for another toolkit, chip or OS"),
        (renamed, "the tags of later releases are of another form"),
        (revised, "some tags may be later builds of this release"),
    ):
        if later:
            example = max(later, key=lambda tag: (tag.all_versions, tag.text)).text
            return TagOrder(doubt=f"{reason}, as {example} is")
    return TagOrder()


def _has_later_version(tag: _Tag, now: _Tag) -> bool:
    """Whatever their suffixes. 3.12.1 is no later than 3.12, and a lone number may be a build's."""
    shared = min(len(tag.version), len(now.version))
    is_comparable = shared > 1 and _is_year(tag.version) == _is_year(now.version)
    return is_comparable and tag.version[:shared] > now.version[:shared]


def _is_year(version: tuple[int, ...]) -> bool:
    return version[0] >= 1000


def _doubt(tag: _Tag) -> str:
    if _COMMIT.search(tag.shape):
        return f"'{tag.text}' names a commit, and commits have no order"
    if _UNRELEASED.search(tag.shape):
        return f"'{tag.text}' is not a final release, so no tag is sure to follow it"
    is_only_dated = "<version" not in tag.shape and "<build>" not in tag.shape
    if not tag.release or (is_only_dated and re.search(r"\d\.\d", tag.shape)):
        return f"imgkit cannot tell which part of '{tag.text}' is its version"
    return ""


def _read(text: str, is_toolkit: bool) -> _Tag:
    release: list[tuple[int, ...]] = []
    numbers: tuple[int, ...] = ()
    is_early = False

    def mark(found: re.Match[str]) -> str:
        nonlocal numbers, is_early
        if found["date"]:
            release.append((int(re.sub(r"\D", "", found["date"])),))
            return "<date>"
        if found["build"]:
            release.append((int(found["build"]),))
            return "<build>"
        numbers, is_early = _numbers(found["version"]), bool(found["early"])
        post = int(found["post"] or -1)
        release.extend([numbers, (not is_early, *_stage(found["early"]), post)])
        # 3.11 follows its 3.11.x, so it is no kin of 3.12.1. Nor is 2025.1.0 of 0.9.0.
        precision = "x" * min(len(numbers), 3) + ("-year" if _is_year(numbers) else "")
        series = numbers[:2] if is_toolkit else ""
        return f"{found['v']}<version {precision}{series}>"

    shape = _RELEASE.sub(mark, text)
    return _Tag(text, shape, tuple(release), is_early, numbers)


def _stage(early: str | None) -> tuple[int, ...]:
    """The place of a pre-release among those of its version: dev1, a1, b1, rc1, rc2."""
    name = (early or "").lstrip("-.")
    return ("dabpr".index(name[0]), int(re.sub(r"\D", "", name))) if name else ()


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))
