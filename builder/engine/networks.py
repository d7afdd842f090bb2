"""A stack's own network and volume. Only what has the stack's label is used or removed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import docker.errors

from builder.common.errors import HostError
from builder.engine.connection import Engine


def make_network(engine: Engine, name: str, labels: Mapping[str, str]) -> None:
    with engine.calling(f"create the network {name}"):
        if not _exists(engine.api.inspect_network, "network", name, labels):
            engine.api.create_network(name, driver="bridge", labels=dict(labels))


def make_volume(engine: Engine, name: str, labels: Mapping[str, str]) -> None:
    with engine.calling(f"create the volume {name}"):
        if not _exists(engine.api.inspect_volume, "volume", name, labels):
            engine.api.create_volume(name, labels=dict(labels))


def remove_network(engine: Engine, name: str, labels: Mapping[str, str]) -> None:
    with engine.calling(f"remove the network {name}"):
        if _is_ours(engine.api.inspect_network, name, labels):
            engine.api.remove_network(name)


def remove_volume(engine: Engine, name: str, labels: Mapping[str, str]) -> None:
    with engine.calling(f"remove the volume {name}"):
        if _is_ours(engine.api.inspect_volume, name, labels):
            engine.api.remove_volume(name)


def _is_ours(inspect: Callable[[str], Any], name: str, labels: Mapping[str, str]) -> bool | None:
    """Whether it has these labels. None if there is no such thing."""
    with suppress(docker.errors.NotFound):
        return labels.items() <= (inspect(name).get("Labels") or {}).items()
    return None


def _exists(inspect: Callable[[str], Any], kind: str, name: str, labels: Mapping[str, str]) -> bool:
    if (is_ours := _is_ours(inspect, name, labels)) is False:
        problem = f"a {kind} named {name} exists, and imgkit did not make it"
        raise HostError(problem, fix="remove it, or rename the stack")
    return bool(is_ours)
