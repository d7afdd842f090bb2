"""How a container differs from the one that a plan would make now.

Each engine adds defaults and spells settings in its own way. So the plan's container is created,
never started, and the engine's two descriptions are compared.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from builder.common.errors import WorkError
from builder.engine import containers, creation
from builder.engine.connection import Engine
from builder.engine.containers import Container
from builder.plan.launch import LaunchPlan

_CONFIG = ("Entrypoint", "Cmd", "User", "WorkingDir", "Healthcheck")
# Beside whatever the plan sets: the container may have one of these where the plan now has none.
_HOST_CONFIG = (
    "Binds", "CapAdd", "CapDrop", "CpusetCpus", "DeviceRequests", "Devices", "ExtraHosts",
    "GroupAdd", "IpcMode", "Memory", "Mounts", "NanoCpus", "PidMode", "PortBindings", "Privileged",
    "ReadonlyRootfs", "Runtime", "SecurityOpt", "ShmSize", "Tmpfs", "Ulimits", "UsernsMode",
)  # fmt: skip
SET_AT_START = {"HOME", "HOSTNAME", "TERM", "container"}  # by Podman


def differing_settings(engine: Engine, plan: LaunchPlan, container: Container) -> list[str]:
    """The names of the settings that differ, without their values, which may be secrets.

    The caller holds the lock on the plan's name.
    """
    plan = replace(plan, rotates_log=False)  # no reason to take a server out of service
    name = f"compare-{plan.name}"
    if (leftover := containers.inspect(engine, name)) and leftover.state == "created":
        containers.remove(engine, leftover.id)
    identifier = creation.create(engine, replace(plan, name=name), detach=True)
    try:
        wanted = containers.inspect(engine, identifier)
    finally:
        containers.remove(engine, identifier)
    if wanted is None:
        raise WorkError(f"{name} was removed while imgkit looked at it")
    keys = (*_HOST_CONFIG, *creation.host_config(engine, plan))
    old, new = (dict(_settings(each, plan, keys)) for each in (container, wanted))
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def _settings(
    container: Container, plan: LaunchPlan, host_keys: Iterable[str]
) -> Iterator[tuple[str, Any]]:
    for key in (*_CONFIG, *(["Hostname"] if plan.hostname else [])):
        yield key, container.config.get(key) or None
    for key in host_keys:
        yield key, _canonical(container.host_config.get(key))
    for name, value in container.env.items():
        if name in plan.env or name not in SET_AT_START:
            yield f"Env.{name}", value
    yield from ((f"Labels.{name}", container.labels.get(name)) for name in plan.labels)


def _canonical(value: Any) -> Any:
    """`value` in one form. Clients differ in order, in spelling, and in how they say "not set"."""
    if isinstance(value, Mapping):
        return {key: kept for key, each in value.items() if (kept := _canonical(each))} or None
    if isinstance(value, list):
        return sorted(map(_canonical, value), key=repr) or None
    if isinstance(value, str):
        return "bridge" if value == "default" else value.removeprefix("CAP_") or None
    return value or None
