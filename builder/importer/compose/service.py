"""A service as `config` prints it, as the options of `docker run`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from builder.common.errors import InputError
from builder.importer.request import LocatedWord, Notes, Option, Request, require_known
from builder.recipe.container import mount_value

ServiceKeys = dict[str, Any]
Flags = Iterator[tuple[str, str]]

# The keys that are a flag's value, or a list of them.
_FLAGS = {
    "container_name": "name", "network_mode": "network", "working_dir": "workdir",
    "cpuset": "cpuset-cpus", "userns_mode": "userns", "stdin_open": "interactive",
    "pull_policy": "pull",
    **{key: key.replace("_", "-") for key in (
        "ipc", "user", "restart", "runtime", "cpus", "pid", "hostname", "platform", "group_add",
        "cap_add", "cap_drop", "security_opt", "tmpfs", "privileged", "init", "tty",
        "read_only",
    )},
}  # fmt: skip
_SIZES = {"mem_limit": "memory", "shm_size": "shm-size"}
_NOT_OPTIONS = ("image", "build", "command", "entrypoint", "env_file", "extends", "profiles")


def service_request(
    model: ServiceKeys, name: str, folder: Path, notes: Notes, where: Callable[[str], str]
) -> Request:
    """The service as a request, without its environment. `where` gives the line of a key."""
    service = model["services"][name]
    options, entrypoint = [], service.get("entrypoint")
    if entrypoint is not None:
        options.append(Option("entrypoint", next(iter(entrypoint), ""), where("entrypoint")))
    command = [LocatedWord(text, where("entrypoint")) for text in (entrypoint or [])[1:]]
    command += (LocatedWord(text, where("command")) for text in service.get("command") or ())
    build = service.get("build") and _build(service["build"], folder, notes, where("build"))
    for key, value in service.items():
        if value and key not in _NOT_OPTIONS and not key.startswith("x-"):
            options += (Option(*flag, where(key)) for flag in _flags(key, value, model, notes))
    image = LocatedWord(service.get("image", ""), where("image"))
    return Request(options, image, command, folder, notes, build)


def _build(build: ServiceKeys, folder: Path, notes: Notes, where: str) -> tuple[Path, Path]:
    context, dockerfile = build.get("context", "."), build.get("dockerfile") or "Dockerfile"
    require_known([LocatedWord(context + dockerfile, where)])
    if "://" in context or context.startswith("git@") or build.get("dockerfile_inline"):
        fix = "put the Dockerfile and its files in a folder"
        raise InputError("this build does not start from a folder", where=where, fix=fix)
    _note_others(notes, "build", build, "context", "dockerfile")
    return folder / context / dockerfile, folder / context


def _note_others(notes: Notes, key: str, settings: ServiceKeys | None, *known: str) -> None:
    others = (name for name, value in (settings or {}).items() if value and name not in known)
    notes.not_carried += (f"{key}.{name}" for name in others)


def _flags(key: str, value: Any, model: ServiceKeys, notes: Notes) -> Flags:
    match key:
        case "labels":
            yield from (("label", f"{name}={text}") for name, text in value.items())
        case "extra_hosts":
            pairs = map("=".join, value.items()) if isinstance(value, dict) else value
            yield from (("add-host", pair) for pair in pairs)
        case "ulimits":
            yield from (("ulimit", f"{name}={_ulimit(limit)}") for name, limit in value.items())
        case "ports":
            yield from (("publish", _port(port)) for port in value)
        case "volumes":
            yield from (_volume(volume, model.get("volumes") or {}) for volume in value)
        case "devices":
            yield from (("device", _device(device)) for device in value)
        case "gpus":
            yield from (flag for request in value for flag in _gpus(request))
        case "logging":
            yield from [("log-driver", value["driver"])] if value.get("driver") else []
            yield from (("log-opt", f"{n}={text}") for n, text in value.get("options", {}).items())
        case "healthcheck" if value.get("disable") or value.get("test") == ["NONE"]:
            yield "no-healthcheck", "true"
        case "deploy":
            yield from _deploy(value, notes)
        case "networks":
            yield from _network(value, model.get("networks") or {}, notes)
        case _ if key in _SIZES:
            yield _SIZES[key], _size(value)
        case _ if key in _FLAGS:
            for each in value if isinstance(value, list) else [value]:
                yield _FLAGS[key], "true" if each is True else str(each)
        case _:
            notes.not_carried.append(key)


def _size(size: str | int) -> str:
    count = int(size)
    shift = next(shift for shift in (30, 20, 10, 0) if count % (1 << shift) == 0)
    return f"{count >> shift}{'bkmg'[shift // 10]}"


def _ulimit(limit: ServiceKeys | int) -> str:
    return (
        f"{limit.get('soft', 0)}:{limit.get('hard', 0)}" if isinstance(limit, dict) else str(limit)
    )


def _port(port: ServiceKeys) -> str:
    address = port.get("host_ip", "")
    address = f"[{address}]" if ":" in address else address
    published = str(port.get("published") or 0).partition("-")[0]  # of a range, any one will do
    ports = f"{published}:{port['target']}/{port.get('protocol') or 'tcp'}".removesuffix("/tcp")
    return f"{address}:{ports}" if address else ports


def _device(device: ServiceKeys | str) -> str:
    if isinstance(device, str):
        return device
    if not device["source"].startswith("/"):  # a CDI name
        return str(device["source"])
    return ":".join(filter(None, map(device.get, ("source", "target", "permissions"))))


def _volume(volume: ServiceKeys, declared: ServiceKeys) -> tuple[str, str]:
    kind, source, target = volume["type"], volume.get("source", ""), volume["target"]
    if kind == "volume":  # with the project's name before it, so that the recipe finds its data
        source = (declared.get(source) or {}).get("name", source)
    bind, tmpfs = volume.get("bind") or {}, volume.get("tmpfs") or {}
    subpath = (volume.get("volume") or {}).get("subpath")
    creates_source = "bind" in volume and bind.get("create_host_path") is not False
    if (creates_source or kind == "volume") and not subpath and ":" not in source + target:
        modes = (volume.get("read_only") and "ro", bind.get("selinux"), bind.get("propagation"))
        return "volume", ":".join(filter(None, (source, target, ",".join(filter(None, modes)))))
    fields = {
        "type": kind,
        "source": source,
        "target": target,
        "readonly": volume.get("read_only") and "true",
        "tmpfs-size": tmpfs.get("size") and _size(tmpfs["size"]),
        "tmpfs-mode": tmpfs.get("mode") and f"{tmpfs['mode']:o}",
        "bind-propagation": bind.get("propagation"),
        "relabel": {"z": "shared", "Z": "private"}.get(bind.get("selinux", "")),
        "volume-subpath": subpath,
    }
    return "mount", mount_value(fields)


def _network(joined: ServiceKeys, declared: ServiceKeys, notes: Notes) -> Flags:
    """The flag for the first external network. A recipe can join no other, so those are noted."""
    outside = next((name for name in joined if declared.get(name, {}).get("external")), None)
    for name, settings in joined.items():
        if name == outside:
            _note_others(notes, f"networks.{name}", settings)
            yield "network", declared[name].get("name") or name
        elif name != "default" or settings:
            notes.not_carried.append(f"the network '{name}'")


def _deploy(deploy: ServiceKeys, notes: Notes) -> Flags:
    resources = deploy.get("resources") or {}
    limits, reserved = (resources.get(key) or {} for key in ("limits", "reservations"))
    _note_others(notes, "deploy", deploy, "resources")
    _note_others(notes, "deploy.resources.limits", limits, "cpus", "memory")
    _note_others(notes, "deploy.resources.reservations", reserved, "devices")
    if limits.get("cpus"):
        yield "cpus", str(limits["cpus"])
    if limits.get("memory"):
        yield "memory", _size(limits["memory"])
    for request in reserved.get("devices") or ():
        yield from _gpus(request)


def _gpus(request: ServiceKeys) -> Flags:
    ids, count = request.get("device_ids") or [], request.get("count") or -1
    if request.get("driver") == "cdi":
        yield from (("device", name) for name in ids)
        return
    value = f'"device={",".join(ids)}"' if ids else "all" if count == -1 else str(count)
    extra = ",".join(each for each in request.get("capabilities") or () if each != "gpu")
    yield "gpus", value + (f',"capabilities={extra}"' if extra else "")
