"""Writing a bundle in one pass, a block at a time."""

import hashlib
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO

from builder.bundle.index import CHECKSUMS, SIGNATURE
from builder.common.errors import InputError
from builder.signing.signer import Signer
from builder.weights.checksums import CHUNK
from builder.weights.names import is_safe


class Writer:
    """Writes a bundle's tar. `file` must be seekable, as a size is known only after the data."""

    def __init__(self, file: IO[bytes], folder: str) -> None:
        self._file = file
        self._folder = folder
        self._places: dict[str, tuple[int, int]] = {}
        self.checksums: dict[str, str] = {}

    def add(self, name: str, chunks: Iterable[bytes], *, mode: int = 0o644) -> None:
        """Append a file, and record its checksum."""
        require_portable(name)
        header = tarfile.TarInfo(f"{self._folder}/{name}")
        header.mode = mode
        start = self._file.tell()
        self._file.write(_encoded(header))
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            header.size += self._file.write(chunk)
        self._file.write(bytes(-header.size % tarfile.BLOCKSIZE))
        end = self._file.tell()
        self._file.seek(start)
        self._file.write(_encoded(header))
        self._places[name] = self._file.tell(), header.size
        self._file.seek(end)
        self.checksums[name] = digest.hexdigest()

    def at(self, name: str) -> IO[bytes]:
        """The tar, at the start of a file that was added. Nothing can be added after this."""
        self._file.seek(self._places[name][0])
        return self._file

    def read(self, name: str) -> Iterator[bytes]:
        file, size = self.at(name), self._places[name][1]
        return (file.read(min(CHUNK, size - done)) for done in range(0, size, CHUNK))

    def finish(self, signer: Signer | None = None) -> None:
        """The checksums cover every other file, so their signature covers the whole bundle."""
        listing = "".join(f"{digest}  {name}\n" for name, digest in self.checksums.items()).encode()
        if signer:
            self.add(SIGNATURE, [signer.sign(listing)])
        self.add(CHECKSUMS, [listing])
        self._file.write(bytes(2 * tarfile.BLOCKSIZE))


def require_portable(name: str) -> None:
    if not is_safe(name):
        raise InputError(
            f"a bundle cannot hold the name {name!a}",
            fix="rename it, in UTF-8 and with no backslash or control character",
        )


def _encoded(header: tarfile.TarInfo) -> bytes:
    # GNU's header has the same length for any size, and every tar reads it.
    return header.tobuf(tarfile.GNU_FORMAT, "utf-8")
