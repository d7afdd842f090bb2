"""What a model's folder must hold, going by its contents alone."""

import json
import os
import re
from pathlib import Path
from typing import IO

import msgspec

from builder.files import format_size
from builder.model.adapter import PEFT_CONFIG, PEFT_WEIGHTS
from builder.model.checkpoint import LARGEST_HEADER, HeaderError, gguf_spans, safetensors_spans
from builder.model.gguf_names import served_gguf
from builder.model.mistral import CONSOLIDATED, PARAMS, describes_mistral_format
from builder.model.projector import gguf_names_in
from builder.recipe.source import ModelSource, is_cache_link
from builder.weights.names import is_safe
from builder.weights.selection import formats_in
from builder.weights.zeros import is_blank, unfinished_bytes, zero_runs

# In the order that loaders prefer them. Only the first format present has to be whole.
_FORMATS = ("model.safetensors", "pytorch_model.bin", "model_state.pdparams")
_WEIGHT_SUFFIXES = {".safetensors", ".bin", ".pt", ".pth", ".pdparams", ".gguf", ".onnx", ".npz"}
_SHARD = re.compile(r"(.+)-\d{5}-of-(\d{5,6})(\.\w+)")


class _ShardIndex(msgspec.Struct):
    weight_map: dict[str, str]


def model_problem(folder: Path) -> str | None:
    """Why a folder that someone else filled cannot be served, if there is a reason."""
    entries = sorted(folder.iterdir())
    if problem := _link_problem(entries):
        return problem
    if not (folder / "config.json").is_file():
        if names := served_gguf(gguf_names_in(folder)):
            return gguf_problem(ModelSource("local", str(folder / names[0])))
        if problem := _mistral_problem([entry.name for entry in entries]):
            return problem
    if problem := shard_problem(folder):
        return problem
    weights = [entry for entry in entries if entry.suffix in _WEIGHT_SUFFIXES and entry.is_file()]
    if not weights:
        return "there is no weights file beside config.json"
    preferred = [file for file in weights if file.suffix == ".safetensors"] or weights
    return next(filter(None, map(_file_problem, preferred)), None)


def adapter_problem(folder: Path) -> str | None:
    """As `model_problem`, for the folder of a LoRA adapter."""
    if problem := _link_problem(sorted(folder.iterdir())):
        return problem
    has_config = (folder / PEFT_CONFIG).is_file()
    weights = [folder / name for name in PEFT_WEIGHTS if has_config and (folder / name).is_file()]
    weights += (folder / name for name in served_gguf(gguf_names_in(folder)))
    if not weights:
        return f"there is no {PEFT_WEIGHTS[0] if has_config else f'{PEFT_CONFIG} or .gguf file'}"
    return _file_problem(weights[0])


def _link_problem(entries: list[Path]) -> str | None:
    for entry in entries:
        if not entry.is_symlink() or is_cache_link(entry):
            continue
        if os.readlink(entry).startswith(("/", "../")) or not entry.exists():
            return f"{entry.name} is a link that leaves the folder, so a container cannot follow it"
    return None


def _mistral_problem(names: list[str]) -> str | None:
    """Why a folder with no config.json is not a model in Mistral's format either."""
    if PEFT_CONFIG in names:
        return "this is a LoRA adapter, which belongs in 'model.adapters'"
    if PARAMS not in names:
        return "there is no config.json"
    if not any(map(CONSOLIDATED.fullmatch, names)):
        return f"there is no consolidated.safetensors beside {PARAMS}, and no config.json"
    if not describes_mistral_format(names):
        return f"there is no tekken.json or tokenizer.model.v* beside {PARAMS}"
    return None


def gguf_problem(source: ModelSource) -> str | None:
    parts = source.gguf_files()
    absent = _absent([part.name for part in parts], parts[0].parent)
    return absent or next(filter(None, map(_file_problem, parts)), None)


def shard_problem(folder: Path) -> str | None:
    """Which shard is absent, going by the index or else by the shards' own numbering."""
    # An index of transformers' shards may have come along with Mistral's format.
    is_mistral = formats_in(os.listdir(folder)) == {"mistral"}
    for name in ["consolidated.safetensors"] if is_mistral else _FORMATS:
        if (folder / name).is_file():
            return None
        index = folder / f"{name}.index.json"
        if index.is_file():
            shards = _indexed_shards(index)
            return _absent(shards, folder) if shards else f"{index.name} is not a valid index"
    for name in sorted(os.listdir(folder)):
        if (shard := _SHARD.fullmatch(name)) and "-00000-of-" not in name:
            stem, count, suffix = shard.groups()
            if not (folder / f"{stem}-00000-of-{count}{suffix}").exists():
                numbers = range(1, int(count) + 1)
                return _absent([f"{stem}-{n:05}-of-{count}{suffix}" for n in numbers], folder)
    return None


def _indexed_shards(index: Path) -> list[str]:
    with index.open("rb") as file:
        data = file.read(LARGEST_HEADER)
    try:
        text = data.decode(json.detect_encoding(data))
        shards = set(msgspec.json.decode(text, type=_ShardIndex).weight_map.values())
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return []
    return sorted(shard.removeprefix("./") for shard in shards)


def _absent(shards: list[str], folder: Path) -> str | None:
    absent = [shard for shard in shards if not (is_safe(shard) and (folder / shard).is_file())]
    if not absent:
        return None
    others = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
    return f"of {len(shards)} shards, {absent[0]}{others} cannot be found"


def _file_problem(path: Path) -> str | None:
    size = path.stat().st_size
    if not size:
        return f"{path.name} is empty"
    with path.open("rb") as file:
        start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            return f"{path.name} is a Git LFS pointer, not the weights (run `git lfs pull`)"
        if start.lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return f"{path.name} is a web page, not the weights"
        # A .bin that is not PyTorch's may be bare numbers, with no header.
        has_header = path.suffix != ".bin" or path.name.startswith("pytorch_model")
        if has_header and not any(start):
            return f"{path.name} starts with zeros, as a download that never finished does"
        try:
            return _content_problem(path, file, size, start)
        except HeaderError as error:
            return f"{path.name} {error}"


def _content_problem(path: Path, file: IO[bytes], size: int, start: bytes) -> str | None:
    never_finished = "as a download that never finished does"
    is_safetensors = path.suffix == ".safetensors" and start[8:9] == b"{"
    runs = list(zero_runs(file, size))
    file.seek(0)
    if is_safetensors:
        spans = safetensors_spans(file)
        if size < (whole := max((span.end for span in spans), default=0)):
            return f"{path.name} is cut short: {size:,} of {whole:,} bytes"
    elif runs and start.startswith(b"GGUF"):  # its header is long, so it is read only for these
        spans = gguf_spans(file, size)[1]
        if is_blank(runs, spans):  # a stand-in: no download stops just where such a header ends
            return None
    else:
        # PyTorch's archive ends with its index, and Paddle's pickle with a full stop.
        has_ending = start.startswith(b"PK\3\4") or path.suffix == ".pdparams"
        is_unfinished = has_ending and runs and runs[-1].stop == size
        return f"{path.name} ends with zeros, {never_finished}" if is_unfinished else None
    zeros = unfinished_bytes(runs, spans)
    return f"{path.name} holds {format_size(zeros)} of zeros, {never_finished}" if zeros else None
