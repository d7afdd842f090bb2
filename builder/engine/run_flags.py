"""A container that exists, as the options of `docker run`. What its image sets is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

from builder.engine.connection import Engine
from builder.engine.containers import Container
from builder.recipe.container import GpuRequest, mount_value

Inspected = Mapping[str, Any]

_VALUES = {
    "NetworkMode": "network", "Runtime": "runtime", "Memory": "memory", "IpcMode": "ipc",
    "ShmSize": "shm-size", "CpusetCpus": "cpuset-cpus", "UsernsMode": "userns", "PidMode": "pid",
    "Binds": "volume", "GroupAdd": "group-add", "CapAdd": "cap-add", "CapDrop": "cap-drop",
    "SecurityOpt": "security-opt", "ExtraHosts": "add-host", "Privileged": "privileged",
    "Init": "init", "AutoRemove": "rm", "ReadonlyRootfs": "read-only",
    # A recipe has no key for these, and import names them.
    "Dns": "dns", "DnsOptions": "dns-option", "DnsSearch": "dns-search", "Links": "link",
    "VolumesFrom": "volumes-from", "Sysctls": "sysctl",
    "PublishAllPorts": "publish-all", "UTSMode": "uts", "CpuShares": "cpu-shares",
    "CpuQuota": "cpu-quota", "CpusetMems": "cpuset-mems", "PidsLimit": "pids-limit",
    "MemoryReservation": "memory-reservation", "OomKillDisable": "oom-kill-disable",
    "OomScoreAdj": "oom-score-adj", "DeviceCgroupRules": "device-cgroup-rule",
    "CgroupParent": "cgroup-parent", "StorageOpt": "storage-opt", "BlkioWeight": "blkio-weight",
    "VolumeDriver": "volume-driver", "BlkioDeviceReadBps": "device-read-bps",
    "BlkioDeviceWriteBps": "device-write-bps", "CpuRealtimeRuntime": "cpu-rt-runtime",
}  # fmt: skip
_DEFAULTS = {"Runtime": ("runc", "oci"), "IpcMode": ("private",), "ShmSize": (64 << 20,)}
_OF_CONFIG = {
    "User": "user", "WorkingDir": "workdir", "Tty": "tty", "OpenStdin": "interactive",
    "StopSignal": "stop-signal", "StopTimeout": "stop-timeout", "Domainname": "domainname",
}  # fmt: skip


def run_flags(engine: Engine, found: Container) -> tuple[list[tuple[str, str]], list[str]]:
    """A container's long flags (with no dashes) and values, and the words after its image."""
    with engine.calling(f"inspect the image of {found.name}"):
        of_image = engine.api.inspect_image(found.image_id).get("Config") or {}
    config = found.config
    pairs = [("name", found.name), *_of_config(config, of_image), *_of_host(found.host_config)]
    pairs.append(("restart", found.restart_policy))
    is_own_name = found.id.startswith(config.get("Hostname") or "") or found.network == "host"
    pairs += [] if is_own_name else [("hostname", config["Hostname"])]
    command = config.get("Cmd") or []
    if (config.get("Entrypoint") or []) != (of_image.get("Entrypoint") or []):
        entrypoint, *rest = config.get("Entrypoint") or [""]
        pairs.append(("entrypoint", entrypoint))
        command = [*rest, *command]
    elif command == (of_image.get("Cmd") or []):
        command = []
    return pairs, command


def device_flags(found: Container) -> list[tuple[str, str]]:
    """The flags that give a container an accelerator."""
    return [
        pair for pair in _of_host(found.host_config) if pair[0] in ("device", "gpus", "runtime")
    ]


def _of_config(config: Inspected, of_image: Inspected) -> Iterator[tuple[str, str]]:
    inherited = of_image.get("Env") or ()
    yield from (("env", pair) for pair in config.get("Env") or () if pair not in inherited)
    for name, value in (config.get("Labels") or {}).items():
        is_inherited = (of_image.get("Labels") or {}).get(name) == value
        if not (is_inherited or name.startswith("com.docker.compose.")):
            yield "label", f"{name}={value}"
    for key, flag in _OF_CONFIG.items():
        if config.get(key) and config[key] != of_image.get(key):
            yield flag, str(config[key])
    if (health := config.get("Healthcheck")) != of_image.get("Healthcheck") and health:
        yield "no-healthcheck" if health.get("Test") == ["NONE"] else "health-cmd", "true"
    for path in (config.get("Volumes") or {}).keys() - (of_image.get("Volumes") or {}).keys():
        yield "volume", path


def _of_host(host: Inspected) -> Iterator[tuple[str, str]]:
    for key, flag in _VALUES.items():
        if (value := host.get(key)) and value not in _DEFAULTS.get(key, ()):
            for each in value if isinstance(value, list) else [value]:
                is_profile = str(each).startswith("seccomp={")
                yield ("seccomp-policy", "") if is_profile else (flag, str(each))
    if host.get("MemorySwap") not in (None, 0, 2 * (host.get("Memory") or 0)):
        yield "memory-swap", ""
    if nano := host.get("NanoCpus"):
        yield "cpus", f"{nano / 1e9:.15g}"
    log = host.get("LogConfig") or {}
    if log.get("Config") or log.get("Type") not in (None, "", "json-file"):
        yield "log-driver", log["Type"]
        yield from (("log-opt", f"{k}={v}") for k, v in (log.get("Config") or {}).items())
    for port, bindings in (host.get("PortBindings") or {}).items():
        for each in bindings or ():
            address = f"[{each['HostIp']}]" if ":" in each["HostIp"] else each["HostIp"]
            ports = f"{each['HostPort'] or 0}:{port.removesuffix('/tcp')}"
            yield "publish", f"{address}:{ports}" if address else ports
    for each in host.get("Devices") or ():
        permissions = each.get("CgroupPermissions") or "rwm"
        yield "device", f"{each['PathOnHost']}:{each['PathInContainer']}:{permissions}"
    for each in host.get("Ulimits") or ():
        name = each["Name"].lower().removeprefix("rlimit_")
        yield "ulimit", f"{name}={each['Soft']}:{each['Hard']}"
    for path, options in (host.get("Tmpfs") or {}).items():
        yield "tmpfs", f"{path}:{options}" if options else path
    for each in host.get("DeviceRequests") or ():
        yield from _requested(each)
    yield from (("mount", _mount(each)) for each in host.get("Mounts") or ())


def _requested(request: Inspected) -> Iterator[tuple[str, str]]:
    ids = tuple(request.get("DeviceIDs") or ())
    if request.get("Driver") == "cdi":
        yield from (("device", name) for name in ids)
        return
    extra = tuple(each for each in (request.get("Capabilities") or [[]])[0] if each != "gpu")
    yield "gpus", str(GpuRequest(request["Count"], ids, request.get("Driver") or "", extra))


def _mount(mount: Inspected) -> str:
    fields = {
        "type": mount["Type"],
        "source": mount.get("Source"),
        "target": mount["Target"],
        "readonly": mount.get("ReadOnly") and "true",
        "bind-propagation": (mount.get("BindOptions") or {}).get("Propagation"),
        "tmpfs-size": (mount.get("TmpfsOptions") or {}).get("SizeBytes"),
        "volume-subpath": (mount.get("VolumeOptions") or {}).get("Subpath"),
    }
    return mount_value(fields)
