"""The command line, and what it means to Byzer-LLM."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any, Sequence

BACKENDS = {"transformers": "transformers", "vllm": "ray/vllm", "deepspeed": "ray/deepspeed"}


def parse_options(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="byzer_server",
        description="Serve a model with Byzer-LLM, on the Ray cluster at RAY_ADDRESS.",
        epilog="If IMGKIT_API_KEY is set, every request under /v1 must carry it.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="DIR")
    add("--served-model-name", required=True, metavar="NAME")
    add("--host", default="127.0.0.1")
    add("--port", type=int, default=8000)
    add("--backend", choices=BACKENDS, required=True)
    add("--gpus", type=int, default=0, metavar="N", help="cards to split the model over")
    add("--max-model-len", type=int, default=2048, metavar="N")
    add("--engine", type=_json_object, default={}, metavar="JSON", help="Byzer's backend.* keys")
    options = parser.parse_args(argv)
    if not (options.model / "config.json").is_file():
        parser.error(f"{options.model} is not a Hugging Face model folder: it has no config.json")
    return options


def infer_params(options: argparse.Namespace) -> dict[str, Any]:
    defaults: dict[str, dict[str, Any]] = {
        # Byzer takes its own default, the text "false", for true, and compiles the model.
        "transformers": {"quantization": ""},
        # Byzer asks for Ray workers by a name that vLLM has dropped.
        "vllm": {"distributed_executor_backend": "ray", "max_model_len": options.max_model_len},
    }
    settings = {**defaults.get(options.backend, {}), **options.engine}
    return {f"backend.{name.replace('-', '_')}": value for name, value in settings.items()}


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError(f"{text!r} is not a JSON object")
    return value
