"""Tries patches against code on this machine, with the applier that builds use."""

import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from builder.inside.patcher.diffs import parse_diff
from builder.inside.patcher.failure import PatchError
from builder.inside.patcher.locate import Target, target_at
from builder.inside.patcher.manifest import Manifest, parse_manifest
from builder.inside.patcher.trial import check
from builder.inside.patcher.upstream import Evidence
from builder.patch.archives import unpack_outline
from builder.patch.loading import context_files

# Where a site-packages, a checkout, a virtual environment and a wheel keep their packages.
_LAYOUTS = ("src", "python", "lib/python*/site-packages", "*.data/*lib")
_VERSION_FILES = {
    *("METADATA", "PKG-INFO", "RECORD", "top_level.txt"),
    *("__init__.py", "version.py", "_version.py"),
}


class FileHashes(Struct, frozen=True):
    file: str
    before: str | None
    after: str | None


class Mismatch(Struct, frozen=True):
    file: str
    message: str
    fix: str
    details: tuple[str, ...]


class CheckResult(Struct, frozen=True, kw_only=True):
    patch: str
    status: Literal["applies", "already-applied", "failed"]
    package: str | None
    package_version: str | None = None
    files: tuple[FileHashes, ...] = ()
    left_out: tuple[str, ...] = ()
    error: Mismatch | None = None


Text = list[str] | None  # in parts; None for a file that is not there


class FoundPiece(Struct, frozen=True):
    """An edit or a hunk, and how surely its file holds it already."""

    file: str
    old: Text
    new: Text
    evidence: Evidence


class DeepResult(CheckResult, frozen=True, kw_only=True):
    """A result with all that a verdict needs. `after` is empty unless the edits fit."""

    roots: tuple[str, ...] = ()
    distribution: str | None = None
    evidence: Evidence = Evidence.NONE
    pieces: tuple[FoundPiece, ...] = ()
    before: dict[str, Text] = {}
    after: dict[str, Text] = {}


def check_folder(patches: Sequence[Path], folder: Path) -> list[CheckResult]:
    """Try each patch on `folder`, on top of the patches before it. Nothing is written."""
    return _check(_manifests(patches), folder.resolve())


def check_archive(patches: Sequence[Path], archive: Path) -> list[CheckResult]:
    """As `check_folder`, for a wheel, an sdist or another zip or tar file of sources."""
    manifests = _manifests(patches)
    needed = _VERSION_FILES.union(*map(_file_names, manifests))
    with tempfile.TemporaryDirectory(prefix="imgkit-check-") as name:
        scratch = Path(name).resolve()
        unpack_outline(archive, scratch, needed)
        entries = list(scratch.iterdir())
        results = _check(
            manifests, entries[0] if len(entries) == 1 and entries[0].is_dir() else scratch
        )
    return [_renamed(result, str(scratch), archive.name) for result in results]


def _manifests(patches: Sequence[Path]) -> list[Manifest]:
    return [parse_manifest(folder.name, context_files(folder)) for folder in patches]


def _check(patches: Sequence[Manifest], folder: Path) -> list[CheckResult]:
    results = check(patches, lambda patch: _find_target(patch, folder), receipts=None)
    return msgspec.convert(results, list[CheckResult])


def _find_target(patch: Manifest, folder: Path) -> Target:
    if patch.package is None:
        as_file_system = folder / (patch.root or "").lstrip("/")
        return Target((as_file_system.resolve() if as_file_system.is_dir() else folder,))

    parts = patch.package.split(".")
    bases = [folder, *(base for layout in _LAYOUTS for base in sorted(folder.glob(layout)))]
    places = [(base.joinpath(*parts), base) for base in bases]
    if list(folder.parts[-len(parts) :]) == parts:
        places.append((folder, folder.parents[len(parts) - 1]))
    # Python's own order: a regular package, then a module, then a namespace package.
    found = [
        *((place, base) for place, base in places if (place / "__init__.py").is_file()),
        *((file, base) for place, base in places if (file := Path(f"{place}.py")).is_file()),
        *((place, base) for place, base in places if place.is_dir()),
    ]
    if found:
        place, base = found[0]
        return target_at(patch.package, [place], [str(base)])
    if (folder / "__init__.py").is_file():  # a copy of the package under another name
        return target_at(patch.package, [folder], [])
    raise PatchError(
        f"package '{patch.package}' is not in {folder}",
        fix="name the package's folder, the one that holds it, a wheel or an sdist",
    )


def _file_names(patch: Manifest) -> set[str]:
    """The last part of each path that the patch touches."""
    paths = [edit.get("file") for edit in patch.edits]
    for edit in patch.edits:
        if "diff" in edit:
            for diff in parse_diff(patch.files[edit["diff"]].decode()):
                paths += [diff.old, diff.new]
    return {PurePosixPath(path).name for path in paths if path}


def _renamed(result: CheckResult, scratch: str, archive: str) -> CheckResult:
    if result.error is None:
        return result
    message = result.error.message.replace(scratch, archive)
    return replace(result, error=replace(result.error, message=message))
