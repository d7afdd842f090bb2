"""Refuses a change after which a Python file no longer compiles."""

from __future__ import annotations

import sys
import warnings

from .disk import Change
from .failure import PatchError
from .text import decode, quote_around, split_lines


def check_syntax(change: Change) -> None:
    if change.path.suffix != ".py" or change.after is None:
        return
    error = _syntax_error(change.after.data)
    # A file that never compiled, such as a template, is not the patch's doing.
    if error is None or (change.before and _syntax_error(change.before.data)):
        return
    line = getattr(error, "lineno", None)
    python = ".".join(map(str, sys.version_info[:2]))
    raise PatchError(
        f"the result does not compile with Python {python}: {getattr(error, 'msg', error)}",
        file=change.name,
        fix="correct the new text; check its indentation first",
        details=quote_around(split_lines(decode(change.after.data)), line, line) if line else (),
    )


def _syntax_error(source: bytes) -> Exception | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<patched>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error
    return None
