"""The format of a server's probes.yaml: where it states its facts, and its words for each fix."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from builder.files import load
from builder.model.formats import ModelTraits
from builder.servers import SERVERS
from builder.servers.flag_table import read_flag_table
from builder.servers.model_needs import read_server_models
from builder.servers.versions import Version

_FILE = "probes.yaml"

Fact = Literal["version", "kv_tokens", "pictures", "only_sound", "picture_template"]


class FactSource(Struct, frozen=True):
    """Where a server states a fact. The groups of a figure's `pattern` are multiplied."""

    pattern: str
    path: str | None = None  # with none, the container's command and the start of its log


class Dialect(Struct, frozen=True):
    """One server's ways. The file beside this module holds the fixes for any other server."""

    version: int
    owned_by: str | None = None  # in its list of models
    lacks: tuple[Literal["tools", "json", "image"], ...] = ()  # whatever its settings are
    facts: dict[Fact, tuple[FactSource, ...]] = {}
    guarded: tuple[str, ...] = ()  # routes of its own that must want the key. `{}` is posted
    cannot_generate: str | None = None  # its refusal of a chat, where the status does not tell
    has_one_purpose: bool = False  # if it generates, a request to embed only logs an error
    ranks_first: bool = False  # a reranker also answers for embeddings, with no meaning
    without_pictures: str | None = None  # a pattern for the settings that turn them off
    adapter_name: str = "{name}"  # how a request names an adapter of {model}
    fixes: dict[str, str] = {}


@cache
def dialect_of(server: str | None) -> Dialect:
    general = load(Path(__file__).with_name(_FILE), Dialect)
    if server is None or server not in SERVERS or not (SERVERS[server].folder / _FILE).is_file():
        return general
    own = load(SERVERS[server].folder / _FILE, Dialect)
    return replace(own, fixes=general.fixes | own.fixes)


def server_owning(owners: Collection[str | None]) -> str | None:
    """The server that calls itself so in its list of models."""
    names = {dialect_of(name).owned_by: name for name in SERVERS}
    return next((name for owner, name in names.items() if owner and owner in owners), None)


def parser_names(server: str | None, version: Version | None, model: ModelTraits) -> dict[str, str]:
    """For tools and for reasoning, the parser that this release of a server has for the model."""
    if server is None or server not in SERVERS:
        return {}
    folder = SERVERS[server].folder
    data, table = read_server_models(folder), read_flag_table(folder)
    found: dict[str, str] = {}
    for feature, parsers in data.parsers.items() if data else ():
        written = model.format_of(feature)
        for name in parsers.names.get(written.name, ()) if written else ():
            if table and f"{parsers.flag}={name}" in table.certain(version):
                found.setdefault(feature, name)
    return found
