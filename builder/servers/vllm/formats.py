"""Which of a Mistral model's two formats vLLM reads."""

from builder.model.mistral import WeightFormat
from builder.recipe.schema import Recipe
from builder.servers.versions import server_version
from builder.targets import find_target

_FINDS_MISTRAL_SINCE = (0, 12)  # older releases read that format only when three flags say so
_FLAGS = ("load-format", "config-format")


def weight_formats(recipe: Recipe, given: dict[str, str]) -> tuple[WeightFormat, ...]:
    asked = {given.get(flag, "auto") for flag in _FLAGS} - {"auto"}
    if "mistral" in asked:
        return ("mistral",)
    is_old = (server_version(recipe) or _FINDS_MISTRAL_SINCE) < _FINDS_MISTRAL_SINCE
    if asked or is_old or find_target(recipe.target).compiles_model:
        return ("transformers",)
    if given.get("tokenizer-mode", "auto") not in ("auto", "mistral"):
        return ("transformers", "mistral")
    return ("mistral", "transformers")
