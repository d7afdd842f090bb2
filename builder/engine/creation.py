"""A LaunchPlan as the engine's API takes it: the container that the `docker run` line makes."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from builder.common.errors import HostError, InputError, WorkError
from builder.engine.connection import Engine
from builder.files import read_text
from builder.plan.launch import Gpus, LaunchPlan
from builder.recipe.env_files import read_env_files
from builder.recipe.values import Mount


def create(engine: Engine, plan: LaunchPlan, *, detach: bool, with_init: bool = True) -> str:
    if engine.is_podman:
        _refuse_what_podman_would_ignore(engine, plan)
    with engine.calling(f"create {plan.name}"):
        created = engine.api.create_container(
            plan.image,
            name=plan.name,
            entrypoint=[plan.entrypoint] if plan.entrypoint else None,
            command=list(plan.arguments) or None,
            environment=environment(plan, engine.environ),
            labels=plan.labels,
            user=plan.user,
            working_dir=plan.workdir,
            healthcheck=None if plan.healthcheck else {"test": ["NONE"]},
            hostname=plan.hostname,
            ports=[(each.port, each.protocol) for each in plan.ports] or None,
            host_config=host_config(engine, plan) | {"Init": with_init},
            networking_config=_networking(plan),
            detach=detach,
        )
    return str(created["Id"])


def _refuse_what_podman_would_ignore(engine: Engine, plan: LaunchPlan) -> None:
    info = engine.describe()
    if any(each["Driver"] != "cdi" or not info.cdi_dirs for each in _device_requests(plan)):
        raise HostError(
            f"Podman {info.version} would start {plan.name} without its GPU or CDI devices",
            fix="upgrade to Podman 5.4 or later, or run the line that --dry-run prints",
        )
    for mount in plan.mounts if engine.is_local else ():  # it would mount a new, empty folder
        if not (mount.is_volume or mount.creates_source or os.path.lexists(mount.source)):
            raise WorkError(f"cannot mount {mount.source}: the bind source path does not exist")


def environment(plan: LaunchPlan, environ: Mapping[str, str]) -> list[str]:
    """The container's variables. An unset secret is a bare name, as `-e NAME` sends it."""
    values = read_env_files(plan.env_files, environ) | plan.env
    values |= {name: environ[name] for name in plan.secrets if name in environ}
    unset = [name for name in plan.secrets if name not in values]
    return [*(f"{name}={value}" for name, value in values.items()), *unset]


def host_config(engine: Engine, plan: LaunchPlan) -> dict[str, Any]:
    log = {"Type": plan.log.driver, "Config": plan.log_options}
    settings = {
        "NetworkMode": "default" if plan.network == "bridge" else plan.network,
        "RestartPolicy": restart_settings(plan.restart or "no"),
        "PortBindings": _port_bindings(plan),
        "Devices": [
            {"PathOnHost": each.source, "PathInContainer": each.target, "CgroupPermissions": "rwm"}
            for each in plan.devices
            if not each.is_cdi
        ],
        "DeviceRequests": list(_device_requests(plan)),
        "GroupAdd": list(plan.groups),
        "Privileged": plan.privileged,
        "ReadonlyRootfs": plan.read_only,
        "CapAdd": [name if name == "ALL" else f"CAP_{name}" for name in plan.cap_add],
        "SecurityOpt": list(map(_security_option, plan.security_opt)),
        "IpcMode": plan.ipc,
        "ShmSize": plan.shm_size,
        "Ulimits": [{"Name": n, "Soft": s, "Hard": h} for n, (s, h) in plan.ulimits.items()],
        **mount_config(engine, plan.mounts),
        "Tmpfs": {path: options for path, _, options in (t.partition(":") for t in plan.tmpfs)},
        "ExtraHosts": [f"{name}:{address}" for name, address in plan.hosts.items()],
        "LogConfig": log if any(log.values()) else None,
        "Runtime": plan.runtime,
        "Memory": plan.memory,
        "NanoCpus": plan.cpus and round(plan.cpus * 1e9),
        "CpusetCpus": plan.cpuset,
        "UsernsMode": plan.userns,
        "PidMode": plan.pid,
        "CapDrop": [name if name == "ALL" else f"CAP_{name}" for name in plan.cap_drop],
    }
    return {name: value for name, value in settings.items() if value}


def restart_settings(policy: str) -> dict[str, Any]:
    name, _, retries = policy.partition(":")
    return {"Name": name, "MaximumRetryCount": int(retries or 0)}


def mount_config(engine: Engine, mounts: Iterable[Mount]) -> dict[str, Any]:
    mounts = [_for_podman(mount) if engine.is_podman else mount for mount in mounts]
    return {
        "Mounts": [_mount_settings(mount) for mount in mounts if not mount.short_form],
        "Binds": [mount.short_form for mount in mounts if mount.short_form],
    }


def _for_podman(mount: Mount) -> Mount:
    """The mount, moved to `Binds` if its paths would break Podman's unquoted CSV for `Mounts`."""
    paths = mount.source + mount.target
    if not re.search(r'[,"\n]', paths):
        return mount
    if ":" in paths:
        raise InputError(
            f"Podman cannot mount {mount.source} at {mount.target}",
            fix="use paths with no colon, or with no comma and no double quote",
        )
    return replace(mount, creates_source=True)


def _mount_settings(mount: Mount) -> dict[str, Any]:
    kind = "volume" if mount.is_volume else "bind"
    settings = {"Type": kind, "Source": mount.source, "Target": mount.target}
    return settings | ({"ReadOnly": True} if mount.read_only else {})


def _port_bindings(plan: LaunchPlan) -> dict[str, Any]:
    bindings: dict[str, Any] = {}
    for each in plan.ports:
        on_host = {"HostIp": each.address, "HostPort": str(each.host_port)}
        bindings.setdefault(f"{each.port}/{each.protocol}", []).append(on_host)
    return bindings


def _networking(plan: LaunchPlan) -> dict[str, Any] | None:
    if plan.ip is None:
        return None
    return {"EndpointsConfig": {plan.network: {"IPAMConfig": {"IPv4Address": plan.ip}}}}


def _device_requests(plan: LaunchPlan) -> Iterator[dict[str, Any]]:
    if plan.gpus:
        yield _device_request(plan.gpus)
    if request := plan.gpu_request:
        yield {
            "Driver": request.driver,
            "Count": request.count,
            "DeviceIDs": list(request.ids) or None,
            "Capabilities": [[*request.capabilities, "gpu"]],
            "Options": {},
        }
    if names := [device.source for device in plan.devices if device.is_cdi]:
        yield {"Driver": "cdi", "Count": 0, "DeviceIDs": names}


def _device_request(gpus: Gpus) -> dict[str, Any]:
    request: dict[str, Any] = {"Driver": "", "Count": 0, "DeviceIDs": None}
    if gpus.cdi:
        return request | {"Driver": "cdi", "DeviceIDs": list(gpus.cdi_names)}
    if isinstance(gpus.selection, tuple):
        request["DeviceIDs"] = list(map(str, gpus.selection))
    else:
        request["Count"] = -1 if gpus.selection == "all" else gpus.selection
    return request | {"Capabilities": [["gpu"]], "Options": {}}


def _security_option(option: str) -> str:
    """The option as `docker` sends it, with a seccomp profile's text in place of its path."""
    name, _, value = option.partition("=")
    if name != "seccomp" or value in ("unconfined", "builtin"):
        return option
    try:
        return "seccomp=" + json.dumps(json.loads(read_text(Path(value))), separators=(",", ":"))
    except ValueError:
        return option  # the engine names the fault
