"""LoRA adapters on llama-server, each in a process of its own behind the server's router.

A single process ignores a request's `model`, and applies every --lora to every request, even with
--lora-init-without-apply. Only the router gives each name its own weights.
"""

from pathlib import Path

from builder.common.errors import InputError
from builder.plugin.server import Arguments, Serving, refuse_flags

_RESERVED = dict.fromkeys(
    ("lora", "lora-scaled", "models-preset", "models-dir"),
    "list every adapter under 'model.adapters'",
)


def router(serving: Serving) -> tuple[tuple[str, ...], Arguments]:
    """The words that go before the server's command, and the flags that make it a router."""
    if not serving.adapters:
        return (), {}
    _require_routable(serving)
    count = len(serving.adapters) + 1
    most = serving.given.get("models-max")
    loads_all = not (most and most.isdecimal() and 0 < int(most) < count)
    lines = map(str.strip, Path(__file__).with_name("router.sh").read_text().splitlines())
    script = " ".join(line for line in lines if not line.startswith("#"))
    paths = (f"{each.name}={each.weights.model_path}" for each in serving.adapters)
    wrapper = ("sh", "-c", script, str(loads_all).lower(), str(serving.model_name), *paths, "--")
    return wrapper, {"alias": None, **({} if most else {"models-max": str(count)})}


def _require_routable(serving: Serving) -> None:
    refuse_flags(serving, _RESERVED)
    if len(serving.nodes) > 1:
        raise InputError(
            "llama.cpp's workers serve one process, and each adapter needs its own",
            where=serving.recipe.where("model.adapters"),
            fix="leave out --node, or merge the adapter into the model",
        )
    if serving.aliases:
        raise InputError(
            "with adapters, llama.cpp takes no alias",
            where=serving.recipe.where("model.adapters"),
            fix="set 'serve.name' to that name instead",
        )
    if set(str(serving.model_name)) & set("[]*,"):
        raise InputError(
            f"with adapters, llama.cpp cannot serve a model as '{serving.model_name}'",
            where=serving.recipe.where("serve.name"),
            fix="set 'serve.name' to a name with none of these: [ ] * ,",
        )
