"""Where a container reads its model and all that comes with it, and the mounts for them."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.launch import harmony
from builder.model.mistral import WeightFormat
from builder.model.projector import local_projector
from builder.plan.launch import Adapter, Weights
from builder.plan.scripts import flag_values
from builder.plugin.server import flags
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, cache_mounts, parse_source
from builder.recipe.values import Mount
from builder.servers import SERVERS, find_server
from builder.site.settings import Site


def planned_weights(recipe: Recipe, site: Site) -> Weights | None:
    if recipe.model is None:
        return None
    name = re.sub(r"[^\w.-]", "_", parse_source(recipe.model.source).name)
    weights = _weights(recipe.model.source, recipe.model.path or f"/models/{name}", site)
    if weights.files and (projector := local_projector(parse_source(weights.source))):
        return replace(weights, files=(*weights.files, projector))
    return weights


def planned_vocabulary(recipe: Recipe, site: Site) -> Weights | None:
    return _weights(harmony.SOURCE, "/tiktoken", site) if harmony.needs_vocabulary(recipe) else None


def all_sources(recipe: Recipe) -> list[ModelSource]:
    """The sources of the recipe's model and of all that comes with it, the model's first."""
    vocabulary = [harmony.SOURCE] if harmony.needs_vocabulary(recipe) else []
    return [*map(parse_source, (*recipe.model.sources, *vocabulary))] if recipe.model else []


def weight_formats(recipe: Recipe, extra_args: Sequence[str] = ()) -> tuple[WeightFormat, ...]:
    """The formats that the recipe's server reads, the one that it prefers first."""
    server = SERVERS.get(recipe.serve.server)  # a host that only fetches may lack its plugin
    given = flag_values((*recipe.serve.command, *flags(recipe.serve.args), *extra_args))
    return server.weight_formats(recipe, given) if server else ("transformers",)


def planned_adapters(recipe: Recipe, site: Site, model_name: str | None) -> tuple[Adapter, ...]:
    if not (recipe.model and recipe.model.adapters):
        return ()
    server, where = recipe.serve.server, recipe.where("model.adapters")
    served_as = find_server(server).adapter_model
    if recipe.container.as_is:
        raise InputError(
            "imgkit adds no adapters to a container that is run as it is written",
            where=where,
            fix="mount them with 'container.mounts', and name them in the command",
        )
    if served_as is None:
        able = ", ".join(name for name, each in SERVERS.items() if each.adapter_model)
        raise InputError(
            f"the '{server}' server takes no LoRA adapters",
            where=where,
            fix=f"merge the adapter into the model, or use one of these servers: {able}",
        )
    if model_name in recipe.model.adapters:
        raise InputError(
            f"an adapter and the model are both served as '{model_name}'",
            where=where,
            fix="rename the adapter, or set 'serve.name'",
        )
    return tuple(
        Adapter(
            name,
            served_as.format(model=model_name, adapter=name),
            _weights(source, f"/adapters/{name}", site),
        )
        for name, source in recipe.model.adapters.items()
    )


def _weights(text: str, path: str, site: Site) -> Weights:
    source = parse_source(text)
    if source.is_gguf_file:
        parts = source.gguf_files()
        return Weights(text, parts[0].parent, path, tuple(part.name for part in parts))
    return Weights(text, source.folder(site.models_dir), path)


def weights_mounts(*all_weights: Weights | None) -> list[Mount]:
    """Mounts for weights, and for the blobs that a snapshot in the Hub's cache links to."""
    places: dict[str, Path] = {}
    for weights in filter(None, all_weights):
        folder, path = weights.folder, weights.path
        files = {f"{path}/{name}": folder / name for name in weights.files}
        places |= files or {path: folder} | cache_mounts(folder, path)
    return [Mount(str(source), target, read_only=True) for target, source in places.items()]
