"""The errors that the applier raises on purpose."""

from __future__ import annotations

from collections.abc import Sequence


class PatchError(Exception):
    """A patch is malformed or does not fit. `line` counts in a diff; `details` quote the target."""

    def __init__(
        self,
        message: str,
        *,
        file: str = "",
        line: int = 0,
        fix: str = "",
        details: Sequence[str] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.fix = fix
        self.details = list(details)


class AlreadyThere(PatchError):
    """The files hold what an edit would make, and no receipt says that this patch made it."""

    def __init__(self, evidence: str, *, line: int = 0, details: Sequence[str] = ()) -> None:
        super().__init__(
            f"the fix is already there: {evidence}",
            line=line,
            fix="no receipt says that this patch put it there; if the vendor has merged it, "
            "drop the patch or this edit, or narrow `versions`",
            details=details,
        )
