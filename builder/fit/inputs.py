"""What a workspace lends to the reading and sizing of a model."""

from collections.abc import Mapping

from msgspec import Struct

from builder.model.adapter import AdapterFacts
from builder.model.config import Config
from builder.recipe.loader import RecipeLoader
from builder.recipe.project import Project
from builder.site.settings import Site


class FitInputs(Struct, frozen=True):
    project: Project
    loader: RecipeLoader
    site: Site
    environ: Mapping[str, str]
    stored_configs: dict[str, Config] = {}  # by source, so that a store is asked once
    stored_adapters: dict[tuple[str, bool], AdapterFacts | None] = {}  # and by whether as GGUF
