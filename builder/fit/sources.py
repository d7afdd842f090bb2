"""Where a model's figures come from: its folder, the recipe's `model.shape`, or its store."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from builder.common.errors import InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import Reporter
from builder.fit.files import GGUF_BUFFER, SAFETENSORS_BUFFER, ModelFiles, local_files, stored_files
from builder.fit.inputs import FitInputs
from builder.model.adapter import PEFT_CONFIG
from builder.model.config import Config, StoredTensor, read_config
from builder.model.gguf import gguf_config
from builder.model.gguf_names import gguf_quantizations, served_gguf
from builder.model.headers import read_gguf, read_safetensors
from builder.model.mistral import CONSOLIDATED, PARAMS, mistral_config
from builder.model.projector import gguf_names_in, local_projector, published_projector
from builder.model.tokenizer import with_tokenizer
from builder.plan.launch import Weights
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.site.settings import Site
from builder.weights.selection import formats_in, gguf_files, needed

_NAME = "config.json"
_QUANTIZATION = "hf_quant_config.json"  # ModelOpt's, where config.json has none


def config_at_hand(recipe: Recipe, weights: Weights) -> Config | None:
    """The model's config on this host, or else `model.shape`. A mix would describe neither."""
    if config := read_local(parse_source(weights.source), weights.folder):
        return config
    if recipe.model and recipe.model.shape:
        return Config(recipe.model.shape, str(recipe.where("model.shape")))
    return None


def read_local(source: ModelSource, folder: Path) -> Config | None:
    if source.is_gguf_file:
        parts = source.gguf_files()
        if not all(map(os.path.isfile, parts)):
            return None
        files = local_files(parts[0].parent, [*parts, *parts[0].parent.glob("*mmproj*")])
        return _from_gguf(files, [part.name for part in parts], local_projector(source))
    if not os.path.isdir(folder):
        return None
    files = local_files(folder, [*folder.glob("*")])
    if os.path.isfile(folder / _NAME):
        return _completed(read_config(folder / _NAME), files)
    if _is_only_mistral(files):
        return _completed(mistral_config(read_config(folder / PARAMS)), files)
    files = local_files(folder, [folder / name for name in gguf_names_in(folder)])
    if not (names := served_gguf(list(files.sizes))):
        return None
    is_own = source.scheme == "local"
    return _from_gguf(files, names, local_projector(source) if is_own else _projector(files, names))


def read_stored(inputs: FitInputs, source: ModelSource, reporter: Reporter) -> Config:
    """The config and the weights' headers, from the store. Nothing is saved."""
    known = inputs.stored_configs
    if str(source) not in known:
        with reporter.activity(f"Reading the shape of {source}"):
            known[str(source)] = _download_config(source, inputs.site, inputs.environ)
    return known[str(source)]


def _download_config(source: ModelSource, site: Site, environ: Mapping[str, str]) -> Config:
    with stored_files(source, site, environ) as files:
        listed = list(files.sizes)
        if source.quantization:
            names = gguf_files(listed, source.quantization, source)
            return _from_gguf(files, names, _projector(files, names))
        choices = gguf_quantizations(listed)
        has_others = any(name.endswith((".safetensors", ".bin", ".pdparams")) for name in listed)
        if choices and not has_others:
            usual = "Q4_K_M" if "Q4_K_M" in choices else next(iter(choices))
            fix = f"name one, as in {replace(source, quantization=usual)}: {', '.join(choices)}"
            raise WorkError("it holds GGUF files, and none is chosen", where=source, fix=fix)
        if _is_only_mistral(files) and any(map(CONSOLIDATED.fullmatch, listed)):
            return _completed(mistral_config(files.json(PARAMS)), files)
        if _NAME not in listed:
            fix = adapter_advice(source) if PEFT_CONFIG in listed else ""
            raise WorkError(f"it has no {_NAME}", where=source, fix=fix)
        return _completed(files.json(_NAME), files)


def adapter_advice(source: ModelSource) -> str:
    """What to do with an adapter that was named in a model's place."""
    return f"this is an adapter: name its model, and add --set model.adapters.NAME={source}"


def _is_only_mistral(files: ModelFiles) -> bool:
    has_gguf = any(name.endswith(".gguf") for name in files.sizes) and not formats_in(files.sizes)
    return PARAMS in files.sizes and _NAME not in files.sizes and not has_gguf


def _projector(files: ModelFiles, model: Sequence[str]) -> str | None:
    return published_projector(list(files.sizes), model[0])


def _completed(config: Config, files: ModelFiles) -> Config:
    if _QUANTIZATION in files.sizes and not config.section("quantization_config").values:
        section = files.json(_QUANTIZATION).values
        config = config.with_values({**config.values, "quantization_config": section})
    config = replace(config, stored=_stored(files), files=tuple(files.sizes))
    with suppress(InputError, WorkError):  # the server reports a damaged tokenizer
        return with_tokenizer(config, files.read)
    return config


def _stored(files: ModelFiles) -> tuple[StoredTensor, ...]:
    """The tensors of all the shards. Empty unless every shard's header can be read."""
    names = needed(list(files.sizes))
    shards = sorted(name for name in names if name.endswith(".safetensors") and "/" not in name)
    counts = {name.rpartition("-of-")[2].partition(".")[0] for name in shards if "-of-" in name}
    if not shards or any(count.isdecimal() and int(count) > len(shards) for count in counts):
        return ()

    def read(name: str, _: object) -> list[StoredTensor]:
        with files.open(name, SAFETENSORS_BUFFER) as file:
            return read_safetensors(file)

    try:
        headers = parallel_map(read, shards)
    except WorkError:  # the config alone gives a close figure
        return ()
    # Where weights are already split, each rank's file has a slice under the whole tensor's name.
    ranks = [tuple(re.findall(r"rank[-_]?(\d+)", name)) for name in shards]
    pairs = zip(ranks, headers, strict=True)
    once = {(rank, tensor.name): tensor for rank, header in pairs for tensor in header}
    return tuple(once.values()) if all(headers) else ()


def _from_gguf(files: ModelFiles, names: Sequence[str], projector: str | None) -> Config:
    parts = []
    for name in names:
        with files.open(name, GGUF_BUFFER) as file:
            parts.append(read_gguf(file, files.sizes[name], f"{files.where}/{name}"))
    tensors = [tensor for _, stored in parts for tensor in stored]
    config = gguf_config(parts[0][0], tensors, f"{files.where}/{names[0]}")
    own = (*names, *filter(None, [projector]))
    return replace(config, files=own, projector_bytes=files.sizes.get(projector or "", 0))
