"""The record of a finished fetch, and what can be told about a folder without the network."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from builder.common.errors import InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import SILENT, Advance, Reporter
from builder.model.adapter import PEFT_CONFIG
from builder.model.completeness import Completeness
from builder.recipe.source import ModelSource
from builder.weights.checksums import Algorithm, hash_file
from builder.weights.layout import adapter_problem, gguf_problem, model_problem
from builder.weights.names import RECORDS, is_safe

VERSION = 1
MANIFEST = f"{RECORDS}/manifest.json"
DAMAGE_NOTE = f"{RECORDS}/damaged"  # left by a failed verification, until a fetch repairs it
_CHECKED_NOTE = f"{RECORDS}/checked"  # its time is that of the last search for edits
_LARGEST_MANIFEST = 256 << 20


class FileRecord(msgspec.Struct, frozen=True):
    path: str
    size: int
    sha256: str
    store_id: str  # what the store called this content: a hash or an ETag
    checked_by: Algorithm | Literal["size"]  # the strongest thing the store gave to compare with


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    source: str
    commit: str
    files: tuple[FileRecord, ...]
    # The formats that the store has and the folder lacks. None if the release that fetched it took
    # no projector and none of Mistral's format.
    other_formats: tuple[str, ...] | None = None

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.files)


class WeightsState(Completeness, frozen=True):
    manifest: Manifest | None = None


class Damage(msgspec.Struct, frozen=True):
    path: str
    problem: str

    def __str__(self) -> str:
        return f"{self.path} {self.problem}"


class _ManifestVersion(msgspec.Struct):
    version: int


class NewerManifest(InputError):
    """The folder belongs to a later imgkit, so this one must leave it alone."""


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it has none. Raises InputError if it cannot be used."""
    path = folder / MANIFEST
    fix = "fetch the model again; files that are intact are kept"
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_MANIFEST)
        version = msgspec.json.decode(data, type=_ManifestVersion).version
        if version > VERSION:
            message = f"the manifest has version {version}, and this imgkit reads {VERSION}"
            raise NewerManifest(message, where=path, fix="upgrade imgkit")
        manifest = msgspec.json.decode(data, type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise InputError(f"cannot read the manifest: {error.strerror}", where=path) from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"the manifest is damaged: {error}", where=path, fix=fix) from error
    if not manifest.files or not all(is_safe(file.path) for file in manifest.files):
        raise InputError("the manifest lists no files, or unsafe names", where=path, fix=fix)
    return manifest


def require_manifest(folder: Path) -> Manifest:
    manifest = read_manifest(folder)
    if manifest is None:
        raise WorkError(
            "there is no manifest to verify against",
            where=folder,
            fix="only a finished `imgkit fetch` writes one",
        )
    return manifest


def state(
    source: ModelSource, models_dir: Path, commit: str | None = None, *, is_adapter: bool = False
) -> WeightsState:
    """Whether the weights are all there (at `commit`, if given). Compares sizes, not hashes."""
    folder = source.folder(models_dir)
    try:
        if source.is_gguf_file and not folder.is_dir():
            return _gguf_state(source, folder)
        if source.scheme == "local":
            return _local_state(folder, is_adapter)
        return _fetched_state(folder, commit, fix=f"imgkit fetch {shlex.quote(str(source))}")
    except OSError as error:
        reason = f"cannot read {error.filename}: {error.strerror}"
        return WeightsState("partial", folder, reason, "check the path and its permissions")


def verify(folder: Path, reporter: Reporter = SILENT) -> list[Damage]:
    """Hash every file again and return those that differ from the manifest. Changes nothing."""
    return _compare(folder, require_manifest(folder).files, reporter)


def find_edits(folder: Path, manifest: Manifest, reporter: Reporter) -> list[Damage]:
    """Hash the files that were saved after the fetch. A fine-tune has the size of its base model.

    A copied folder has new times too, so a clean result is kept. Where it cannot be, every start
    would read the whole model, and nothing is hashed.
    """
    note = folder / _CHECKED_NOTE
    since = max(path.stat().st_mtime_ns for path in (folder / MANIFEST, note) if path.exists())
    times = {file: (folder / file.path).stat().st_mtime_ns for file in manifest.files}
    newer = [file for file, time in times.items() if time > since]
    if not newer or not os.access(note.parent, os.W_OK):
        return []
    edits = _compare(folder, newer, reporter)
    if not edits:
        with suppress(OSError):
            note.unlink(missing_ok=True)  # it may be a colleague's, or linked to an old revision
            note.touch()
            os.utime(note, ns=(max(times.values()),) * 2)
    return edits


