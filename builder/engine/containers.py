"""Finding, following and ending containers. Only those with our label are ever changed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import docker.errors
from msgspec import Struct

from builder.engine.connection import Engine
from builder.engine.creation import restart_settings
from builder.engine.lines import LineSplitter, split_lines
from builder.plan.launch import GRACE_LABEL, RECIPE_LABEL, launch_name_in

_STOPPING = "-stopping-"
_PREVIOUS = "-previous-"


class Container(Struct, frozen=True):
    id: str
    name: str
    state: str  # created, running, exited…
    exit_code: int
    was_out_of_memory: bool
    created: datetime
    started: str
    image: str
    image_id: str
    restarts: int  # by the engine, since someone last started it
    mount_targets: tuple[str, ...]
    mount_sources: tuple[str, ...]  # the host's paths, without volumes
    volumes: tuple[str, ...]  # their names
    address: str  # on its network, while it runs
    # As the engine gave them, for this package alone.
    config: dict[str, Any]
    host_config: dict[str, Any]

    @property
    def labels(self) -> dict[str, str]:
        return self.config.get("Labels") or {}

    @property
    def env(self) -> dict[str, str]:
        return dict(each.partition("=")[::2] for each in self.config.get("Env") or ())

    @property
    def command(self) -> list[str]:
        """Its entrypoint, followed by the arguments."""
        parts = (self.config.get(key) or [] for key in ("Entrypoint", "Cmd"))
        return [word for part in parts for word in ([part] if isinstance(part, str) else part)]

    @property
    def network(self) -> str:
        return str(self.host_config["NetworkMode"])

    @property
    def published_ports(self) -> list[int]:
        """The published ports, as they are numbered inside the container."""
        return [int(port.partition("/")[0]) for port in self.host_config.get("PortBindings") or ()]

    @property
    def host_ports(self) -> set[int]:
        bindings = (self.host_config.get("PortBindings") or {}).values()
        return {int(n) for b in bindings for each in b or () if (n := each["HostPort"]).isdecimal()}

    @property
    def restart_policy(self) -> str:
        """The restart policy, as --restart spells it."""
        policy = self.host_config.get("RestartPolicy") or {}
        retries = policy.get("MaximumRetryCount")
        return str(policy.get("Name") or "no") + (f":{retries}" if retries else "")

    @property
    def is_removed_on_exit(self) -> bool:
        return bool(self.host_config.get("AutoRemove"))

    @property
    def replaced_as(self) -> tuple[str, str] | None:
        """The name and restart policy that it had, if it is kept for a rollback."""
        found = re.fullmatch(rf"(.+){_PREVIOUS}{self.id[:12]}-([a-z-]+(?:\.\d+)?)", self.name)
        return found and (found[1], found[2].replace(".", ":"))

    @property
    def is_running(self) -> bool:
        return self.state in ("running", "paused", "restarting")

    @property
    def is_being_stopped(self) -> bool:
        return self.name.endswith(_STOPPING + self.id[:12]) or self.replaced_as is not None


def parse_time(timestamp: str) -> datetime:
    """Parse an engine's timestamp. Python 3.10 reads neither its nanoseconds nor its Z."""
    text = re.sub(r"\.\d+", lambda fraction: fraction[0][:7].ljust(7, "0"), timestamp)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def inspect(engine: Engine, name: str) -> Container | None:
    with engine.calling(f"inspect {name}"):
        try:
            found = engine.api.inspect_container(name)
        except docker.errors.NotFound:
            return None
    state, mounts = found["State"], found.get("Mounts") or ()
    networks = ((found.get("NetworkSettings") or {}).get("Networks") or {}).values()
    return Container(
        id=found["Id"],
        name=found["Name"].removeprefix("/"),
        state=state["Status"],
        exit_code=state["ExitCode"],
        was_out_of_memory=state["OOMKilled"],
        created=parse_time(found["Created"]),
        started=state["StartedAt"],
        image=found["Config"]["Image"],
        image_id=found["Image"],
        restarts=found.get("RestartCount") or 0,
        mount_targets=tuple(each["Destination"] for each in mounts),
        mount_sources=tuple(each["Source"] for each in mounts if each.get("Type") == "bind"),
        volumes=tuple(each["Name"] for each in mounts if each.get("Type") == "volume"),
        address=next((each.get("IPAddress") or "" for each in networks), ""),
        config=found["Config"],
        host_config=found["HostConfig"],
    )


def list_all(engine: Engine) -> list[Container]:
    """Every container, including those that imgkit did not start."""
    with engine.calling("list containers"):
        listed = engine.api.containers(all=True)
    return list(filter(None, (inspect(engine, each["Id"]) for each in listed)))


def list_ours(engine: Engine, launch_name: str | None = None) -> list[Container]:
    with engine.calling("list containers"):
        listed = engine.api.containers(all=True, filters={"label": RECIPE_LABEL})
    wanted = (each for each in listed if launch_name in (None, launch_name_in(each["Labels"])))
    found = filter(None, (inspect(engine, each["Id"]) for each in wanted))
    # An image committed from one of our containers hands its labels down to anyone's.
    return sorted((each for each in found if each.name.startswith("imgkit-")), key=lambda c: c.name)


def start(engine: Engine, container_id: str, name: str) -> None:
    with engine.calling(f"start {name}"):
        engine.api.start(container_id)


