"""Tries patches in memory, and reports in a form that suits JSON."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .apply import plan, plan_edits
from .disk import BUILD_AS_ROOT, Change, File, sha256
from .failure import PatchError
from .locate import Target
from .manifest import Manifest
from .receipts import already_applied, read_receipts
from .staging import Staging
from .text import decode
from .upstream import evidence, search

_LONGEST_STRING = 4000  # the engine's output is read in lines of a limited length


def check(
    patches: Sequence[Manifest],
    find: Callable[[Manifest], Target],
    receipts: Path | None,
    *,
    in_depth: bool = False,
) -> list[dict[str, Any]]:
    """Tries each patch on top of those before it that fit.

    `in_depth` adds the files' text, for a verdict, and asks whether this user may write them.
    """
    earlier: dict[Path, File | None] = {}
    results = []
    for patch in patches:
        result: dict[str, Any] = {"patch": patch.name, "package": patch.package}
        results.append(result)
        changes: list[Change] = []
        try:
            target = find(patch)
            result["package_version"] = target.version
            result.update(roots=list(map(str, target.roots)), distribution=target.distribution)
            if receipts and already_applied(patch, target, read_receipts(receipts)):
                result["status"] = "already-applied"
                continue
            if in_depth:
                result.update(_as_found(patch, Staging(target, earlier)))
                changes = _despite_version(patch, target, earlier)
                result["before"].update((each.name, _text(each.before)) for each in changes)
                result["after"] = {each.name: _text(each.after) for each in changes}
            changes, result["left_out"] = plan(patch, target, earlier)
            if in_depth and receipts:
                _require_access([*(each.path for each in changes), receipts / patch.name])
            result["status"] = "applies"
            result["files"] = [
                {"file": name, "before": sha256(before), "after": sha256(after)}
                for name, _, before, after in changes
            ]
        except PatchError as error:
            result["status"] = "failed"
            result["error"] = {
                key: getattr(error, key) for key in ("file", "message", "fix", "details")
            }
        earlier.update((change.path, change.after) for change in changes)
    return results


def _as_found(patch: Manifest, staging: Staging) -> dict[str, Any]:
    found = search(patch, staging)
    return {
        "evidence": evidence(patch, staging),
        "pieces": [
            {"file": piece.file, "old": _cut(piece.old), "new": _cut(piece.new), "evidence": each}
            for piece, each in found
        ],
        "before": {piece.file: _text(staging.get(piece.file)) for piece, _ in found},
    }


def _despite_version(
    patch: Manifest, target: Target, earlier: dict[Path, File | None]
) -> list[Change]:
    """The changes, if the edits fit. A patch on top of these is then judged on its own merits."""
    try:
        return plan_edits(patch, target, earlier)[0]
    except PatchError:
        return []


def _require_access(paths: Sequence[Path]) -> None:
    for path in paths:
        folder = next(each for each in path.parents if each.exists())
        if not os.access(folder, os.W_OK):
            raise PatchError(f"the image's user cannot write to {folder}", fix=BUILD_AS_ROOT)


def _text(file: File | None) -> list[str] | None:
    return _cut(decode(file.data).replace("\r\n", "\n")) if file else None


def _cut(text: str | None) -> list[str] | None:
    if text is None:
        return None
    return [text[at : at + _LONGEST_STRING] for at in range(0, len(text), _LONGEST_STRING)]
