"""Everything that reaches the terminal. Results go to stdout, and the rest to stderr."""

import json
import logging
import os
import re
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import click
import msgspec
from rich.cells import cell_len

from builder.common.errors import ImgkitError
from builder.common.masking import mask
from builder.common.reporting import LOGGER, Advance, Reporter

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NARROWEST = 30  # columns, for wrapped text
_lock = threading.Lock()


def printable(text: str) -> str:
    """`text` without the colour codes of its author, and with control characters spelled out."""
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def emit(text: str, *, end: str = "\n") -> None:
    sys.stdout.write(printable(text) + end)
    sys.stdout.flush()


def emit_document(text: str) -> None:
    """Print a script or a file byte for byte. Only a terminal gets control characters escaped."""
    if sys.stdout.isatty():
        emit(text, end="")
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()


def emit_json(value: object) -> None:
    is_utf8 = (sys.stdout.encoding or "utf").lower().startswith("utf")
    text = json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2, ensure_ascii=not is_utf8)
    emit(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def emit_hanging(start: str, text: str) -> None:
    """Print `start` and `text` as one line. On a terminal, `text` wraps with a hanging indent."""
    room = _columns() - len(start)
    lines = textwrap.wrap(text, room, break_on_hyphens=False) if room >= _NARROWEST else [text]
    emit(start + f"\n{' ' * len(start)}".join(lines))


def _columns() -> int:
    return os.get_terminal_size().columns if sys.stdout.isatty() else 0


def emit_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, one line a row so that `grep` works. On a terminal the last column wraps."""
    table = [[header.upper() for header in headers]]
    table += [[" ".join(printable(str(cell)).split()) for cell in row] for row in rows]
    widths = [max(cell_len(row[column]) for row in table) for column in range(len(headers))]
    room = _columns() - sum(width + 2 for width in widths[:-1])
    is_below = _columns() > 0 and room < min(widths[-1], _NARROWEST)
    for number, (*cells, last) in enumerate(table):
        padded = zip(cells, widths, strict=False)
        start = "".join(cell + " " * (width + 2 - cell_len(cell)) for cell, width in padded)
        if number == 0:
            click.echo(_styled(start.rstrip() if is_below else start + last, bold=True))
        elif is_below and last:
            emit(start.rstrip())
            emit_hanging("    ", last)
        else:
            emit_hanging(start if last else start.rstrip(), last)


def _styled(text: str, color: str | None = None, *, bold: bool = False) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, fg=color, bold=bold)


def say(text: str, label: str = "", color: str | None = None) -> None:
    """Print a line on stderr, with secrets masked and an optional label such as `error:`."""
    prefix = _styled(label, color, bold=True) + " " if label else ""
    with _lock:
        click.echo(prefix + mask(printable(text)), file=sys.stderr)


def show_error(error: ImgkitError) -> None:
    say(str(error), "error:", "red")
    for line in error.details:
        say(f"  | {line}")
    for label, text in (("cause", error.cause), ("fix", error.fix), ("log", error.log)):
        if text:
            say(str(text), f"  {label}:", "cyan")


class Console(Reporter):
    """Reports progress: live on a terminal, and as plain lines in CI and in pipes."""

    def __init__(self) -> None:
        dumb = os.environ.get("CI") or os.environ.get("TERM") == "dumb"
        self._live = None
        if sys.stderr.isatty() and not dumb:
            from builder.cli.live import LiveDisplay  # rich's display is slow to import

            self._live = LiveDisplay()

    def note(self, text: str) -> None:
        say(text)

    def warn(self, text: str) -> None:
        say(text, "warning:", "yellow")

    def output(self, line: str) -> None:
        if not (self._live and self._live.show_latest(printable(line))):
            say(f"  {line}")

    def glimpse(self, line: str) -> None:
        """Show a line only beside a terminal's spinner. With -v, print it."""
        if LOGGER.isEnabledFor(logging.DEBUG):
            say(f"  {line}")
        elif self._live:
            self._live.show_latest(printable(line))

    @contextmanager
    def activity(self, label: str) -> Iterator[None]:
        say(label)
        if self._live is None:
            yield
        else:
            with self._live.task(printable(label)):
                yield

    @contextmanager
    def progress(
        self, label: str, total: int, unit: Literal["bytes", "items"] = "items"
    ) -> Iterator[Advance]:
        if self._live is not None:
            with self._live.task(printable(label), total, unit) as advance:
                yield advance
            return
        done = 0
        counting = threading.Lock()

        def report_quarters(amount: int) -> None:
            nonlocal done
            with counting:
                before, done = done, done + amount
                if total and 4 * done // total > 4 * before // total:
                    say(f"{label}: {100 * done // total}%")

        yield report_quarters
