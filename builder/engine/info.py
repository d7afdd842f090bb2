"""What an engine says of itself. Importing this does not import the SDK."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from builder.targets.probe import Probe, version_numbers

STOCK_LOG_DRIVER = "json-file"  # its files grow without end
_CDI_DIRS = ("/etc/cdi", "/var/run/cdi")
_PODMAN_WITH_CDI = (5, 4)  # before it, the API dropped these requests too


class EngineInfo(Struct, frozen=True, kw_only=True):
    product: str = "Docker"  # for messages
    version: str = ""
    is_rootless: bool = False
    is_virtual: bool = False  # containers run in a virtual machine, with its own memory and disk
    uses_selinux: bool = False
    memory_mib: int | None = None
    architecture: str = ""  # as in a platform: amd64, arm64
    image_dir: str = ""  # where images take up space
    has_containerd_store: bool = False
    runtimes: tuple[str, ...] = ()
    cdi_dirs: tuple[str, ...] = ()  # empty if it takes no CDI devices
    cdi_devices: tuple[str, ...] = ()  # only recent engines list them
    needs_cdi: bool = False  # it ignores any other request for a GPU
    limits_logs: bool = False  # it sends them elsewhere, such as to the journal, or rotates them

    @property
    def reads_cdi(self) -> bool:
        return bool(self.cdi_dirs)

    def has_cdi_kind(self, kind: str, host: Probe | None) -> bool:
        """Whether it has devices such as `vendor.com/gpu`. `host` is its own, if in sight."""
        return any(device.startswith(f"{kind}=") for device in self.cdi_devices) or any(
            name.endswith((".yaml", ".json")) and kind in host.read(f"{folder}/{name}")
            for folder in self.cdi_dirs
            if host
            for name in host.names(folder)
        )


def parse_info(reply: Mapping[str, Any], host: Probe | None = None) -> EngineInfo:
    """`reply` is the engine's answer to `GET /info`. `host` is its own, if in sight."""
    is_podman = "BuildahVersion" in reply
    version, machine = reply.get("ServerVersion") or "", reply.get("Architecture") or ""
    security = reply.get("SecurityOptions") or ()
    has_containerd_store = "io.containerd.snapshotter" in str(reply.get("DriverStatus"))
    address = (reply.get("Containerd") or {}).get("Address") or ""
    # Docker's `data-root` holds the images of a containerd that Docker started, but of no other.
    has_own_containerd = "/docker/containerd/" in address or "name=rootless" in security
    is_elsewhere = has_containerd_store and not has_own_containerd
    has_podman_cdi = is_podman and version_numbers(version) >= _PODMAN_WITH_CDI
    return EngineInfo(
        product="Podman" if is_podman else "Docker",
        version=version,
        is_rootless="name=rootless" in security,
        is_virtual="Docker Desktop" in (reply.get("OperatingSystem") or ""),
        uses_selinux="name=selinux" in security,
        memory_mib=(reply.get("MemTotal") or 0) >> 20 or None,
        architecture={"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine),
        image_dir=_containerd_root(host) if is_elsewhere else reply.get("DockerRootDir") or "",
        has_containerd_store=has_containerd_store,
        runtimes=tuple(reply.get("Runtimes") or ()),
        cdi_dirs=_CDI_DIRS if has_podman_cdi else tuple(reply.get("CDISpecDirs") or ()),
        cdi_devices=tuple(each["ID"] for each in reply.get("DiscoveredDevices") or ()),
        needs_cdi=is_podman,
        limits_logs=is_podman or reply.get("LoggingDriver") != STOCK_LOG_DRIVER,
    )


def _containerd_root(host: Probe | None) -> str:
    config = host.read("/etc/containerd/config.toml") if host else ""
    before_any_table = re.split(r"(?m)^\s*\[", config)[0]
    root = re.search(r"""(?m)^\s*root\s*=\s*["'](.+?)["']""", before_any_table)
    return root[1] if root else "/var/lib/containerd"
