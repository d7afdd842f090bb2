"""The model types that transformers reads with no code of the model's own."""

import json
from functools import cache
from pathlib import Path


def is_in_transformers(model_type: str) -> bool:
    return model_type in _model_types()


@cache
def _model_types() -> list[str]:
    table = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    return str(table["model_types"]).split()
