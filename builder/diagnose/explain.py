"""Adds a diagnosis to a failed build or launch."""

from collections.abc import Iterable
from itertools import chain

from builder.common.errors import ImgkitError
from builder.diagnose.advice import safe_to_show
from builder.diagnose.figures import Setup
from builder.diagnose.logs import blocks_of_lines
from builder.diagnose.search import read_log
from builder.workspace import Workspace


def explained(
    workspace: Workspace,
    error: ImgkitError,
    log: Iterable[str] = (),
    *,
    stalled: bool = False,
    setup: Setup | None = None,
) -> ImgkitError:
    """`error`, with the likeliest cause in `log` and its own message, or else the root error."""
    lines = chain(log, [] if stalled else [error.message])
    extra = [workspace.project.root / "signatures"]
    reading = read_log(blocks_of_lines(lines), extra, setup or Setup(), stalled=stalled)
    root = reading.unknown
    if reading.found:
        first = reading.found[0]
        error.cause, error.fix = f"{first.cause} [{first.kind}]", first.fix
        if root and not root.is_own:
            error.cause += f" The log also holds an unknown error: {root.line}"
    elif root and root.line.strip(".") not in safe_to_show(error.message):
        opening = "" if root.is_own else "not a known fault; the root error is: "
        error.cause = opening + root.line
    return error
