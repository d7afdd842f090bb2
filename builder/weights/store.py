"""What every store of weights provides."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from builder.common.reporting import SILENT, Advance, Reporter
from builder.site.settings import mirrored
from builder.weights.checksums import Checksum

Write = Callable[[bytes], None]

TOKEN_TO_MIRROR = "IMGKIT_TOKEN_TO_MIRROR"
TIMEOUT = 30  # seconds of silence on a connection


class RemoteFile(msgspec.Struct, frozen=True):
    path: str
    size: int
    store_id: str  # changes whenever the content does; empty if the store has no such thing
    checksum: Checksum | None = None

    @classmethod
    def hashed(cls, path: str, size: int, checksum: Checksum | None) -> "RemoteFile":
        return cls(path, size, checksum.value if checksum else "", checksum)


class Listing(msgspec.Struct, frozen=True):
    files: tuple[RemoteFile, ...]
    commit: str | None = None


class Access(msgspec.Struct, frozen=True):
    """How this site reaches stores."""

    environ: Mapping[str, str]
    mirrors: Mapping[str, str]
    ca_file: str | None
    reporter: Reporter = SILENT  # hears of a long wait

    def setting(self, *names: str) -> str:
        """The first of these variables that is set."""
        return next(filter(None, (self.environ.get(name, "").strip() for name in names)), "")

    def enabled(self, name: str) -> bool:
        return self.setting(name).lower() in ("1", "true", "yes", "on")

    def mirrored(self, endpoint: str) -> str:
        """The address that stands in for `endpoint` at this site."""
        return mirrored(endpoint, self.mirrors)


class _Enough(Exception):
    """Raised to end a download early."""


class Store(ABC):
    mismatch_fix: str  # what to do when a file keeps failing its hash
    is_offline = False  # it answers from a cache

    @abstractmethod
    def listing(self, commit: str | None) -> Listing:
        """Every file, at `commit` if the store has commits."""

    def checksum(self, file: RemoteFile) -> Checksum | None:
        """The store's own hash of the file, which may cost a request."""
        return file.checksum

    def cached(self, file: RemoteFile) -> Path | None:
        """A copy that the store's own tools left on this host, not yet verified."""
        return None

    def download_whole(self, file: RemoteFile, target: Path, advance: Advance) -> None:
        """Fill `target` in one go where the store has a faster way, or else leave it empty."""
        return

    @abstractmethod
    def download(self, file: RemoteFile, start: int, write: Write) -> None:
        """Hand `write` the listed content in order, from byte `start` on."""

    def read(self, file: RemoteFile, start: int, size: int) -> bytes:
        """Up to `size` bytes of a file, from `start`. Nothing is saved."""
        if cached := self.cached(file):
            with cached.open("rb") as copy:
                copy.seek(start)
                return copy.read(size)
        data = bytearray()

        def write(chunk: bytes) -> None:
            data.extend(chunk)
            if len(data) >= size:
                raise _Enough

        with suppress(_Enough):
            self.download_range(file, start, size, write)
        return bytes(data[:size])

    def download_range(self, file: RemoteFile, start: int, size: int, write: Write) -> None:
        """As `download`, for a store that can be told how little is wanted."""
        self.download(file, start, write)

    @abstractmethod
    def close(self) -> None:
        """Drop the connections."""


def write_from(start: int, position: int, chunks: Iterable[bytes], write: Write) -> None:
    """Write from byte `start` on. The chunks begin at `position`: earlier, if resuming failed."""
    for chunk in chunks:
        write(chunk[max(start - position, 0) :])
        position += len(chunk)


class RemoteReader(io.RawIOBase):
    """A file of a store, to be read from its start through a buffer."""

    def __init__(self, store: Store, file: RemoteFile) -> None:
        self._store, self._file, self._position = store, file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._file.size - self._position)
        data = self._store.read(self._file, self._position, size) if size > 0 else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
