"""Which of a repository's files a server needs. What is not recognised is kept."""

import re
from collections.abc import Collection, Sequence

from builder.common.errors import InputError
from builder.model.adapter import PEFT_CONFIG
from builder.model.gguf_names import gguf_quantizations, served_gguf
from builder.model.mistral import CONSOLIDATED, WeightFormat, describes_mistral_format
from builder.model.projector import projectors, published_projector
from builder.recipe.source import ModelSource
from builder.weights.names import RECORDS

_SAFETENSORS = re.compile(r"model([-.].*)?\.safetensors")
_SHARD_INDEX = re.compile(r"model\.safetensors\.index(\.\w+)?\.json")
_ADAPTER_PICKLE = re.compile(r"adapter_model\.bin")
_PYTORCH = re.compile(r"pytorch_model([-.].*)?\.bin(\.index(\.\w+)?\.json)?")
_TOOL_FOLDERS = (f"{RECORDS}/", ".git/", ".cache/")
_OTHER_FORMATS = re.compile(
    r"""
    (original|onnx|openvino|coreml|metal|gguf)/.*
    | (tf_model|flax_model|rust_model)[^/]*
    | consolidated[^/]*\.(safetensors|pth|pt)(\.index\.json)?
    | .*\.(onnx|onnx_data|gguf|tflite|mlmodel|nemo)
    """,
    re.VERBOSE,
)
_TRAINING = re.compile(
    r"""
    (runs|wandb|checkpoint-\d+|global_step\d+)/.*
    | (.*/)?events\.out\.tfevents\..*
    | (optimizer|scheduler|scaler)\.(pt|bin) | rng_state(_\d+)?\.pth
    | training_args\.bin | trainer_state\.json | (all|train|eval)_results\.json
    """,
    re.VERBOSE,
)


def needed(paths: Sequence[str]) -> set[str]:
    """The paths without any second copy of the weights, and without what training left behind."""
    unwanted = [_OTHER_FORMATS, _TRAINING]
    if any(_SAFETENSORS.fullmatch(path) for path in paths):
        unwanted.append(_PYTORCH)
    elif PEFT_CONFIG in paths and "config.json" not in paths:
        unwanted = [_TRAINING, *[_ADAPTER_PICKLE] * ("adapter_model.safetensors" in paths)]
    elif not any(_PYTORCH.fullmatch(path) for path in paths):
        unwanted = []  # no format that we know is the main one, so none is a duplicate
    return {
        path
        for path in paths
        if not path.startswith(_TOOL_FOLDERS) and not any(p.fullmatch(path) for p in unwanted)
    }


def main_files(paths: Sequence[str], source: ModelSource) -> set[str]:
    """The source's files, but for a quantisation's projector and a second format."""
    chosen = source.quantization
    return set(gguf_files(paths, chosen, source)) if chosen else needed(paths)


def selected(paths: Sequence[str], source: ModelSource, formats: Collection[str]) -> set[str]:
    """The files to fetch: one projector, and of a model in two formats, those in `formats`."""
    files = main_files(paths, source)
    if model := served_gguf(sorted(files)):
        files -= set(projectors(paths))
        files.update(filter(None, [published_projector(paths, model[0])]))
    elif len(formats_in(paths)) > 1:
        if "mistral" in formats:
            files.update(filter(CONSOLIDATED.fullmatch, paths))
        if "transformers" not in formats:
            files = {path for path in files if not _is_of_transformers(path)}
    return files


def formats_in(paths: Collection[str]) -> set[WeightFormat]:
    """The formats that these files have weights in."""
    found: set[WeightFormat] = set()
    weights = [path for path in paths if not path.endswith(".json")]
    if any(map(_is_of_transformers, weights)):
        found.add("transformers")
    if describes_mistral_format(paths) and any(map(CONSOLIDATED.fullmatch, weights)):
        found.add("mistral")
    return found


def may_lack_format(paths: Collection[str], wanted: WeightFormat) -> bool:
    """Whether the store that these files came from may have their model in the format `wanted`."""
    return describes_mistral_format(paths) and wanted not in formats_in(paths)


def _is_of_transformers(path: str) -> bool:
    return any(each.fullmatch(path) for each in (_SAFETENSORS, _SHARD_INDEX, _PYTORCH))


def gguf_files(paths: Sequence[str], quantization: str, where: object) -> list[str]:
    found = gguf_quantizations(paths)
    for name in (quantization, f"UD-{quantization}"):
        if name in found:
            return found[name]
    fix = f"choose from: {', '.join(found)}" if found else f"leave out :{quantization}"
    raise InputError(f"there is no GGUF file in {quantization}", where=where, fix=fix)
