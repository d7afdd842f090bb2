"""Edits to a user's files, which are held in memory and then written all together."""

import codecs
import difflib
import json
import os
import re
from contextlib import ExitStack
from pathlib import Path

from builder.common.errors import WorkError
from builder.files.reading import display_path
from builder.files.writing import replacing

_MARKS = {"utf-8-sig": codecs.BOM_UTF8, "utf-16": codecs.BOM_UTF16, "utf-32": codecs.BOM_UTF32}


class Drafts:
    """Each file's text as it will be. Its encoding, byte order mark and line ends are kept."""

    def __init__(self) -> None:
        self._originals: dict[Path, bytes | None] = {}
        self._texts: dict[Path, str] = {}

    def __getitem__(self, path: Path) -> str:
        return self._texts[path] if path in self._texts else self._original_text(path)

    def __setitem__(self, path: Path, text: str) -> None:
        self._original_text(path)
        self._texts[path] = text

    @property
    def changed(self) -> dict[Path, str]:
        """The new texts, with the line ends that imgkit reads."""
        edited = (path for path, text in self._texts.items() if text != self._original_text(path))
        return {path: self._texts[path].replace("\r\n", "\n") for path in edited}

    def diff(self) -> list[str]:
        lines: list[str] = []
        for path, text in self.changed.items():
            name, old = display_path(path), self._original_text(path).splitlines()
            lines += difflib.unified_diff(old, text.splitlines(), name, name, n=2, lineterm="")
        return lines

    def write(self) -> None:
        """Write every file or none, in the order of their first edits."""
        for path, original in self._originals.items():
            if _read(path) != original:
                fix = "run the command again"
                where = display_path(path)
                raise WorkError(
                    "this was edited meanwhile, so nothing was written", where=where, fix=fix
                )
        with ExitStack() as renames:  # each takes its place only once all are on the disk
            for path in reversed(self.changed):
                file = renames.enter_context(replacing(path))
                file.write(_saved_like(self._originals[path] or b"", self._texts[path]))
                file.flush()
                os.fsync(file.fileno())

    def _original_text(self, path: Path) -> str:
        if path not in self._originals:
            self._originals[path] = _read(path)
        data = self._originals[path] or b""
        mark, encoding = _encoding(data)
        return re.sub(r"\r(?!\n)", "\n", data[len(mark) :].decode(encoding))


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _saved_like(original: bytes, text: str) -> bytes:
    mark, encoding = _encoding(original)
    ends_in_returns = b"\r" in original and b"\n" not in original
    return mark + (text.replace("\n", "\r") if ends_in_returns else text).encode(encoding)


def _encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with, and a codec for the rest that adds none."""
    encoding = json.detect_encoding(data)
    mark = data[: len(_MARKS.get(encoding, b""))]
    order = "-le" if mark.startswith(b"\xff") else "-be"
    return mark, "utf-8" if encoding == "utf-8-sig" else encoding + (order if mark else "")
