"""Where a model's figures come from: its folder, the recipe's `model.shape`, or its store."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import Reporter
from builder.files.reading import MAX_FILE_BYTES, display_path
from builder.fit.inputs import FitInputs
from builder.model.config import Config, StoredTensor, parse_config, read_config
from builder.model.gguf import gguf_config
from builder.model.headers import read_gguf, read_safetensors
from builder.model.tokenizer import with_tokenizer
from builder.plan.launch import Weights
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.site.settings import Site
from builder.weights.catalogue import open_store
from builder.weights.selection import gguf_files, gguf_quantizations, needed, served_gguf
from builder.weights.store import RemoteReader

_NAME = "config.json"
_QUANTIZATION = "hf_quant_config.json"  # ModelOpt's, where config.json has none
_SAFETENSORS_BUFFER = 128 << 10
_GGUF_BUFFER = 4 << 20  # its header holds the vocabulary


class _ModelFiles(Struct, frozen=True):
    """A model's files, here or in a store. `open` takes a name and the size of a buffer."""

    sizes: Mapping[str, int]
    open: Callable[[str, int], IO[bytes]]
    where: str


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
        return _from_gguf(_local(parts[0].parent, parts), [part.name for part in parts])
    if not os.path.isdir(folder):
        return None
    if os.path.isfile(folder / _NAME):
        files = _local(folder, [*folder.glob("*")])
        return _completed(read_config(folder / _NAME), files)
    files = _local(folder, [*folder.glob("*.gguf"), *folder.glob("[!.]*/*.gguf")])
    names = served_gguf(list(files.sizes))
    return _from_gguf(files, names) if names else None


def _local(folder: Path, paths: Sequence[Path]) -> _ModelFiles:
    readable = (path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in readable}
    return _ModelFiles(sizes, lambda name, _: (folder / name).open("rb"), display_path(folder))


def read_stored(inputs: FitInputs, source: ModelSource, reporter: Reporter) -> Config:
    """The config and the weights' headers, from the store. Nothing is saved."""
    known = inputs.stored_configs
    if str(source) not in known:
        with reporter.activity(f"Reading the shape of {source}"):
            known[str(source)] = _download_config(source, inputs.site, inputs.environ)
    return known[str(source)]


def _download_config(source: ModelSource, site: Site, environ: Mapping[str, str]) -> Config:
    with open_store(source, environ, site.mirrors, site.ca_bundle) as store:
        listed = {file.path: file for file in store.listing(None).files}
        files = _ModelFiles(
            {name: file.size for name, file in listed.items()},
            lambda name, buffer: io.BufferedReader(RemoteReader(store, listed[name]), buffer),
            str(source),
        )
        if source.quantization:
            return _from_gguf(files, gguf_files(list(listed), source.quantization, source))
        choices = gguf_quantizations(list(listed))
        has_others = any(name.endswith((".safetensors", ".bin", ".pdparams")) for name in listed)
        if choices and not has_others:
            usual = "Q4_K_M" if "Q4_K_M" in choices else next(iter(choices))
            fix = f"name one, as in {replace(source, quantization=usual)}: {', '.join(choices)}"
            raise WorkError("it holds GGUF files, and none is chosen", where=source, fix=fix)
        if _NAME not in listed:
            raise WorkError(f"it has no {_NAME}", where=source)
        return _completed(_read_json(files, _NAME), files)


def _read(files: _ModelFiles, name: str) -> bytes:
    if files.sizes[name] > MAX_FILE_BYTES:
        raise WorkError(f"its {name} is over {MAX_FILE_BYTES:,} bytes", where=files.where)
    with files.open(name, MAX_FILE_BYTES) as file:
        return file.read(files.sizes[name])


def _read_json(files: _ModelFiles, name: str) -> Config:
    return parse_config(_read(files, name), f"{files.where}/{name}")


def _completed(config: Config, files: _ModelFiles) -> Config:
    if _QUANTIZATION in files.sizes and not config.section("quantization_config").values:
        section = _read_json(files, _QUANTIZATION).values
        config = config.with_values({**config.values, "quantization_config": section})
    config = replace(config, stored=_stored(files), files=tuple(files.sizes))
    with suppress(InputError, WorkError):  # the server reports a damaged tokenizer
        return with_tokenizer(config, lambda name: _read(files, name))
    return config


def _stored(files: _ModelFiles) -> tuple[StoredTensor, ...]:
    """The tensors of all the shards. Empty unless every shard's header can be read."""
    names = needed(list(files.sizes))
    shards = sorted(name for name in names if name.endswith(".safetensors") and "/" not in name)
    counts = {name.rpartition("-of-")[2].partition(".")[0] for name in shards if "-of-" in name}
    if not shards or any(count.isdecimal() and int(count) > len(shards) for count in counts):
        return ()

    def read(name: str, _: object) -> list[StoredTensor]:
        with files.open(name, _SAFETENSORS_BUFFER) as file:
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


def _from_gguf(files: _ModelFiles, names: Sequence[str]) -> Config:
    parts = []
    for name in names:
        with files.open(name, _GGUF_BUFFER) as file:
            parts.append(read_gguf(file, files.sizes[name], f"{files.where}/{name}"))
    tensors = [tensor for _, stored in parts for tensor in stored]
    return gguf_config(parts[0][0], tensors, f"{files.where}/{names[0]}")
