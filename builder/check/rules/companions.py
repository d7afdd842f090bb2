"""What comes with a model: its adapters, its projector, its vocabulary and its format."""

import re
from collections.abc import Iterator

from builder.launch.harmony import VARIABLE, is_harmony_model, may_take_vocabulary
from builder.launch.weights import weight_formats
from builder.memory.lora import BAD_ADAPTER
from builder.model.adapter import PEFT_CONFIG, AdapterFacts
from builder.model.projector import files_around, local_projector, projectors
from builder.plan.findings import Finding
from builder.plan.scripts import flag_values
from builder.plugin.checks import CheckContext
from builder.recipe.source import parse_source
from builder.servers import find_server
from builder.weights.selection import formats_in

_INCOMPLETE = "weights-incomplete"
# What a copy of a model adds to its name.
_PACKAGING = re.compile(
    r"^meta-|[-_.](unsloth|bnb|awq|gptq|gguf|hf|dynamic|[48]bit|(int|b?fp?|nvfp)\d+|w\da\d+)\b.*"
)


def adapters(ctx: CheckContext) -> Iterator[Finding]:
    for adapter in ctx.plan.adapters:
        name, state = adapter.name, ctx.host.adapters.get(adapter.name)
        is_local = parse_source(adapter.weights.source).scheme == "local"
        if state and not state.complete:
            kind = "model-path-missing" if is_local and state.status == "missing" else _INCOMPLETE
            if is_local or not (ctx.will_fetch or state.status == "missing"):
                message = f"the adapter '{name}', {state.folder}: {state.reason}"
                yield Finding(kind, "error", message, state.fix)
                continue
        if facts := ctx.work.adapters.get(name):
            yield _suitability(ctx, name, facts)
            if facts.is_pickle:
                message = f"the adapter '{name}' is a pickle, and a pickle can run code"
                yield Finding("pickled-weights", "warn", message, "save it as safetensors")
        else:
            message = f"the adapter '{name}' is not here, and could not be read from its source"
            yield Finding(BAD_ADAPTER, "unknown", message, state.fix if state else "")


def _suitability(ctx: CheckContext, name: str, facts: AdapterFacts) -> Finding:
    server, subject = ctx.launch.recipe.serve.server, f"the adapter '{name}'"
    if facts.method != "lora":
        what = f"its type is {facts.method}" if facts.method else "it holds no adapter's weights"
        fix = f"name a source with {PEFT_CONFIG} and its weights, or an adapter's GGUF file"
        return Finding(BAD_ADAPTER, "error", f"{subject} is no LoRA: {what}", fix)
    if facts.is_gguf != find_server(server).reads_gguf:
        format = "GGUF" if facts.is_gguf else "PEFT's format"
        fix = (
            "name its PEFT version" if facts.is_gguf else "convert it with convert_lora_to_gguf.py"
        )
        message = f"{subject} is in {format}, which the '{server}' server does not read"
        return Finding(BAD_ADAPTER, "error", message, fix)
    fix = f"serve it on the model that it was trained on{f', {facts.base}' if facts.base else ''}"
    if mismatch := _mismatch(ctx, facts):
        return Finding(BAD_ADAPTER, "error", f"{subject} is for another model: {mismatch}", fix)
    if _has_other_name(ctx, facts.base):
        return Finding(BAD_ADAPTER, "warn", f"{subject} was trained on {facts.base}", fix)
    return Finding(BAD_ADAPTER, "ok", f"{subject} is a LoRA of rank {facts.rank}")


def _mismatch(ctx: CheckContext, facts: AdapterFacts) -> str:
    shape = ctx.model and ctx.model.shape
    theirs = facts.config.word("general.architecture")
    ours = ctx.config.word("gguf_architecture") if ctx.config else ""
    if theirs and ours and theirs != ours:
        return f"its architecture is {theirs}, and the model's is {ours}"
    if shape and facts.hidden not in (0, shape.hidden):
        return f"its width is {facts.hidden:,}, and the model's is {shape.hidden:,}"
    if shape and facts.layers > len(shape.layers):
        return f"it has {facts.layers} layers, and the model has {len(shape.layers)}"
    return ""


def _has_other_name(ctx: CheckContext, base: str) -> bool:
    """Whether the adapter and the model name different models. A name with no size says nothing."""

    def plain(name: str) -> str:
        last = _PACKAGING.sub("", name.rstrip("/").rpartition("/")[2].lower())
        last = re.sub(r"[-_.](ud-)?i?q\d\w*$", "", last)
        return re.sub(r"[\W_]", "", last) if re.search(r"\d[bm](?![a-z0-9])", last) else ""

    names = [parse_source(ctx.plan.weights.source).name] if ctx.plan.weights else []
    names += [ctx.config.word("_name_or_path")] if ctx.config else []
    known = set(filter(None, map(plain, names)))
    return bool(known and plain(base)) and plain(base) not in known


def projector(ctx: CheckContext) -> Iterator[Finding]:
    source = parse_source(ctx.plan.weights.source) if ctx.plan.weights else None
    is_folder = source and source.scheme == "local" and not source.is_gguf_file
    if not (source and is_folder and find_server(ctx.launch.recipe.serve.server).reads_gguf):
        return
    found = projectors(files_around(source)[1])
    is_decided = any("mmproj" in flag for flag in flag_values(ctx.plan.command))
    if found and not (is_decided or local_projector(source)):
        message = f"{found[0]} is damaged or is another model's, so the server takes no pictures"
        yield Finding(_INCOMPLETE, "warn", message, "put this model's projector in its folder")


def vocabulary(ctx: CheckContext) -> Iterator[Finding]:
    recipe = ctx.launch.recipe
    if not (recipe.model and ctx.plan.weights and ctx.config and is_harmony_model(ctx.config)):
        return
    if ctx.plan.vocabulary:
        yield Finding(_INCOMPLETE, "ok", f"the Harmony vocabulary comes with it, in ${VARIABLE}")
    elif recipe.model.harmony is None and may_take_vocabulary(recipe):
        message = "the server will download this model's Harmony vocabulary, and fail offline"
        yield Finding(_INCOMPLETE, "warn", message, "--set model.harmony=true")
    elif not find_server(recipe.serve.server).downloads_vocabulary(recipe):
        message = f"this server downloads no Harmony vocabulary, and needs no {VARIABLE}"
        yield Finding(_INCOMPLETE, "ok", message)


def weight_format(ctx: CheckContext) -> Iterator[Finding]:
    recipe, files = ctx.launch.recipe, ctx.config.files if ctx.config else ()
    is_known_program = ctx.plan.weights and find_server(recipe.serve.server).api_key_variable
    if not is_known_program or "mistral" in weight_formats(recipe, ctx.launch.options.args):
        return
    # A fetch gets the other format, if the store has it.
    is_local = recipe.model and parse_source(recipe.model.source).scheme == "local"
    if formats_in(files) == {"mistral"} and (is_local or "config.json" not in files):
        yield Finding(
            "arch-not-supported",
            "error",
            "the weights are in Mistral's own format, which this server does not read as it is set",
            "use a newer image or another server, or the model in the format of transformers",
        )


RULES = (adapters, projector, vocabulary, weight_format)
