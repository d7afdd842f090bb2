"""Opening a bundle, packed or unpacked. Nothing is handed out that has not been verified."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.index import (
    CHECKSUMS,
    IMAGES,
    INDEX,
    PROJECT,
    SCRIPT,
    SIGNATURE,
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
from builder.signing.keys import PublicKey, require_signed
from builder.weights.checksums import CHUNK
from builder.weights.names import is_safe

MAX_FILES = 200_000
MAX_LISTING_BYTES = 64 << 20


class Bundle(Struct, frozen=True):
    path: Path
    index: Index
    members: dict[str, Member]
    checksums: dict[str, str]
    is_signed: bool
    signed_by: PublicKey | None  # the trusted key, if any were given
    image_contents: Set[str] = frozenset()  # of each image in the archive

    @property
    def left_out(self) -> dict[str, str]:
        """The checksums of the files that an update expects at the site."""
        listed = self.index.contents.files if self.index.update and self.index.contents else {}
        return {name: digest for name, digest in listed.items() if name not in self.members}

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
            raise _mismatch(name, self.path)
        if held:
            yield held

    def listing(self, name: str) -> bytes:
        """The verified content of a file that is small enough to hold in memory."""
        _require_small(name, self.members[name])
        return b"".join(self.chunks(name))


def read_bundle(path: Path, keys: Sequence[PublicKey] = ()) -> Bundle:
    """Check the structure, and the signature if there are `keys`. Files are checked as read."""
    try:
        bundle = _unpacked(path, keys) if path.is_dir() else _packed(path, keys)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", where=error.filename) from error
    index, names = bundle.index, {*bundle.members, *bundle.left_out}
    for hazard in hazards(index, names):
        raise unsafe(hazard, path)
    needed = [f"{PROJECT}/{recipe_file(recipe.name)}" for recipe in index.recipes]
    needed += (f"{PROJECT}/{stack_file(name)}" for name in index.stacks or ())
    if index.kind == "images":
        needed += (SCRIPT,) if index.update and not index.update.images else (IMAGES, SCRIPT)
    for name in needed:
        if name not in bundle.members:
            raise damaged(f"{name} is missing", path)
    project = [f"{name}/" for name in (*names, *(f"{PROJECT}/{each}" for each in index.folders))]
    for part in (part for recipe in index.recipes for part in recipe.parts):
        if not any(name.startswith(f"{PROJECT}/{part}/") for name in project):
            raise damaged(f"{part} is missing", path)
    return bundle


def open_bundle(path: Path, reporter: Reporter = SILENT, keys: Sequence[PublicKey] = ()) -> Bundle:
    """Read a bundle, and check every file's hash, and that the images have their layers."""
    bundle = read_bundle(path, keys)
    borrowed = bundle.index.update.layers.values() if bundle.index.update else ()
    left_out = [layer for layers in borrowed for layer in layers]
    archives: list[ArchiveReader] = []

    def verify(name: str, advance: Advance) -> None:
        chunks: Iterable[bytes] = bundle.chunks(name, advance)
        if name == IMAGES:
            archives.append(chunks := ArchiveReader(chunks, left_out))
        for _ in chunks:
            pass

    total = sum(member.size for member in bundle.members.values())
    with reporter.progress("Verifying", total, "bytes") as advance:
        parallel_map(verify, list(bundle.members), advance)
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


def _packed(path: Path, keys: Sequence[PublicKey]) -> Bundle:
    if path.exists() and not path.is_file():
        raise InputError("a bundle is read twice, so it must be a file or a folder", where=path)
    members: dict[str, Member] = {}
    for name, member in tar_members(path):
        if name in members:
            raise unsafe(f"it holds {name} twice", path)
        if len(members) > MAX_FILES:
            raise InputError(f"the bundle holds over {MAX_FILES:,} files", where=path)
        members[name] = member
        if name == INDEX:
            decode_index(_whole(name, member), path)  # a newer format may go on in another way
    if INDEX not in members:
        raise InputError(f"this is not an imgkit bundle: it has no {INDEX}", where=path)
    if CHECKSUMS not in members:
        raise damaged(f"it has no {CHECKSUMS}", path)
    own = {name: members.pop(name) for name in (CHECKSUMS, SIGNATURE) if name in members}
    bundle = _listed(path, own | {INDEX: members[INDEX]}, keys)
    for name in sorted(members.keys() ^ bundle.checksums.keys()):
        raise damaged(f"{name} is {'not listed' if name in members else 'missing'}", path)
    return replace(bundle, members=members)


def _unpacked(folder: Path, keys: Sequence[PublicKey]) -> Bundle:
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
    own = [INDEX, CHECKSUMS, *([SIGNATURE] if (root / SIGNATURE).exists() else [])]
    bundle = _listed(folder, {name: member(name) for name in own}, keys)
    for wheel in root.glob(f"{WHEELS}/[!.]*"):  # nothing else would show that the list is short
        if f"{WHEELS}/{wheel.name}" not in bundle.checksums:
            raise damaged(f"{WHEELS}/{wheel.name} is not listed", folder)
    return replace(bundle, members={name: member(name) for name in bundle.checksums})


def _listed(path: Path, own: dict[str, Member], keys: Sequence[PublicKey]) -> Bundle:
    """The index and the checksums. Each is read once, so what is checked is what is used."""
    data = {name: _whole(name, member) for name, member in own.items()}
    index = decode_index(data[INDEX], path)
    try:
        key = require_signed(data[CHECKSUMS], data.get(SIGNATURE), keys, path) if keys else None
    except WorkError as error:  # as for any other bundle that `load` refuses
        raise InputError(error.message, where=path, fix=error.fix) from error
    checksums = _checksums(data[CHECKSUMS], path)
    if checksums.get(INDEX) != hashlib.sha256(data[INDEX]).hexdigest():
        raise _mismatch(INDEX, path)
    return Bundle(path, index, {}, checksums, SIGNATURE in data, key)


def _mismatch(name: str, where: Path) -> InputError:
    return damaged(f"{name} does not have the SHA-256 that {CHECKSUMS} lists", where)


def _checksums(listing: bytes, where: Path) -> dict[str, str]:
    checksums = {}
    *lines, rest = listing.decode(errors="surrogateescape").split("\n")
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
