"""The one error the applier raises on purpose."""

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
