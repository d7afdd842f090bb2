"""Which of a repository's files a server needs. What is not recognised is kept."""

import re
from collections.abc import Sequence

from builder.weights.names import RECORDS

_SAFETENSORS = re.compile(r"model([-.].*)?\.safetensors")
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
    """Leave out a second copy of the weights, and what training left behind."""
    unwanted = [_OTHER_FORMATS, _TRAINING]
    if any(_SAFETENSORS.fullmatch(path) for path in paths):
        unwanted.append(_PYTORCH)
    elif not any(_PYTORCH.fullmatch(path) for path in paths):
        unwanted = []  # no format that we know is the main one, so none is a duplicate
    return {
        path
        for path in paths
        if not path.startswith(_TOOL_FOLDERS) and not any(p.fullmatch(path) for p in unwanted)
    }