def start_attached(engine: Engine, container_id: str, name: str) -> Iterator[tuple[str, bool]]:
    """Start a container. Gives each line, and whether it is stderr's, until it ends."""
    with engine.calling(f"start {name}"):
        frames = engine.api.attach(container_id, stream=True, demux=True)
        engine.api.start(container_id)

    def read() -> Iterator[tuple[str, bool]]:
        splitters = {False: LineSplitter(), True: LineSplitter()}
        with engine.calling("follow the container"):
            for out, err in frames:
                is_stderr = out is None
                yield from ((line, is_stderr) for line in splitters[is_stderr].feed(out or err))
        for is_stderr, splitter in splitters.items():
            yield from ((line, is_stderr) for line in splitter.rest())

    return read()


def wait(engine: Engine, container_id: str) -> int:
    with engine.calling("wait for the container"):
        return int(engine.api.wait(container_id)["StatusCode"])


def log_lines(
    engine: Engine, container_id: str, *, follow: bool = False, tail: int | None = None
) -> Iterator[str]:
    with engine.calling("read the container's log"):
        count = "all" if tail is None else tail
        yield from split_lines(
            engine.api.logs(container_id, stream=True, follow=follow, tail=count)
        )


def execute(
    engine: Engine, container_id: str, command: Sequence[str], env: Mapping[str, str] | None = None
) -> Iterator[bytes]:
    """The standard output of `command`, run in a container that is up."""
    with engine.calling("run a command in the container"):
        execution = engine.api.exec_create(
            container_id, list(command), stderr=False, environment=dict(env) if env else None
        )
        # The SDK's `exec_start` loses any output that arrives together with the HTTP head.
        path = f"/exec/{execution['Id']}/start"
        with engine.request("POST", path, json={"Tty": False}, stream=True) as response:
            while frame_head := response.raw.read(8):
                yield response.raw.read(int.from_bytes(frame_head[4:], "big"))


def processor_seconds(engine: Engine, container_id: str) -> float:
    """The processor time that a container has used since it started."""
    found = _statistics(engine, container_id)
    return float(found.get("cpu_stats", {}).get("cpu_usage", {}).get("total_usage", 0)) / 1e9


def memory_bytes(engine: Engine, container_id: str) -> int:
    """The memory that a container uses, with the files that it has mapped or read."""
    return int(_statistics(engine, container_id).get("memory_stats", {}).get("usage", 0))


def _statistics(engine: Engine, container_id: str) -> Any:
    with engine.calling("read the container's statistics"):
        return engine.api.stats(container_id, stream=False, one_shot=True)


def mark_stopping(engine: Engine, container: Container) -> None:
    """Rename a container, to tell a `run` that watches it that its end is no accident."""
    if container.is_running and not container.is_being_stopped:
        with engine.calling(f"stop {container.name}"), suppress(docker.errors.APIError):
            engine.api.rename(container.id, container.name + _STOPPING + container.id[:12])


def mark_replaced(engine: Engine, container: Container, policy: str) -> None:
    """Free a container's name. The new name holds all that a rollback needs, so no file has to."""
    keep_as(engine, container.id, container.name, policy)


def keep_as(engine: Engine, container_id: str, name: str, policy: str) -> None:
    """Mark a container as the one that a rollback starts under `name`, with this restart policy."""
    suffix = f"{_PREVIOUS}{container_id[:12]}-{policy.replace(':', '.')}"
    with engine.calling(f"rename {name}"):
        engine.api.rename(container_id, name + suffix)


def rename(engine: Engine, container: Container, name: str) -> None:
    with engine.calling(f"rename {container.name}"):
        engine.api.rename(container.id, name)


def can_change_restart_policy(engine: Engine) -> bool:
    if not engine.is_podman:
        return True
    return tuple(map(int, re.findall(r"\d+", engine.describe().version)[:2])) >= (5, 1)


def set_restart_policy(engine: Engine, container: Container, policy: str) -> None:
    if policy != container.restart_policy and can_change_restart_policy(engine):
        with engine.calling(f"set the restart policy of {container.name}"):
            engine.api.update_container(container.id, restart_policy=restart_settings(policy))


def stop(engine: Engine, container: Container, grace_seconds: int) -> None:
    if (most := container.labels.get(GRACE_LABEL, "")).isdecimal():
        grace_seconds = min(grace_seconds, int(most))
    with engine.calling(f"stop {container.name}"), suppress(docker.errors.NotFound):
        engine.api.stop(container.id, timeout=grace_seconds)


def is_internal_network(engine: Engine, network: str) -> bool:
    """Whether the network is internal, and so publishes no port."""
    if network in ("default", "bridge", "host"):
        return False
    with engine.calling(f"inspect the network {network}"):
        return bool(engine.api.inspect_network(network)["Internal"])


def spans_hosts(engine: Engine, network: str) -> bool:
    """Whether other hosts reach a container on this network directly, with no published port."""
    if network in ("default", "bridge", "host", "none"):
        return False
    with engine.calling(f"inspect the network {network}"), suppress(docker.errors.NotFound):
        return bool(engine.api.inspect_network(network)["Driver"] != "bridge")
    return False


def remove(engine: Engine, container_id: str) -> None:
    with engine.calling("remove the container"):
        try:
            engine.api.remove_container(container_id, force=True, v=True)
        except docker.errors.APIError as error:
            if error.status_code not in (404, 409):  # gone, or going
                raise
