"""Would loading the model run code that came with it? Only the user may agree to that."""

import re
from collections.abc import Iterator

from builder.check.rules.flags import how_to_set
from builder.model.transformers import is_in_transformers
from builder.plan.findings import Finding
from builder.plugin.checks import CheckContext
from builder.servers import find_server
from builder.servers.flag_table import read_flag_table
from builder.servers.model_needs import (
    ModelSetting,
    given_flags,
    is_known_release,
    read_server_models,
)

_REPLACES_FILES = "override|config-path|tokenizer"  # in the name of a flag
_PICKLE = r"(?!training_args|optimizer|scheduler|rng_state)[^/]+\.(bin|pt|pth|ckpt|pdparams)"


def own_code(ctx: CheckContext) -> Iterator[Finding]:
    kind, recipe, config = "remote-code", ctx.launch.recipe, ctx.config
    folder, server = find_server(recipe.serve.server).folder, recipe.serve.server
    data, table = read_server_models(folder), read_flag_table(folder)
    if not (config and table and data and data.own_code_flag):
        return
    given, flag = given_flags(recipe, ctx.launch.options.args), data.own_code_flag
    in_tokenizer = bool(config.tokenizer.get("auto_map"))
    if flag in given or "config" in given or not (in_tokenizer or config.values.get("auto_map")):
        return
    model_type = config.word("model_type")
    in_transformers = is_in_transformers(model_type)
    has_own_config = "AutoConfig" in config.section("auto_map").values
    if has_own_config and not (in_transformers or model_type in table.model_types.split()):
        part = "config"
    elif in_tokenizer and not (in_transformers or "tokenizer.json" in config.files):
        part = "tokenizer"
    else:
        part = ""
    setting = how_to_set(recipe, ModelSetting(flag, True, ""))
    fix = f"read the model's .py files, and if you trust them: {setting}"
    if part:
        message = f"the model's {part} is code of its own, which {server} runs only with --{flag}"
        is_sure = is_known_release(recipe) and not re.search(_REPLACES_FILES, " ".join(given))
        yield Finding(kind, "error" if is_sure else "warn", message, fix)
    elif config.tokenizer and not in_tokenizer and is_known_release(recipe) and ctx.work.image:
        yield Finding(kind, "ok", f"{server} runs the model without the model's own code")
    else:
        message = f"the model has code of its own, and may not start without --{flag}"
        yield Finding(kind, "warn", message, fix)


def pickles(ctx: CheckContext) -> Iterator[Finding]:
    files = ctx.config.files if ctx.config else ()
    found = sorted(name for name in files if re.fullmatch(_PICKLE, name))
    if found and not any(re.fullmatch(r"[^/]+\.safetensors", name) for name in files):
        message = f"the only weights are pickles, such as {found[0]}, and a pickle can run code"
        fix = "use a version of the model in safetensors, unless you trust whoever made this one"
        yield Finding("pickled-weights", "warn", message, fix)


RULES = (own_code, pickles)
