"""vLLM's flags for LoRA adapters. It must be told their largest rank, and takes only some."""

from collections.abc import Sequence
from contextlib import suppress

from builder.common.errors import InputError
from builder.memory.lora import RANK_FLAG
from builder.model.adapter import PEFT_CONFIG, peft_rank
from builder.model.config import read_config
from builder.plan.launch import Adapter
from builder.plugin.server import Arguments, Serving, refuse_flags
from builder.recipe.source import parse_source
from builder.servers.vllm.memory.lora import RANKS, slot_rank

_MOST_SLOTS = 8  # adapters on the device at once; the others wait in host memory
# An adapter from a store may not be here yet, so its rank is read as the container starts.
_WITH_RANK = (
    "import json, os, sys; "
    f'configs = [json.load(open(each + "/{PEFT_CONFIG}")) for each in sys.argv[1].split()]; '
    'rank = max(r for c in configs for r in (c["r"], *(c.get("rank_pattern") or {}).values())); '
    f"rank = next((r for r in {RANKS} if r >= rank), rank); "
    f'os.execvp(sys.argv[2], [*sys.argv[2:], "--{RANK_FLAG}", str(rank)])'
)


def adapter_flags(serving: Serving) -> tuple[tuple[str, ...], Arguments]:
    """The words that go before the server's command, and the flags that the user has not given."""
    adapters, given = serving.adapters, serving.given
    if not adapters:
        return (), {}
    if serving.target.compiles_model:
        raise InputError(
            f"imgkit serves no LoRA adapters with vLLM on {serving.target.title}",
            where=serving.recipe.where("model.adapters"),
            fix="merge the adapter into the model",
        )
    refuse_flags(serving, {"lora-modules": "list every adapter under 'model.adapters'"})
    rank, count = _local_rank(adapters), len(adapters)
    is_sized = "max-loras" in given or "max-cpu-loras" in given
    args: Arguments = {
        "enable-lora": True,
        "lora-modules": tuple(f"{each.name}={each.weights.path}" for each in adapters),
        "max-loras": not is_sized and str(min(count, _MOST_SLOTS)),
        "max-cpu-loras": not is_sized and count > _MOST_SLOTS and str(count),
        RANK_FLAG: str(slot_rank(rank)) if rank else None,
    }
    paths = " ".join(each.weights.path for each in adapters)
    is_known = rank or RANK_FLAG in given
    wrapper = () if is_known else (serving.recipe.image.python, "-c", _WITH_RANK, paths)
    return wrapper, {name: value for name, value in args.items() if name not in given}


def _local_rank(adapters: Sequence[Adapter]) -> int | None:
    """The largest rank, if all are the user's own folders. `check` reports a damaged one."""
    if all(parse_source(each.weights.source).scheme == "local" for each in adapters):
        with suppress(InputError):
            return max(peft_rank(read_config(a.weights.folder / PEFT_CONFIG)) for a in adapters)
    return None
