"""Looking at another host through its engine, which is the only access that imgkit has."""

from msgspec.structs import replace

from builder.common.errors import HostError, WorkError
from builder.engine.connection import Engine
from builder.engine.temporary import run_once
from builder.hardware.devices import Hardware
from builder.model.adapter import PEFT_CONFIG
from builder.model.mistral import PARAMS
from builder.plan.launch import LaunchPlan, Weights
from builder.recipe.source import parse_source
from builder.recipe.values import Mount
from builder.targets import find_target
from builder.weights.manifest import MANIFEST

_LIST_DEVICES = """
cd /host/dev || exit
for node in $1 infiniband/*; do
    [ ! -e "$node" ] || stat -c "/dev/%n %g" "$node"
done
"""
_HAS_ANY = 'cd /weights && for f in "$@" $0; do [ -f "$f" ] && exit; done'
_LOCAL_PROOFS = ("config.json", PARAMS, PEFT_CONFIG)


def survey(engine: Engine, image: str, planned: Hardware, host_root: str) -> Hardware:
    """`planned`, with the device nodes and their groups as the engine's host has them."""
    devices = Mount(f"{host_root.rstrip('/')}/dev", "/host/dev", read_only=True)
    target = find_target(planned.profile.target)
    command = ["sh", "-c", _LIST_DEVICES, "sh", " ".join(target.device_globs)]
    code, output = run_once(engine, image, command, mounts=[devices])
    if code:
        raise WorkError(f"cannot list the devices of {engine.url}", details=output.splitlines())
    groups = dict(line.rsplit(" ", 1) for line in output.splitlines() if line.startswith("/dev/"))
    sign = target.driver_node
    if sign and not any(node.startswith(sign) for node in groups):
        raise HostError(
            f"the host of {engine.url} has no {sign}", fix="install the accelerator's driver there"
        )
    return replace(
        planned,
        detected=True,
        device_nodes=tuple(node for node in groups if not node.startswith("/dev/dri/")),
        group_ids=tuple(sorted({int(group) for group in groups.values()} - {0})),
    )


def require_weights(engine: Engine, plan: LaunchPlan) -> None:
    """Refuse a remote host with no complete weights. A fetch's manifest proves them complete."""
    for weights in plan.all_weights:
        _require_folder(engine, plan.image, weights)


def _require_folder(engine: Engine, image: str, weights: Weights) -> None:
    source, folder = weights.source, weights.folder
    is_local = parse_source(source).scheme == "local"
    proofs = (weights.files[:1] or _LOCAL_PROOFS) if is_local else [MANIFEST]
    command = ["sh", "-c", _HAS_ANY, "" if weights.files or not is_local else "*.gguf", *proofs]
    try:
        mount = Mount(str(folder), "/weights", read_only=True)
        code, _ = run_once(engine, image, command, mounts=[mount])
    except WorkError as error:
        if "does not exist" not in error.message:
            raise
        code = 1
    if code:
        raise HostError(
            f"the host of {engine.url} has no complete weights at {folder}",
            fix="copy that folder there"
            + ("" if is_local else f", or run `imgkit fetch {source}` there with this models_dir"),
        )
