"""What every store of weights provides, and how failures that may pass are retried."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

import msgspec

from builder.errors import WorkError
from builder.site import mirrored
from builder.weights.checksums import Checksum

Result = TypeVar("Result")

TOKEN_TO_MIRROR = "IMGKIT_TOKEN_TO_MIRROR"
TIMEOUT = 30  # seconds of silence on a connection
PAUSES = (0.25, 1.0, 2.0, 4.0)  # seconds before each further try


class RemoteFile(msgspec.Struct, frozen=True):
    path: str
    size: int
    store_id: str  # changes whenever the content does; empty if the store has no such thing
    checksum: Checksum | None = None


class Listing(msgspec.Struct, frozen=True):
    files: tuple[RemoteFile, ...]
    commit: str | None = None


class Stream(msgspec.Struct, frozen=True):
    start: int  # 0 if the server would not resume
    chunks: Iterator[bytes]


class Access(msgspec.Struct, frozen=True):
    """How this site reaches stores."""

    environ: Mapping[str, str]
    mirrors: Mapping[str, str]
    ca_file: str | None

    def setting(self, *names: str) -> str:
        """The first of these variables that is set."""
        return next(filter(None, (self.environ.get(name, "").strip() for name in names)), "")

    def enabled(self, name: str) -> bool:
        return self.setting(name).lower() in ("1", "true", "yes", "on")

    def mirrored(self, endpoint: str) -> str:
        """The address that stands in for `endpoint` at this site."""
        return mirrored(endpoint, self.mirrors)


class Store(Protocol):
    mismatch_fix: str  # what to do when a file keeps failing its hash

    def listing(self, commit: str | None) -> Listing:
        """Every file, at `commit` if the store has commits."""

    def checksum(self, file: RemoteFile) -> Checksum | None:
        """The store's own hash of the file, which may cost a request."""

    def open(self, file: RemoteFile, start: int) -> AbstractContextManager[Stream]:
        """The listed content from byte `start` on."""

    def close(self) -> None:
        """Drop the connections."""


class Transient(WorkError):
    """A failure that may pass: a dropped connection, a timeout, an overloaded server."""

    def __init__(self, message: str, *, where: object, fix: str = "", wait: float = 0) -> None:
        super().__init__(message, where=where, fix=fix or "try again; what has arrived is kept")
        self.wait = wait


def with_retries(attempt: Callable[[], Result], progress: Callable[[], int] = lambda: 0) -> Result:
    """Try until `PAUSES` run out. They start afresh whenever `progress` reaches a new height."""
    pauses, furthest = iter(PAUSES), progress()
    while True:
        try:
            return attempt()
        except Transient as failure:
            if progress() > furthest:
                pauses, furthest = iter(PAUSES), progress()
            pause = next(pauses, None)
            if pause is None:
                raise
            time.sleep(max(pause, failure.wait))
