"""Which of a Mistral model's two formats SGLang reads."""

import re

from builder.model.mistral import WeightFormat
from builder.recipe.schema import Recipe

# By these names it loads Mistral's format, even where the other one is there too.
_ONLY_MISTRAL = re.compile(r"mistral-large-3|mistral-small-4|leanstral", re.IGNORECASE)


def weight_formats(recipe: Recipe, given: dict[str, str]) -> tuple[WeightFormat, ...]:
    is_named = recipe.model and _ONLY_MISTRAL.search(recipe.model.path or recipe.model.source)
    if is_named or given.get("load-format") == "mistral":
        return ("mistral",)
    return ("transformers", "mistral")
