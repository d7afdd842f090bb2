"""The build context: named files only, and the same bytes on every host."""

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec import Struct

from builder.common.errors import InputError
from builder.files.reading import display_path

NEVER_COPIED = ("__pycache__", ".git")


class Entry(Struct, frozen=True):
    """A file's bytes, or the path to stream them from. A link's content is its target.

    What everyone may read has one mode on every host. What others may not read keeps its own.
    """

    content: bytes | Path = b""
    kind: Literal["file", "program", "folder", "link"] = "file"
    private_mode: int | None = None

    @property
    def mode(self) -> int:
        return self.private_mode or (0o644 if self.kind == "file" else 0o755)

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> BinaryIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb")
        except OSError as error:
            raise unreadable(self.content, error) from error

    def chunks(self) -> Iterator[bytes]:
        with self.open() as file:
            while chunk := file.read(1 << 20):
                yield chunk

    def sha256(self) -> str:
        content = hashlib.sha256()
        for chunk in self.chunks():
            content.update(chunk)
        return content.hexdigest()


Context = Mapping[str, Entry]
Skip = Callable[[Path], bool]


def gather(
    source: Path,
    name: str,
    where: object = None,
    skip: Skip = lambda path: False,
    *,
    keeps_private: bool = False,
) -> dict[str, Entry]:
    """The entries for a file or a folder. Links inside a folder are kept, never followed.

    `keeps_private` is for a user's files. imgkit's own are open, whatever umask installed them.
    """
    entries = {}
    try:
        pending = [(source, name, source.stat().st_mode)]
        while pending:
            path, name, mode = pending.pop()
            entry = _entry(path, mode, where)
            entries[name] = entry if keeps_private else Entry(entry.content, entry.kind)
            for child in path.iterdir() if entry.kind == "folder" else ():
                if child.name not in NEVER_COPIED and not skip(child):
                    pending.append((child, f"{name}/{child.name}", child.lstat().st_mode))
    except OSError as error:
        raise unreadable(Path(error.filename or source), error, where) from error
    return entries


def entry_for(path: Path, where: object) -> Entry:
    """A user's file, link or folder, without what it holds."""
    return _entry(path, path.lstat().st_mode, where)


def _entry(path: Path, mode: int, where: object) -> Entry:
    if stat.S_ISLNK(mode):
        return Entry(os.fsencode(os.readlink(path)), "link")
    # Only a umask decides whether the group may write.
    private = None if mode & stat.S_IROTH else mode & 0o755 | stat.S_IRUSR
    if stat.S_ISREG(mode):
        return Entry(path, "program" if mode & stat.S_IXUSR else "file", private)
    if not stat.S_ISDIR(mode):
        raise InputError(f"{display_path(path)} is not a file or a folder", where=where)
    return Entry(kind="folder", private_mode=private and private | stat.S_IRWXU)


def unreadable(path: Path, error: OSError, where: object = None) -> InputError:
    return InputError(
        f"cannot read {display_path(path)}: {error.strerror}",
        where=where,
        fix="a relative path starts at the file that states it",
    )


def digest(context: Context) -> str:
    """A hash of names, kinds, contents and private modes; not of times or owners."""
    whole = hashlib.sha256()
    for name in sorted(context):
        content = bytes.fromhex(context[name].sha256())
        mode = context[name].private_mode
        kind = context[name].kind + (f" {mode:o}" if mode else "")
        whole.update(os.fsencode(f"{name}\0{kind}\0") + content)
    return whole.hexdigest()
