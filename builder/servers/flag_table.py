"""A server's flags.json: the flags of each release, and the values that some of them allow."""

from functools import cache
from pathlib import Path

import msgspec

from builder.common.text import version_numbers
from builder.servers.versions import Version


class _Releases(msgspec.Struct):
    first: str
    last: str
    flags: str  # each is a NAME, or a NAME=VALUE that it allows


class FlagTable(msgspec.Struct):
    """What scripts/server_flags.py has read from a server's releases, the oldest first."""

    releases: list[str]
    spans: list[_Releases]
    model_types: str = ""  # whose configs the server reads by itself, in any release

    def known(self, releases: list[str]) -> set[str]:
        """The entries that any of `releases` has."""
        place = self.releases.index
        oldest, newest = place(releases[0]), place(releases[-1])
        spans = (s for s in self.spans if place(s.first) <= newest and place(s.last) >= oldest)
        return {entry for span in spans for entry in span.flags.split()}

    def around(self, version: Version) -> list[str]:
        """The listed release, or else its two neighbours, whose flags `version` may have."""
        older = [each for each in self.releases if version_numbers(each) <= version]
        newer = [each for each in self.releases if version_numbers(each) >= version]
        return older[-1:] + newer[:1]

    def certain(self, version: Version | None) -> set[str]:
        """The entries that both neighbours of `version` have. None stands for the newest."""
        if version and version < version_numbers(self.releases[0]):
            return set()
        releases = self.around(version) if version else self.releases[-1:]
        return set.intersection(*(self.known([each]) for each in releases))

    def span_of(self, entry: str) -> tuple[str, str] | None:
        """The first and the last release of the earliest run that has `entry`."""
        return next(((s.first, s.last) for s in self.spans if entry in s.flags.split()), None)


@cache
def read_flag_table(folder: Path) -> FlagTable | None:
    path = folder / "flags.json"
    return msgspec.json.decode(path.read_bytes(), type=FlagTable) if path.is_file() else None
