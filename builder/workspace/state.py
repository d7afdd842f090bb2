"""What imgkit keeps between commands: logs, notes of use, and locks that a kill releases."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from builder.common.errors import HostError, WorkError
from builder.common.locking import file_lock, is_locked
from builder.common.reporting import Reporter
from builder.files import write_atomically
from builder.site.references import slug
from builder.workspace.facade import Workspace


class Use(msgspec.Struct, frozen=True):
    """A project in which this user built or fetched. It tells `prune` whose recipes to read."""

    project: str
    recipe: str | None = None  # its file
    image: str | None = None  # the name, with no registry and no tag


class Need(msgspec.Struct, frozen=True):
    """An image or a folder that a project, or an export of it, has used."""

    what: str
    project: str
    project_inode: int
    is_first: bool = False  # the image was not here before, so all that use it have left a note
    export: str | None = None  # the recipe's name
    file: str | None = None  # where the export was written


class Made(msgspec.Struct, frozen=True):
    """An image that this user built, or loaded from a bundle. No other kind is signed."""

    image_id: str


Note = TypeVar("Note", Use, Need)
_FOLDERS = {Use: "uses", Need: "needs", Made: "made"}


def note_use(workspace: Workspace, recipe: Path | None = None, image: str | None = None) -> None:
    _write_note(workspace, Use(str(workspace.project.root), str(recipe) if recipe else None, image))


def note_need(
    workspace: Workspace,
    what: str | Path,
    *,
    is_first: bool = False,
    export: str | None = None,
    file: Path | None = None,
) -> bool:
    """Note that this project uses an image or a folder. False if the note cannot be kept."""
    root, written = workspace.project.root, os.path.abspath(file) if file else None
    name = os.path.realpath(what) if isinstance(what, Path) else what
    need = Need(name, str(root), root.stat().st_ino, is_first, export, written)
    return _write_note(workspace, need)


def note_made(workspace: Workspace, image_id: str) -> None:
    _write_note(workspace, Made(image_id))


def was_made_here(workspace: Workspace, image_id: str) -> bool:
    return _note_file(workspace, Made(image_id)).is_file()


def uses(workspace: Workspace) -> list[Use]:
    return _read_notes(workspace, Use)


def needs(workspace: Workspace) -> list[Need]:
    return _read_notes(workspace, Need)


def forget(workspace: Workspace, need: Need) -> None:
    with suppress(OSError):
        _note_file(workspace, need).unlink()


def _encoded(note: Use | Need | Made) -> bytes:
    return json.dumps(msgspec.to_builtins(note)).encode()  # which takes any file's name


def _note_file(workspace: Workspace, note: Use | Need | Made) -> Path:
    name = hashlib.sha256(_encoded(note)).hexdigest()[:16]
    return workspace.state_dir / _FOLDERS[type(note)] / f"{name}.json"


def _write_note(workspace: Workspace, note: Use | Need | Made) -> bool:
    path = _note_file(workspace, note)
    with suppress(OSError, WorkError):  # a fetch or an export needs no state folder otherwise
        if not path.exists():
            write_atomically(path, _encoded(note))
        return True
    return False


def _read_notes(workspace: Workspace, kind: type[Note]) -> list[Note]:
    found = []
    for file in sorted((workspace.state_dir / _FOLDERS[kind]).glob("[!.]*.json")):
        with suppress(ValueError, msgspec.ValidationError):
            found.append(msgspec.convert(json.loads(file.read_bytes()), kind))
    return found


def logs_folder(workspace: Workspace) -> Path:
    return workspace.state_dir / "logs"


def log_file(workspace: Workspace, kind: str, recipe_name: str) -> Path:
    return logs_folder(workspace) / f"{kind}-{slug(recipe_name)}.log"


@contextmanager
def log_writer(path: Path, reporter: Reporter) -> Iterator[Callable[[str], None]]:
    """Yield a function that writes a line to a log. A failure only warns, and the work goes on."""
    file = None

    def give_up(error: OSError) -> None:
        nonlocal file
        reporter.warn(f"cannot keep the log at {path}: {error.strerror}")
        if file:
            with suppress(OSError):
                file.close()
        file = None

    def write(line: str) -> None:
        try:
            if file:
                file.write(f"{line}\n")
        except OSError as error:
            give_up(error)

    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = path.open("w", encoding="utf-8", errors="replace", buffering=1)
    except OSError as error:
        give_up(error)
    try:
        yield write
    finally:
        if file:
            file.close()


def _lock_file(workspace: Workspace, name: str) -> Path:
    return workspace.state_dir / "locks" / slug(name)


def is_worked_on(workspace: Workspace, name: str) -> bool:
    return is_locked(_lock_file(workspace, name))


@contextmanager
def exclusively(workspace: Workspace, name: str, reporter: Reporter) -> Iterator[None]:
    """Wait until no other imgkit of this user is working on `name`."""
    path = _lock_file(workspace, name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock = file_lock(path, f"another imgkit that is working on {name}", reporter)
    except OSError as error:
        raise HostError(
            f"cannot write to imgkit's state folder: {error.strerror}",
            where=workspace.state_dir,
            fix="point XDG_STATE_HOME at a folder that you can write to",
        ) from error
    with lock:
        yield
