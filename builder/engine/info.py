"""Reads an engine's description of itself."""

import re
from collections.abc import Mapping
from typing import Any

from builder.common.text import version_numbers
from builder.hardware.devices import ARCHITECTURES
from builder.hardware.probe import Probe
from builder.plan.engine import EngineInfo

STOCK_LOG_DRIVER = "json-file"  # its files grow without end

_CDI_DIRS = ("/etc/cdi", "/var/run/cdi")

_PODMAN_WITH_CDI = (5, 4)  # before it, the API dropped these requests too


def parse_info(reply: Mapping[str, Any], host: Probe | None = None) -> EngineInfo:
    """Read the engine's answer to `GET /info`. `host` is given for a local engine."""
    is_podman = "BuildahVersion" in reply
    version, machine = reply.get("ServerVersion") or "", reply.get("Architecture") or ""
    security = reply.get("SecurityOptions") or ()
    has_containerd_store = "io.containerd.snapshotter" in str(reply.get("DriverStatus"))
    address = (reply.get("Containerd") or {}).get("Address") or ""
    # Docker's `data-root` holds the images of a containerd that Docker started, but of no other.
    has_own_containerd = "/docker/containerd/" in address or "name=rootless" in security
    is_elsewhere = has_containerd_store and not has_own_containerd
    has_podman_cdi = is_podman and version_numbers(version) >= _PODMAN_WITH_CDI
    registries = (reply.get("RegistryConfig") or {}).get("IndexConfigs") or {}
    return EngineInfo(
        product="Podman" if is_podman else "Docker",
        version=version,
        is_rootless="name=rootless" in security,
        is_virtual="Docker Desktop" in (reply.get("OperatingSystem") or ""),
        uses_selinux="name=selinux" in security,
        memory_mib=(reply.get("MemTotal") or 0) >> 20 or None,
        architecture=ARCHITECTURES.get(machine, machine),
        image_dir=_containerd_root(host) if is_elsewhere else reply.get("DockerRootDir") or "",
        has_containerd_store=has_containerd_store,
        runtimes=tuple(reply.get("Runtimes") or ()),
        cdi_dirs=_CDI_DIRS if has_podman_cdi else tuple(reply.get("CDISpecDirs") or ()),
        cdi_devices=tuple(each["ID"] for each in reply.get("DiscoveredDevices") or ()),
        needs_cdi=is_podman,
        limits_logs=is_podman or reply.get("LoggingDriver") != STOCK_LOG_DRIVER,
        insecure_registries=tuple(
            h for h, each in registries.items() if each.get("Secure") is False
        ),
    )


def _containerd_root(host: Probe | None) -> str:
    config = host.read("/etc/containerd/config.toml") if host else ""
    before_any_table = re.split(r"(?m)^\s*\[", config)[0]
    root = re.search(r"""(?m)^\s*root\s*=\s*["'](.+?)["']""", before_any_table)
    return root[1] if root else "/var/lib/containerd"
