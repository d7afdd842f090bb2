"""Hygon DCU cards."""

from builder.launch.targets.base import Attachment, Placement, Target
from builder.recipe.values import Mount

_DRIVER = "/opt/hyhal"
# The vendor's images load DTK from an interactive shell's start-up files only.
_WITH_DTK = ("/bin/bash", "-c", 'source /opt/dtk/env.sh && exec "$@"', "dtk")
_ENV_BY_GFX = {
    "gfx926": {
        "HSA_OVERRIDE_GFX_VERSION": "9.2.6",
        "PYTORCH_ROCM_ARCH": "gfx926",
        "ARG_PYTORCH_ROCM_ARCH": "gfx926",
    },
}


def _attach(placement: Placement) -> Attachment:
    hardware = placement.hardware
    optional = ["/dev/mkfd"] if "/dev/mkfd" in hardware.device_nodes else []
    nodes = ["/dev/kfd", *optional, "/dev/dri"]
    return Attachment(
        devices=(*map(placement.device, nodes), *placement.infiniband()),
        mounts=(Mount(placement.on_host(hardware.driver_dir or _DRIVER), _DRIVER, read_only=True),),
        # A group's name may mean another number inside the image.
        groups=tuple(map(str, hardware.group_ids)) if hardware.detected else ("video",),
        env={
            "HIP_VISIBLE_DEVICES": ",".join(map(str, placement.ids)),
            **_ENV_BY_GFX.get(hardware.profile.gfx or "", {}),
        },
        wrapper=_WITH_DTK,
    )


DCU = Target(
    defaults={
        "hardware": {"profile": "k100"},
        "image": {"platform": "linux/amd64"},
        "container": {
            "network": "host",
            "ipc": "host",
            "cap_add": ["SYS_PTRACE"],
            "security_opt": ["seccomp=unconfined"],
            "ulimits": {"stack": "unlimited", "memlock": "unlimited"},
        },
    },
    attach=_attach,
    kubernetes_resource="hygon.com/dcu",
)
