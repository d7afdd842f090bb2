"""What each kind of edit does to the staged files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .anchors import replace_anchor
from .diffs import FileDiff, parse_diff
from .disk import File, sha256
from .failure import PatchError
from .hunks import apply_hunks
from .staging import Staging
from .text import decode, encode


def stage_edit(staging: Staging, edit: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    if "diff" in edit:
        _stage_diff(staging, edit["diff"], decode(files[edit["diff"]]))
        return
    name = edit["file"]
    with _naming(name):
        if "add" in edit:
            staging.create(name, File(files[edit["add"]]))
            return
        old = staging.require(name)
        if "overwrite" in edit:
            _check_original(old, edit.get("sha256"))
            data = files[edit["overwrite"]]
        else:
            count = edit.get("count", 1)
            data = encode(replace_anchor(decode(old.data), edit["replace"], edit["with"], count))
        staging.put(name, old._replace(data=data))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except PatchError as error:
        error.file = error.file or name
        raise


def _check_original(file: File, expected: str | None) -> None:
    if expected and sha256(file) != expected.lower():
        raise PatchError(
            "this is not the file that the patch was written to overwrite",
            fix="carry this copy's changes over to the patch's file, then update `sha256`",
            details=[f"expected sha256 {expected}", f"found    sha256 {sha256(file)}"],
        )


def _stage_diff(staging: Staging, source: str, text: str) -> None:
    try:
        diffs = parse_diff(text)
        # A rename or a copy starts from the file as it was before the whole diff.
        moved = {}
        for diff in diffs:
            if diff.old and diff.new and diff.old != diff.new:
                with _naming(diff.old):
                    moved[diff.old] = staging.require(diff.old)
                    if not diff.keeps_old:
                        staging.put(diff.old, None)
        for diff in diffs:
            with _naming(diff.new or diff.old or ""):
                _stage_file_diff(staging, diff, moved)
    except PatchError as error:
        error.message += f" ({source}:{error.line})" if error.line else f" ({source})"
        raise


def _stage_file_diff(staging: Staging, diff: FileDiff, moved: Mapping[str, File]) -> None:
    if not diff.old:
        file = File(b"")
    elif diff.new and diff.new != diff.old:
        file = moved[diff.old]
    else:
        file = staging.require(diff.old)
    file = file._replace(data=encode(apply_hunks(decode(file.data), diff.hunks)))
    if diff.executable is not None:
        for_readers = (file.mode & 0o444) >> 2
        file = file._replace(mode=file.mode & ~0o111 | (for_readers if diff.executable else 0))

    if diff.new and diff.new == diff.old:
        staging.put(diff.new, file)
    elif diff.new:
        staging.create(diff.new, file)
    elif file.data:
        raise PatchError("the file to delete holds lines that the diff does not show")
    elif diff.old:
        staging.put(diff.old, None)
