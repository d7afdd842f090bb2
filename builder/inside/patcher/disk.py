"""Reads files, and writes a set of them so that either all change or none does."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .failure import PatchError

LARGEST_FILE = 256 * 1024 * 1024
BUILD_AS_ROOT = "build as root: set `image.user: root` in the recipe"


class File(NamedTuple):
    data: bytes
    mode: int = 0o644
    owner: tuple[int, int] | None = None


class Change(NamedTuple):
    """One file before and after a patch. None stands for a file that is not there."""

    name: str  # as the patch spells it
    path: Path
    before: File | None
    after: File | None


def sha256(file: File | None) -> str | None:
    return hashlib.sha256(file.data).hexdigest() if file else None


def read_file(path: Path) -> File | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise PatchError("this is not a regular file")
        if status.st_size > LARGEST_FILE:
            raise PatchError(f"the file is larger than {LARGEST_FILE >> 20} MiB")
        return File(path.read_bytes(), stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise PatchError(f"cannot read {path}: {error.strerror}") from None


def commit(changes: Sequence[Change]) -> None:
    """Write all changes or none. Drafts come first, so a full disk strikes before any rename."""
    path = Path()
    try:
        with contextlib.ExitStack() as undo:
            drafts = {}
            for _, path, _, after in changes:
                if after:
                    _make_folder(path.parent, undo)
                    drafts[path] = _draft(path, after, undo)
            for _, path, before, after in changes:
                _remove_bytecode(path)
                if after:
                    os.replace(drafts[path], path)
                else:
                    path.unlink()
                undo.callback(_restore, path, before)
            undo.pop_all()
    except OSError as error:
        fix = BUILD_AS_ROOT if isinstance(error, PermissionError) else ""
        raise PatchError(f"cannot write {path}: {error.strerror}", fix=fix) from None


def _make_folder(folder: Path, undo: contextlib.ExitStack) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent, undo)
        folder.mkdir()
        undo.callback(folder.rmdir)
        folder.chmod(0o755)


def _draft(path: Path, file: File, undo: contextlib.ExitStack) -> Path:
    descriptor, name = tempfile.mkstemp(prefix=".imgkit-", dir=path.parent)
    draft = Path(name)
    undo.callback(draft.unlink, missing_ok=True)
    with open(descriptor, "wb") as stream:
        stream.write(file.data)
    if file.owner:
        with contextlib.suppress(OSError):  # only root may give a file away
            os.chown(draft, *file.owner)
    draft.chmod(file.mode)
    return draft


def _restore(path: Path, before: File | None) -> None:
    if before is None:
        path.unlink()
        return
    with contextlib.ExitStack() as cleanup:
        os.replace(_draft(path, before, cleanup), path)


def _remove_bytecode(path: Path) -> None:
    """Delete a source's bytecode. Python checks some never, and the rest only to the second."""
    if path.suffix == ".py":
        for cached in (path.parent / "__pycache__").glob(f"{glob.escape(path.stem)}.*.pyc"):
            cached.unlink()
        path.with_suffix(".pyc").unlink(missing_ok=True)
