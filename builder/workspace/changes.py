"""Changing several files of a project, and the weights that go with them, as one.

The changes are written down before the first is made. If a kill cuts them short, the next command
makes the rest before it reads the project.
"""

import fcntl
import json
import os
import shutil
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec import Struct

from builder.common.errors import InputError, WorkError
from builder.files.writing import write_atomically

JOURNAL = ".imgkit/changes.json"


class Changes(Struct, frozen=True):
    moves: list[tuple[str, str]]  # in the project, and each to a name that is free by then
    texts: dict[str, str]
    models: list[str] = []  # the folders of weights whose next revision is waiting
    version: Literal[1] = 1


def make_changes(root: Path, changes: Changes) -> None:
    if changes != Changes([], {}):
        write_atomically(root / JOURNAL, json.dumps(msgspec.to_builtins(changes)).encode())
        finish_changes(root)


def finish_changes(root: Path) -> None:
    path = root / JOURNAL
    if not os.path.isfile(path):
        return
    try:
        with path.open("rb") as journal:
            fcntl.flock(journal, fcntl.LOCK_EX)
            if os.fstat(journal.fileno()).st_nlink:  # or another command has just made them
                _make(root, _decode(journal.read(), path))
                path.unlink()
    except OSError as error:
        if os.path.exists(path):
            raise WorkError(
                f"cannot finish the changes that `imgkit load` began: {error.strerror}",
                where=error.filename or path,
                fix="run any imgkit command here, as a user who may write to the project",
            ) from error


def _decode(data: bytes, path: Path) -> Changes:
    fix = "remove it, and load the bundle again"
    try:
        changes = msgspec.convert(json.loads(data), Changes)  # json takes any file's name
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"this is damaged: {error}", where=path, fix=fix) from error
    for name in (*changes.texts, *(name for move in changes.moves for name in move)):
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"{name!r} is outside the project", where=path, fix=fix)
    return changes


def _make(root: Path, changes: Changes) -> None:
    from builder.weights.revisions import promote_waiting

    for folder in changes.models:
        promote_waiting(root / folder)
    for source, target in changes.moves:
        if os.path.lexists(root / source) and not os.path.lexists(root / target):
            (root / target).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(root / source, root / target)
    for name, text in changes.texts.items():
        write_atomically(root / name, text.encode())
