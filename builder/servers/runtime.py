"""How a server shows what it is doing, as the runtime.yaml in its folder says."""

from functools import cache
from pathlib import Path

from msgspec import Struct

from builder.files import load
from builder.plugin.server import Server


class TlsSettings(Struct, frozen=True):
    """The flags, without their dashes, and the variables that turn on a server's own TLS."""

    needs: tuple[tuple[str, ...], ...] = ()  # one name from each of these
    client_certificate: dict[str, str] = {}  # a flag, and the value with which it demands one


class Milestone(Struct, frozen=True):
    """A line of the log at which a phase of the start begins."""

    line: str  # a regular expression
    begins: str
    ends: str | None = None  # the phase before it, where the server may not log its beginning


class RouteQuery(Struct, frozen=True):
    """A route, and a regular expression for what imgkit reads in its reply."""

    path: str  # in which {model} stands for the served name
    pattern: str = ""


class RuntimeFacts(Struct, frozen=True):
    version: int = 1
    tls: TlsSettings = TlsSettings()
    first_phase: str = "start"
    milestones: tuple[Milestone, ...] = ()
    context: RouteQuery = RouteQuery("/v1/models", r'"max_model_len": ?(\d+)')
    heartbeat: RouteQuery | None = None  # it answers only while the server's loop turns
    counters: RouteQuery | None = None  # what it matches changes only as the server works


def runtime_facts(server: Server) -> RuntimeFacts:
    return _read(server.folder / "runtime.yaml")


@cache
def _read(path: Path) -> RuntimeFacts:
    return load(path, RuntimeFacts) if path.is_file() else RuntimeFacts()
