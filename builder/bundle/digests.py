"""The SHA-256 of what a bundle holds: a file, a part of its project, or any value."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from builder.bundle.index import PROJECT
from builder.common.errors import WorkError
from builder.common.reporting import Advance
from builder.weights.checksums import read_chunks


def file_chunks(path: Path, advance: Advance) -> Iterator[bytes]:
    try:
        yield from read_chunks(path, advance)
    except OSError as error:
        raise WorkError(f"cannot read it: {error.strerror}", where=path) from error


def file_sha256(path: Path, advance: Advance = lambda amount: None) -> str:
    return _sha256(file_chunks(path, advance))


def part_digest(checksums: Mapping[str, str], links: Mapping[str, str], part: str) -> str:
    """A digest of the files and links that a bundle has at `part` of its project."""
    inside = f"{PROJECT}/"
    found = {n.removeprefix(inside): each for n, each in checksums.items() if n.startswith(inside)}
    found |= {name: _sha256([to.encode()]) for name, to in links.items()}
    return digest_of({n: each for n, each in found.items() if f"{n}/".startswith(f"{part}/")})


def digest_of(value: object) -> str:
    return _sha256([msgspec.json.encode(value, order="sorted")])


def _sha256(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
