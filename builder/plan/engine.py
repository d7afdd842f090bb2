"""What an engine says of itself."""

from msgspec import Struct

from builder.hardware.probe import Probe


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
    insecure_registries: tuple[str, ...] = ()  # it reaches these with no TLS, or unchecked

    @property
    def reads_cdi(self) -> bool:
        return bool(self.cdi_dirs)

    def has_cdi_kind(self, kind: str, host: Probe | None) -> bool:
        """Whether the engine has devices such as `vendor.com/gpu`. It runs on `host`, if given."""
        return any(device.startswith(f"{kind}=") for device in self.cdi_devices) or any(
            name.endswith((".yaml", ".json")) and kind in host.read(f"{folder}/{name}")
            for folder in self.cdi_dirs
            if host
            for name in host.names(folder)
        )
