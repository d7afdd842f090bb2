"""Opening a bundle, packed or unpacked. Nothing is handed out that has not been verified."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.index import (
    CHECKSUMS,
    IMAGES,
    INDEX,
    PROJECT,
    SCRIPT,
    WHEELS,
    Index,
    damaged,
    decode_index,
    hazards,
    recipe_file,
    stack_file,
    unsafe,
)
from builder.bundle.members import Member, tar_members
from builder.common.errors import InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import SILENT, Advance, Reporter
from builder.engine.archive_reader import ArchiveReader, UnreadableArchive
from builder.weights.checksums import CHUNK
from builder.weights.names import is_safe

MAX_FILES = 200_000
MAX_LISTING_BYTES = 64 << 20


class Bundle(Struct, frozen=True):
    path: Path
    index: Index
    members: dict[str, Member]
    checksums: dict[str, str]
    image_contents: Set[str] = frozenset()  # of each image in the archive

    def names_in(self, folder: str) -> list[str]:
        prefix = f"{folder}/"
        return [name.removeprefix(prefix) for name in self.members if name.startswith(prefix)]

    def chunks(self, name: str, advance: Advance = lambda amount: None) -> Iterator[bytes]:
        """Read a file, and check its hash each time, as a disk may not give the same bytes twice.

        The last chunk is held back until the hash is known, so no reader gets a whole bad file.
        """
        digest, held = hashlib.sha256(), b""
        for chunk in _chunks(self.members[name]):
            if held:
                yield held
            digest.update(held := chunk)
            advance(len(chunk))
        if digest.hexdigest() != self.checksums[name]:
            raise damaged(f"{name} does not have the SHA-256 that {CHECKSUMS} lists", self.path)
        if held:
            yield held

    def listing(self, name: str) -> bytes:
        """The verified content of a file that is small enough to hold in memory."""
        _require_small(name, self.members[name])
        return b"".join(self.chunks(name))


def open_bundle(path: Path, reporter: Reporter = SILENT) -> Bundle:
    """Check the structure, then every file's hash, and that the images have their layers."""
    try:
        bundle = _unpacked(path) if path.is_dir() else _packed(path)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=error.filename) from error

    archives: list[ArchiveReader] = []

    def verify(name: str, advance: Advance) -> None:
        chunks: Iterable[bytes] = bundle.chunks(name, advance)
        if name == IMAGES:
            archives.append(chunks := ArchiveReader(chunks))
        for _ in chunks:
            pass

    total = sum(member.size for member in bundle.members.values())
    with reporter.progress("Verifying", total, "bytes") as advance:
        parallel_map(verify, list(bundle.members), advance)
    index = bundle.index
    for hazard in hazards(index, bundle.members):
        raise unsafe(hazard, path)
    needed = [f"{PROJECT}/{recipe_file(recipe.name)}" for recipe in index.recipes]
    needed += (f"{PROJECT}/{stack_file(name)}" for name in index.stacks or ())
    for name in (INDEX, *needed, *((IMAGES, SCRIPT) if index.kind == "images" else ())):
        if name not in bundle.members:
            raise damaged(f"{name} is missing", path)
    project = [f"{name}/" for name in (*bundle.names_in(PROJECT), *index.folders)]
    for part in (part for recipe in index.recipes for part in recipe.parts):
        if not any(name.startswith(f"{part}/") for name in project):
            raise damaged(f"{part} is missing", path)
    return replace(bundle, image_contents=_contents(archives[0], path)) if archives else bundle


def _contents(archive: ArchiveReader, where: Path) -> set[str]:
    fix = "the bundle was written like this, so make it again; nothing from it was used"
    try:
        if faults := archive.faults():
            message = f"the bundle is damaged: {IMAGES} lacks part of an image"
            raise InputError(message, where=where, details=faults[:5], fix=fix)
    except UnreadableArchive as error:
        message = f"an engine could not load the images from {IMAGES}: {error}"
        raise WorkError(message, where=where, fix=fix) from error
    return archive.contents()


def _packed(path: Path) -> Bundle:
    if path.exists() and not path.is_file():
        raise InputError("a bundle is read twice, so it must be a file or a folder", where=path)
    index = None
    members: dict[str, Member] = {}
    for name, member in tar_members(path):
        if name in members:
            raise unsafe(f"it holds {name} twice", path)
        if len(members) > MAX_FILES:
            raise InputError(f"the bundle holds over {MAX_FILES:,} files", where=path)
        members[name] = member
        if name == INDEX:
            index = decode_index(_whole(name, member), path)
    if index is None:
        raise InputError(f"this is not an imgkit bundle: it has no {INDEX}", where=path)
    if CHECKSUMS not in members:
        raise damaged(f"it has no {CHECKSUMS}", path)
    checksums = _checksums(members.pop(CHECKSUMS), path)
    for name in sorted(members.keys() ^ checksums.keys()):
        raise damaged(f"{name} is {'not listed' if name in members else 'missing'}", path)
    return Bundle(path, index, members, checksums)


def _unpacked(folder: Path) -> Bundle:
    root = folder.resolve()

    def member(name: str) -> Member:
        path = root / name
        if not path.is_file():
            raise damaged(f"{name} is missing", folder)
        if path.resolve() != path:
            raise unsafe(f"{name!r} is reached through a link", folder)
        return Member(path, 0, path.stat().st_size)

    if not (root / INDEX).is_file():
        raise InputError(f"this is not an unpacked bundle: it has no {INDEX}", where=folder)
    index = decode_index(_whole(INDEX, member(INDEX)), folder)
    checksums = _checksums(member(CHECKSUMS), folder)
    for wheel in root.glob(f"{WHEELS}/[!.]*"):  # nothing else would show that the list is short
        if f"{WHEELS}/{wheel.name}" not in checksums:
            raise damaged(f"{WHEELS}/{wheel.name} is not listed", folder)
    return Bundle(folder, index, {name: member(name) for name in checksums}, checksums)


def _checksums(member: Member, where: Path) -> dict[str, str]:
    text = _whole(CHECKSUMS, member).decode(errors="surrogateescape")
    checksums = {}
    *lines, rest = text.split("\n")
    for number, line in enumerate([*lines, rest] if rest else lines, 1):
        found = re.fullmatch(r"([0-9a-f]{64})  (.+)", line)
        if found is None or number > len(lines):
            raise damaged(f"line {number} of {CHECKSUMS} cannot be read", where)
        if not is_safe(found[2]):
            raise unsafe(f"the path {found[2]!r} escapes", where)
        checksums[found[2]] = found[1]
    return checksums


def _whole(name: str, member: Member) -> bytes:
    _require_small(name, member)
    return b"".join(_chunks(member))


def _require_small(name: str, member: Member) -> None:
    if member.size > MAX_LISTING_BYTES:
        message = f"{name} is over the limit of {MAX_LISTING_BYTES >> 20} MiB"
        raise InputError(message, where=member.path)


def _chunks(member: Member) -> Iterator[bytes]:
    left = member.size
    try:
        with member.path.open("rb", buffering=0) as file:
            file.seek(member.offset)
            while chunk := file.read(min(CHUNK, left)):
                left -= len(chunk)
                yield chunk
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=member.path) from error
