"""The weights, and the disk space for them and for the image."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from builder.common.units import GIB, MIB
from builder.files import format_size
from builder.model.sizes import dtype_bytes, weight_bytes
from builder.plan.findings import Finding, Level
from builder.plugin.checks import CheckContext
from builder.recipe.source import parse_source
from builder.weights.disk import free_space, nearest_existing

# An image's size is not known until it is pulled, so these are allowances.
_ACCELERATOR_IMAGE = 30 * GIB
_CPU_IMAGE = 4 * GIB
_NEARLY_FULL = 100 * MIB


def weights(ctx: CheckContext) -> Iterator[Finding]:
    kind, state = "weights-incomplete", ctx.host.weights
    if ctx.plan.weights is None:
        return
    if state is None:
        yield ctx.host.unknown(kind)
    elif state.complete:
        yield Finding(kind, "ok", f"the weights are complete in {state.folder}")
    elif _is_local(ctx):
        kind = "model-path-missing" if state.status == "missing" else kind
        yield Finding(kind, "error", f"{state.folder}: {state.reason}", state.fix)
    elif ctx.will_fetch or state.status == "missing":
        yield Finding(kind, "unknown", f"{state.reason}; `imgkit run` fetches them", state.fix)
    else:
        yield Finding(kind, "error", f"{state.folder}: {state.reason}", state.fix)


def disk_for_weights(ctx: CheckContext) -> Iterator[Finding]:
    kind, state = "disk-full", ctx.host.weights
    if state is None or state.complete or _is_local(ctx):
        return
    need, free = still_to_fetch(ctx), free_space(state.folder)
    if free is None:
        yield Finding(kind, "unknown", f"the disk of {state.folder} could not be measured")
        return
    has = f"{nearest_existing(state.folder)} has {format_size(free)} free"
    if need is None:
        yield Finding(kind, "unknown", f"the size of the weights is not known; {has}")
        return
    message = f"about {format_size(need)} of weights are still to come; {has}"
    if need < free:
        yield Finding(kind, "ok", message)
    else:
        fix = "free some space, or set models_dir in imgkit.yaml to a larger disk"
        yield Finding(kind, "error", message, fix)


def disk_for_image(ctx: CheckContext) -> Iterator[Finding]:
    kind, host = "disk-full", ctx.host
    if host.probe is None:
        yield host.unknown(kind)
        return
    data_root = host.engine.image_dir if host.engine else ""
    places = [host.probe.locate(data_root), Path(data_root)] if data_root else []
    folder = next((place for place in places if os.path.exists(place)), None)
    free = free_space(folder) if folder and not host.is_virtual else None
    if folder is None or free is None:
        yield Finding(kind, "unknown", "the engine's disk could not be measured")
        return
    has = f"the engine's {data_root} has {format_size(free)} free"
    level: Level = "error" if free < _NEARLY_FULL else "ok"
    if not host.has_image and level == "ok":
        allowance = _CPU_IMAGE if ctx.launch.hardware is None else _ACCELERATOR_IMAGE
        has += f"; allow {format_size(allowance)} for the image"
        state = host.weights
        if state and not _is_local(ctx) and _is_same_disk(folder, state.folder):
            coming = 0 if state.complete else still_to_fetch(ctx) or 0
            allowance += coming
            has += f", beside {format_size(coming)} of weights" if coming else ""
        level = "warn" if free < allowance else "ok"
    fix = "remove images that you no longer need, or move the engine's data-root to a larger disk"
    yield Finding(kind, level, has, "" if level == "ok" else fix)


def _is_local(ctx: CheckContext) -> bool:
    planned = ctx.plan.weights
    return planned is not None and parse_source(planned.source).scheme == "local"


def still_to_fetch(ctx: CheckContext) -> int | None:
    model, planned = ctx.model, ctx.plan.weights
    if not (model and model.shape and planned):
        return None
    stored = model.quantization or ctx.work.quantization
    if stored and stored.bits is None and not model.shape.is_exact:
        return None
    whole = weight_bytes(model.shape, dtype_bytes(model.dtype), stored)
    here = 0
    for folder, _, names in os.walk(planned.folder):
        for name in names:
            with suppress(OSError):  # a fetch may be renaming it
                here += os.lstat(os.path.join(folder, name)).st_size
    return max(0, whole - here)


def _is_same_disk(one: Path, other: Path) -> bool:
    return one.stat().st_dev == nearest_existing(other).stat().st_dev


RULES = (weights, disk_for_weights, disk_for_image)
