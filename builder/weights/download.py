"""Bring one file into a model's folder: resumed, hashed as it arrives, and named last."""

import os
from collections.abc import Callable
from typing import BinaryIO

from builder.errors import WorkError
from builder.weights.checksums import Checksum, Digest, read_chunks
from builder.weights.folder import Folder
from builder.weights.manifest import FileRecord
from builder.weights.store import RemoteFile, Store, Transient, with_retries

Advance = Callable[[int], None]


def already_there(
    file: RemoteFile, store: Store, folder: Folder, advance: Advance
) -> FileRecord | None:
    """The record of a file in the folder that proves to be the store's. Its name is no proof."""
    path = folder.existing(file)
    if path is None or path.stat().st_size != file.size:
        return None
    known = folder.known.get(file.path)
    if not (known and file.store_id and known.store_id == file.store_id):
        known = None
    expected = Checksum("sha256", known.sha256) if known else store.checksum(file)
    if expected is None:
        return None
    digest = Digest(file.size, expected)
    for chunk in read_chunks(path, advance):
        digest.update(chunk)
    return (known or _record(file, digest, expected)) if digest.as_expected else None


def download(file: RemoteFile, store: Store, folder: Folder, advance: Advance) -> FileRecord:
    expected = store.checksum(file)
    partial = folder.partial(file)
    # The second round starts from nothing, in case the fault was in a resumed part.
    for _ in range(2):
        with partial.open("ab") as output:
            transfer = _Transfer(file, expected, output, advance)
            for chunk in read_chunks(partial, advance):
                transfer.digest.update(chunk)
            digest = transfer.complete(store)
        if digest.length == file.size and digest.as_expected:
            record = _record(file, digest, expected)
            folder.accept(partial, record)
            return record
        partial.unlink()
        advance(-digest.length)
    listed = expected.kind if expected and digest.length == file.size else "size"
    raise WorkError(
        f"twice, what arrived did not have the {listed} that the store lists",
        where=file.path,
        fix=store.mismatch_fix,
    )


class _Transfer:
    """A partial file and its hashes, kept in step across connections."""

    def __init__(
        self, file: RemoteFile, expected: Checksum | None, output: BinaryIO, advance: Advance
    ) -> None:
        self._file, self._expected, self._output, self._advance = file, expected, output, advance
        self.digest = Digest(file.size, expected)

    def complete(self, store: Store) -> Digest:
        with_retries(lambda: self._receive(store), progress=lambda: self.digest.length)
        self._output.flush()
        os.fsync(self._output.fileno())  # or a power cut could leave zeros under a manifest
        return self.digest

    def _receive(self, store: Store) -> None:
        self._advance(0)  # where a stopped fetch stops retrying
        if self.digest.length >= self._file.size:
            return
        with store.open(self._file, self.digest.length) as stream:
            if stream.start != self.digest.length:
                self._advance(-self.digest.length)
                self._output.truncate(0)
                self.digest = Digest(self._file.size, self._expected)
            for chunk in stream.chunks:
                self._advance(len(chunk))
                self.digest.update(chunk)
                if self.digest.length > self._file.size:
                    return
                self._output.write(chunk)
        if self.digest.length < self._file.size:
            message = f"the store sent {self.digest.length:,} of {self._file.size:,} bytes"
            raise Transient(message, where=self._file.path)


def _record(file: RemoteFile, digest: Digest, expected: Checksum | None) -> FileRecord:
    checked_by = expected.kind if expected else "size"
    return FileRecord(file.path, file.size, digest.sha256, file.store_id, checked_by)
