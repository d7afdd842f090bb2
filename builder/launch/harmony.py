"""The vocabulary of gpt-oss's Harmony format, which some servers download as they start."""

import re
from contextlib import suppress
from pathlib import Path

from builder.common.errors import InputError
from builder.model.config import Config, read_config
from builder.plan.launch import Weights
from builder.recipe.schema import Model, Recipe
from builder.recipe.source import parse_source
from builder.servers import SERVERS

SOURCE = "tiktoken://o200k_base"
VARIABLE = "TIKTOKEN_ENCODINGS_BASE"  # the folder in which the openai-harmony library looks
_OWN_COPY = (VARIABLE, "TIKTOKEN_RS_CACHE_DIR")
_NAME = re.compile(r"(?!.*distil).*gpt[-_]?oss[-_]?(safeguard-)?\d+b", re.IGNORECASE)


def is_harmony_model(config: Config) -> bool:
    return config.word("model_type") == "gpt_oss"


def may_take_vocabulary(recipe: Recipe) -> bool:
    """Whether the server lacks the vocabulary, and the recipe does not say where it is."""
    env = {**recipe.image.env, **recipe.container.env}
    is_ours = not recipe.container.as_is and env.keys().isdisjoint(_OWN_COPY)
    server = SERVERS.get(recipe.serve.server)  # `prune` reads recipes that could not be planned
    return is_ours and server is not None and server.downloads_vocabulary(recipe)


def needs_vocabulary(recipe: Recipe) -> bool:
    model = recipe.model
    if model is None or not may_take_vocabulary(recipe):
        return False
    return _seems_harmony(model) if model.harmony is None else model.harmony


def environment(vocabulary: Weights | None) -> dict[str, str]:
    return {VARIABLE: vocabulary.path} if vocabulary else {}


def _seems_harmony(model: Model) -> bool:
    """A store's model goes by its name, so that a plan is the same before and after a fetch."""
    source = parse_source(model.source)
    if source.scheme == "local":
        with suppress(InputError):
            return is_harmony_model(read_config(Path(source.location, "config.json")))
    if "model_type" in model.shape:
        return is_harmony_model(Config(model.shape, "model.shape"))
    return _NAME.match(source.location) is not None
