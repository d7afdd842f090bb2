"""Passing llama-server the projector of a model that takes pictures."""

from builder.model.projector import local_projector
from builder.plugin.server import Arguments, Serving
from builder.recipe.source import parse_source

_OWN_FLAGS = ("mmproj", "mm", "mmproj-url", "mmu", "no-mmproj", "no-mmproj-auto")
_OWN_VARIABLES = ("LLAMA_ARG_MMPROJ", "LLAMA_ARG_MMPROJ_URL", "LLAMA_ARG_MMPROJ_AUTO")
# Whether a store's model has a projector is known only once it is fetched. A fetch takes just one.
_WITH_PROJECTOR = (
    "sh",
    "-c",
    'for f in "$0"/*mmproj*.gguf "$0"/*/*mmproj*.gguf; do '
    '[ -f "$f" ] && exec "$@" --mmproj "$f"; done; exec "$@"',
)


def projector(serving: Serving) -> tuple[tuple[str, ...], Arguments]:
    """The words that go before the server's command, or else the flag."""
    recipe, path = serving.recipe, serving.model_path or ""
    env = {**recipe.image.env, **recipe.container.env}
    names = {*serving.given, *(name for name in env if env[name] not in ("1", "true", None))}
    if recipe.model is None or not names.isdisjoint((*_OWN_FLAGS, *_OWN_VARIABLES)):
        return (), {}
    source = parse_source(recipe.model.source)
    if source.scheme != "local":
        return (*_WITH_PROJECTOR, path), {}
    name, folder = local_projector(source), path.rpartition("/")[0] if source.is_gguf_file else path
    return (), {"mmproj": f"{folder}/{name}"} if name else {}
