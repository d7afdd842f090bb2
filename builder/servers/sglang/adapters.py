"""SGLang's flags for LoRA adapters. It reads their ranks and modules by itself."""

from builder.plugin.server import Arguments, Serving, refuse_flags
from builder.servers.sglang.memory.workload import SLOT_FLAGS, USUAL_SLOTS
from builder.servers.versions import server_version

_RENAMED_IN = (1, 0, 1)  # the oldest release that is known to have the first of SLOT_FLAGS


def adapter_args(serving: Serving) -> Arguments:
    if not serving.adapters:
        return {}
    refuse_flags(serving, {"lora-paths": "list every adapter under 'model.adapters'"})
    flag = SLOT_FLAGS[(server_version(serving.recipe) or ()) < _RENAMED_IN]
    slots = min(len(serving.adapters) + 1, USUAL_SLOTS)  # the model itself takes one
    return {
        "enable-lora": True,
        "lora-paths": tuple(f"{each.name}={each.weights.path}" for each in serving.adapters),
        **({flag: str(slots)} if serving.given.keys().isdisjoint(SLOT_FLAGS) else {}),
    }


def adapter_warnings(serving: Serving) -> tuple[str, ...]:
    return tuple(
        f"ask SGLang for the adapter as '{each.model}': it lists it as '{each.name}', "
        "but answers a request for that name without the adapter"
        for each in serving.adapters[:1]
    )