def is_untouched(folder: Path) -> bool:
    """Whether a fetched folder is as its manifest says. Only files saved since then are read."""
    try:
        found = _fetched_state(folder, None, "")
        return bool(
            found.complete and found.manifest and not find_edits(folder, found.manifest, SILENT)
        )
    except OSError:
        return False


def _compare(folder: Path, files: Sequence[FileRecord], reporter: Reporter) -> list[Damage]:
    def check(file: FileRecord, advance: Advance) -> Damage | None:
        try:
            if damage := _size_damage(folder, file):
                return damage
            digest = hash_file(folder / file.path, advance)
        except OSError as error:
            return Damage(file.path, f"cannot be read: {error.strerror}")
        if digest.sha256 != file.sha256:
            return Damage(file.path, "has changed: its SHA-256 is not the one recorded")
        return None

    with reporter.progress("Verifying", sum(file.size for file in files), "bytes") as advance:
        return [damage for damage in parallel_map(check, files, advance) if damage]


def note_damage(folder: Path, damage: Sequence[Damage]) -> None:
    """Keep a verification's outcome for `state`, which cannot see a flipped byte itself."""
    with suppress(OSError):  # weights are often on a read-only share
        if damage:
            (folder / DAMAGE_NOTE).touch()
        else:
            (folder / DAMAGE_NOTE).unlink(missing_ok=True)


def _fetched_state(folder: Path, commit: str | None, fix: str) -> WeightsState:
    if not folder.is_dir() or not any(folder.iterdir()):
        return WeightsState("missing", folder, "the weights have not been fetched", fix)
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        return WeightsState("partial", folder, error.message, error.fix)
    if manifest is None:
        begun = (folder / RECORDS).exists()
        reason = "a fetch has not finished" if begun else "no fetch has verified these files"
        return WeightsState("partial", folder, reason, fix)
    if commit and commit != manifest.commit:
        reason = f"the folder is at {manifest.commit[:19]}, not at the locked {commit[:19]}"
    elif (folder / DAMAGE_NOTE).exists():
        reason = "the last verification found damage"
    elif damage := next(filter(None, (_size_damage(folder, f) for f in manifest.files)), None):
        reason = str(damage)
    else:
        return WeightsState("complete", folder, manifest=manifest)
    return WeightsState("partial", folder, reason, fix, manifest)


def _gguf_state(source: ModelSource, path: Path) -> WeightsState:
    if not path.exists():
        return WeightsState("missing", path, "there is no such file", "correct the path")
    if problem := gguf_problem(source):
        return WeightsState("partial", path, problem, "download it again")
    return WeightsState("complete", path)


def _local_state(folder: Path, is_adapter: bool) -> WeightsState:
    if not folder.exists():
        fix = "correct the path; a model on the Hub is written hf://ORG/NAME"
        return WeightsState("missing", folder, "there is no such folder", fix)
    if not folder.is_dir():
        fix = f"name the folder that holds {PEFT_CONFIG if is_adapter else 'config.json'}"
        return WeightsState("missing", folder, "this is a file", fix)
    if (folder / RECORDS).is_dir():
        fix = f"fetch or copy it again; if you changed it on purpose, remove its {RECORDS} folder"
        return _fetched_state(folder, None, fix)
    if problem := (adapter_problem if is_adapter else model_problem)(folder):
        fix = f"copy the whole {'adapter' if is_adapter else 'model'} there, as real files"
        return WeightsState("partial", folder, problem, fix)
    return WeightsState("complete", folder)


def _size_damage(folder: Path, file: FileRecord) -> Damage | None:
    path = folder / file.path
    if not path.is_file():
        return Damage(file.path, "is missing")
    size = path.stat().st_size
    if size != file.size:
        return Damage(file.path, f"has {size:,} bytes instead of {file.size:,}")
    return None
