"""Reads the model that stands in a recipe's place, from this host or else from its store."""

import os

from msgspec import Struct

from builder.common.errors import InputError
from builder.common.reporting import Reporter
from builder.fit.inputs import FitInputs
from builder.fit.sources import adapter_advice, read_local, read_stored
from builder.model.adapter import PEFT_CONFIG
from builder.model.config import Config, read_config
from builder.model.mistral import PARAMS
from builder.model.shape import ModelFacts, describe
from builder.recipe.models import model_source
from builder.recipe.project import hub_hint
from builder.recipe.source import ModelSource, parse_source

_FORMS = "name a folder with a config.json, a .gguf file, or a URI such as hf://ORG/NAME"


class DescribedModel(Struct, frozen=True):
    source: ModelSource
    config: Config
    facts: ModelFacts

    @property
    def is_gguf(self) -> bool:
        return self.facts.quantization is not None and self.facts.quantization.method == "gguf"

    @property
    def format(self) -> str:
        return "GGUF" if self.is_gguf else "safetensors"


def read_model(inputs: FitInputs, reference: str, reporter: Reporter) -> DescribedModel:
    source, site = model_source(reference, inputs.project), inputs.site
    named = parse_source(reference, inputs.project.root)
    config = read_local(source, source.folder(site.models_dir))
    if named != source and os.path.basename(named.location) not in ("config.json", PARAMS):
        config = read_config(named.folder(site.models_dir))
    if config is None and source.scheme != "local":
        config = read_stored(inputs, source, reporter)
    if config is None:
        if reference in inputs.project.recipe_names():
            fix = f"use `imgkit check {reference} --hardware PROFILE`, or name its model"
            raise InputError(f"'{reference}' is a recipe, not a model", fix=fix)
        problem, fix = "there is no config.json or .gguf file in it", _FORMS
        if source.is_gguf_file:
            absent = [part for part in source.gguf_files() if not os.path.isfile(part)]
            problem = f"there is no {absent[0].name if absent else 'such file'}"
        elif os.path.isfile(os.path.join(source.location, PEFT_CONFIG)):
            fix = adapter_advice(source)
        elif not os.path.isdir(source.location):
            problem, fix = "there is no such folder", hub_hint(reference) or _FORMS
        raise InputError(problem, where=source, fix=fix)
    facts = describe(config)
    if facts.shape is None and not (facts.family and len(facts.missing) < 4):
        problem = f"this is not a language model's config: it has no {', '.join(facts.missing)}"
        raise InputError(problem, where=config.where, fix=_FORMS)
    return DescribedModel(source, config, facts)
