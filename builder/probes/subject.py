"""The server under test, and requests to it that end in time."""

import queue
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from builder.client import Transport, Unreachable
from builder.common.errors import WorkError
from builder.probes.expected import Expected

_LARGEST_REPLY = 32 << 20


class Subject(Struct, frozen=True, kw_only=True):
    """A server, and what is known of it beforehand. For a URL, that is only how to reach it."""

    transport: Transport
    with_key: Callable[[str | None], Transport] | None = None  # None if it is not known to want one
    is_open: bool = False  # other hosts can reach it
    model: str | None = None
    adapters: dict[str, str] = {}  # by name, what a request calls each
    image: str | None = None
    expected: Expected = Expected()
    private: tuple[str, ...] = ()  # its secrets and its host, which no message may show
    read_log: Callable[[], str] = str  # its command, and the start of its log
    longest_prompt: int | None = None  # in tokens, if the transport has a limit


class TooSlow(WorkError):
    """A reply did not end in time."""


class TimedReply(Struct, frozen=True):
    status: int
    lines: list[tuple[float, str]]  # each with the seconds since the request

    @property
    def text(self) -> str:
        return "\n".join(line for _, line in self.lines)


def fetch(
    transport: Transport, path: str, body: Mapping[str, Any] | None, seconds: float
) -> TimedReply:
    """A whole reply. It is read in a thread, as a transport waits long for a silent server."""
    results: queue.SimpleQueue[TimedReply | Exception] = queue.SimpleQueue()
    started = time.monotonic()

    def read() -> None:
        try:
            status, lines = transport(path, body)
            reply, size = TimedReply(status, []), 0
            for line in lines:
                reply.lines.append((time.monotonic() - started, line))
                if (size := size + len(line) + 1) > _LARGEST_REPLY:
                    raise Unreachable(f"the reply from {path} has no end")
                if time.monotonic() - started > seconds:
                    return
            results.put(reply)
        except Exception as error:  # handed to the thread that waits
            results.put(error)

    if seconds > 0:
        threading.Thread(target=read, daemon=True).start()
    try:
        result = results.get(timeout=max(seconds, 0))
    except queue.Empty:
        raise TooSlow(f"{path} gave no whole answer in {seconds:.0f} s") from None
    if isinstance(result, Exception):
        raise result
    return result
