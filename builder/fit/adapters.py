"""Reads a launch's LoRA adapters, from this host or else from their stores."""

from contextlib import suppress

from msgspec.structs import replace

from builder.common.errors import HostError, InputError, WorkError
from builder.fit.files import GGUF_BUFFER, SAFETENSORS_BUFFER, ModelFiles, local_files, stored_files
from builder.fit.inputs import FitInputs
from builder.model.adapter import PEFT_CONFIG, PEFT_WEIGHTS, AdapterFacts, gguf_facts, peft_facts
from builder.model.checkpoint import HeaderError, Span, gguf_spans, safetensors_spans
from builder.model.config import Config
from builder.model.gguf_names import served_gguf
from builder.model.projector import gguf_names_in
from builder.plan.launch import Launch, Weights
from builder.recipe.source import ModelSource, parse_source
from builder.servers import find_server
from builder.weights.manifest import state
from builder.weights.selection import main_files


def read_adapters(
    inputs: FitInputs, launch: Launch, *, may_download: bool = True
) -> dict[str, AdapterFacts]:
    """Each adapter that can be read, by name. The check of the weights reports a broken one."""
    wants_gguf, found = find_server(launch.recipe.serve.server).reads_gguf, {}
    for adapter in launch.plans[0].adapters:
        source, facts = parse_source(adapter.weights.source), None
        if state(source, inputs.site.models_dir, is_adapter=True).complete:
            facts = _read(_files_here(adapter.weights), wants_gguf)
        elif source.scheme != "local" and may_download:
            facts = _read_stored(inputs, source, wants_gguf)
        if facts:
            found[adapter.name] = facts
    return found


def _files_here(weights: Weights) -> ModelFiles:
    names = weights.files or (PEFT_CONFIG, *PEFT_WEIGHTS, *gguf_names_in(weights.folder))
    return local_files(weights.folder, [weights.folder / name for name in names])


def _read_stored(inputs: FitInputs, source: ModelSource, wants_gguf: bool) -> AdapterFacts | None:
    known, key = inputs.stored_adapters, (str(source), wants_gguf)
    if key not in known:
        known[key] = None
        with (
            suppress(WorkError, HostError),  # the fetch says what is wrong with the store
            stored_files(source, inputs.site, inputs.environ) as files,
        ):
            known[key] = _read(files.only(main_files(list(files.sizes), source)), wants_gguf)
    return known[key]


def _read(files: ModelFiles, wants_gguf: bool) -> AdapterFacts:
    """The adapter in these files: of two formats, the one that the server reads."""
    gguf = served_gguf(list(files.sizes))
    is_peft = PEFT_CONFIG in files.sizes and not files.sizes.keys().isdisjoint(PEFT_WEIGHTS)
    if gguf and (wants_gguf or not is_peft):
        where = f"{files.where}/{gguf[0]}"
        with files.open(gguf[0], GGUF_BUFFER) as file:
            try:
                return gguf_facts(*gguf_spans(file, files.sizes[gguf[0]]), where)
            except HeaderError as error:
                raise InputError(f"this file {error}", where=where, fix="get it again") from error
    if is_peft:
        facts = peft_facts(files.json(PEFT_CONFIG), _peft_tensors(files))
        return replace(facts, is_pickle=PEFT_WEIGHTS[0] not in files.sizes)
    return AdapterFacts(wants_gguf, "", 0, "", Config({}, files.where))


def _peft_tensors(files: ModelFiles) -> list[Span]:
    if PEFT_WEIGHTS[0] in files.sizes:
        with suppress(HeaderError), files.open(PEFT_WEIGHTS[0], SAFETENSORS_BUFFER) as file:
            return safetensors_spans(file)
    return []
