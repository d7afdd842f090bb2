"""A model in a recipe's place: telling the two apart, and the name that its launch goes by."""

import os
import re

from builder.recipe.project import Project
from builder.recipe.source import GGUF_SUFFIX, ModelSource, parse_source


def is_model(reference: str, project: Project) -> bool:
    """Whether `reference` names a model and not a recipe. A recipe of the same name wins."""
    if reference.endswith((".yaml", ".yml")) or reference.startswith("git+"):
        return False
    if re.match(r"\s*[A-Za-z][A-Za-z0-9+.-]*:/", reference):
        return True
    path = project.root / os.path.expanduser(reference)
    has_config = any(os.path.isfile(path / name) for name in ("config.json", "params.json"))
    is_folder = os.path.isdir(path) and ("/" in reference or has_config)
    is_file = GGUF_SUFFIX.search(reference) or reference.endswith(".json")
    return bool(is_folder or is_file) and reference not in project.recipe_names()


def model_source(reference: str, project: Project) -> ModelSource:
    """The source that `reference` names. A config.json stands for its folder."""
    source = parse_source(reference, project.root)
    if source.scheme == "local" and source.location.endswith(".json"):
        return ModelSource("local", os.path.dirname(source.location))
    return source


def launch_name(source: ModelSource) -> str:
    return f"{source.name}-{source.quantization}" if source.quantization else source.name
