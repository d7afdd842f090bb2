"""Adds a diagnosis to a failed build or launch."""

from collections.abc import Iterable
from itertools import chain

from builder.common.errors import ImgkitError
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
    if reading.found:
        first = reading.found[0]
        error.cause, error.fix = f"{first.cause} [{first.kind}]", first.fix
        if reading.unknown:
            error.cause += f" The log also holds an unknown error: {reading.unknown.line}"
    elif reading.unknown and reading.unknown.line not in error.message:
        error.cause = f"not a known fault; the root error is: {reading.unknown.line}"
    return error
