"""The notes with which `imgkit load` ties a recipe to the fingerprint of a bundle's image.

A note is the fingerprint, its format's version and, once the image is pushed, its digest. One of
version 1 has only the fingerprint, and its name covers the whole context of an own Dockerfile, and
no file's mode.
"""

from contextlib import suppress
from pathlib import Path

from builder.common.errors import InputError
from builder.dockerfile.context import Entry, gather
from builder.dockerfile.fingerprint import LOADED, loaded_record, recipe_digest
from builder.dockerfile.own_context import NOT_SENT, HostPaths, context_folder
from builder.dockerfile.pins import Pins
from builder.files import read_text, write_atomically
from builder.recipe.project import Project
from builder.recipe.schema import Recipe


def note_loaded(
    recipe: Recipe, project: Project, name: str, keys: str, fingerprint: str, digest: str = ""
) -> None:
    text = f"{fingerprint} 2 {digest}".rstrip()
    write_atomically(loaded_record(recipe, project, name, keys), f"{text}\n".encode())


def read_loaded(
    recipe: Recipe, project: Project, name: str, keys: str
) -> tuple[str | None, str | None]:
    """The fingerprint and the digest in a recipe's note."""
    if not (project.root / LOADED).is_dir():
        return None, None
    fields = dict(enumerate(_fields(loaded_record(recipe, project, name, keys))))
    return fields.get(0), fields.get(2)


def loaded_in_version_1(
    recipe: Recipe, project: Project, host: HostPaths, name: str, platform: str, pins: Pins | None
) -> str | None:
    notes = {path: _fields(path) for path in (project.root / LOADED).glob("[!.]*")}
    if first := {path: fields[0] for path, fields in notes.items() if len(fields) == 1}:
        with suppress(InputError):  # a file that cannot be read was not there at the load
            files = _whole_context(recipe, project, host) if recipe.image.dockerfile else {}
            keys = recipe_digest(recipe, platform, pins, files, covers_modes=False)
            return first.get(loaded_record(recipe, project, name, keys))
    return None


def _fields(note: Path) -> list[str]:
    return read_text(note).split() if note.is_file() else []


def _whole_context(recipe: Recipe, project: Project, host: HostPaths) -> dict[str, Entry]:
    folder, ignored = context_folder(recipe)
    not_sent = {folder / ".dockerignore", host.models, *host.logs}
    not_sent |= {project.root / name for name in (*NOT_SENT, "models")}

    def is_skipped(path: Path) -> bool:
        return path in not_sent or ignored.hides_all_of(path.relative_to(folder).as_posix())

    entries = {name[1:]: entry for name, entry in gather(folder, "", None, is_skipped).items()}
    return {name: entry for name, entry in entries.items() if name and name not in ignored}
