"""The whole order of applying a patch: receipt, version, edits, syntax, and only then the disk."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .disk import Change, File, commit
from .edits import stage_edit
from .failure import AlreadyThere, PatchError
from .locate import Target
from .manifest import Manifest
from .receipts import already_applied, read_receipts, receipt_change
from .staging import Staging
from .syntax import check_syntax
from .upstream import evidence, is_result
from .versions import in_range

_AS_PATCHED = "the files are as the patch would leave them"


def plan(
    patch: Manifest, target: Target, earlier: Mapping[Path, File | None]
) -> tuple[list[Change], list[str]]:
    """The changes, and the files of its diffs that are outside the package."""
    try:
        _check_version(patch, target)
        return plan_edits(patch, target, earlier)
    except AlreadyThere:
        raise
    except PatchError as error:
        if not evidence(patch, Staging(target, earlier)):
            raise
        details = [": ".join(filter(None, [error.file, error.message])), *error.details]
        raise AlreadyThere("the files hold each of the patch's edits", details=details) from None


def plan_edits(
    patch: Manifest, target: Target, earlier: Mapping[Path, File | None]
) -> tuple[list[Change], list[str]]:
    staging = Staging(target, earlier)
    for edit in patch.edits:
        stage_edit(staging, edit, patch)
    changes = staging.changes()
    if not changes and is_result(patch, Staging(target, earlier)):
        raise AlreadyThere(_AS_PATCHED)
    if not changes:
        raise PatchError(
            "the patch changes nothing, and no receipt says that it was applied",
            fix="if this version has the fix, drop the patch or narrow its `versions`",
        )
    # Each edit has looked for its own result, which a later edit of that file may have changed.
    if staging.is_reworked and _adds_text(changes) and is_result(patch, Staging(target, earlier)):
        raise AlreadyThere(_AS_PATCHED)
    for change in changes:
        check_syntax(change)
    return changes, staging.left_out


def _adds_text(changes: Sequence[Change]) -> bool:
    """Whether a file grows. A patch that only removes text can be undone where it never applied."""
    return any(c.before and c.after and len(c.after.data) > len(c.before.data) for c in changes)


def apply(
    patch: Manifest,
    target: Target,
    receipts: Path,
    on_left_out: Callable[[str], None] = lambda name: None,
) -> list[Change]:
    """Apply a patch, and return what changed: nothing, if a receipt shows that it is in place."""
    if already_applied(patch, target, read_receipts(receipts)):
        return []
    changes, left_out = plan(patch, target, {})
    for name in left_out:
        on_left_out(name)
    commit([*changes, receipt_change(receipts, patch, target, changes)])
    return changes


def _check_version(patch: Manifest, target: Target) -> None:
    if patch.versions is None:
        return
    if target.version is None:
        raise PatchError(
            f"the patch is for {patch.package} {patch.versions}, but this copy states no version",
            fix="use an installed copy, a wheel or an sdist, or remove `versions`",
        )
    if not in_range(target.version, patch.versions):
        raise PatchError(
            f"the patch is for {patch.package} {patch.versions}, but this is {target.version}",
            fix="if this version needs the patch too, widen `versions`",
        )
