"""The parsers, flags and variables that `run MODEL` chooses."""

import json
import shlex
from itertools import pairwise

import pytest

from builder.model.formats import _formats
from builder.plan.scripts import flag_values
from builder.servers import find_server
from builder.servers.flag_table import read_flag_table
from builder.servers.model_needs import read_server_models
from tests.check import models, templates
from tests.check.cases import check
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_gguf import LLAMA, MIB, TENSORS, gguf

QWEN3 = models.QWEN3_8B
QWEN35 = models.QWEN35_4B | {"architectures": ["Qwen3_5ForConditionalGeneration"]}
TOOLS, REASONING, AUTO = "tool-call-parser", "reasoning-parser", "enable-auto-tool-choice"


def planned(imgkit, name, *options, hardware="h200"):
    """The server's flags, the container's variables, and the reasons."""
    result = imgkit("run", name, "--dry-run", "--hardware", hardware, *options)
    words = shlex.split(result.stdout.replace("\\\n", " "))
    env = dict(value.partition("=")[::2] for flag, value in pairwise(words) if flag == "-e")
    return flag_values(words), env, result.stderr


def parsers(imgkit, name, *options):
    flags, _, _ = planned(imgkit, name, *options)
    return flags.get(TOOLS), flags.get(REASONING)


@pytest.mark.parametrize(
    ("name", "vllm", "sglang"),
    [
        ("Qwen3-8B", ("hermes", "qwen3"), ("qwen", "qwen3")),
        ("qwen3_8b-awq", ("hermes", "qwen3"), ("qwen", "qwen3")),
        ("Qwen3-4B-Instruct-2507", ("hermes", None), ("qwen", None)),
        ("Qwen3-4B-Thinking-2507", ("hermes", "deepseek_r1"), ("qwen", "deepseek-r1")),
        ("Qwen3-Coder-30B-A3B-Instruct", ("qwen3_coder", None), ("qwen3_coder", None)),
        ("Qwen2___5-7B-Instruct", ("hermes", None), ("qwen", None)),
        ("Qwen3-8B-Base", (None, None), (None, None)),
        ("DeepSeek-R1-0528-Qwen3-8B", (None, "deepseek_r1"), (None, "deepseek-r1")),
        ("Meta-Llama-3.1-8B-Instruct-FP8", ("llama3_json", None), ("llama3", None)),
        ("Hermes-3-Llama-3.1-8B", ("hermes", None), ("qwen", None)),
        ("gpt-oss-20b", ("openai", None), ("gpt-oss", "gpt-oss")),
        ("GLM-4.6", ("glm45", "glm45"), ("glm", "glm45")),
        ("GLM-5.3", ("glm47", "glm47"), ("glm47", "glm45")),
        ("Kimi-K2-Instruct-0905", ("kimi_k2", None), ("kimi_k2", None)),
    ],
)
def test_a_models_name_gives_its_parsers(imgkit, name, vllm, sglang):
    templates.write_model(imgkit, name, QWEN3)
    assert parsers(imgkit, name) == vllm
    assert parsers(imgkit, name, "--server", "sglang") == sglang


@pytest.mark.parametrize(
    ("config", "template", "expected"),
    [
        (QWEN3, templates.THINKS_IF_ON, ("hermes", "qwen3")),
        (QWEN3, templates.ALWAYS_THINKS, ("hermes", "deepseek_r1")),
        (QWEN3, templates.JSON_CALLS, ("hermes", None)),
        (QWEN3, templates.XML_CALLS, ("qwen3_coder", None)),
        (QWEN3, templates.PLAIN, (None, None)),
        # The parser would not find its tokens in Llama's vocabulary, and would stop the start.
        (models.LLAMA_8B, templates.THINKS_IF_ON, ("hermes", None)),
        (QWEN35, None, ("qwen3_coder", "qwen3")),
        (QWEN35, templates.PLAIN, (None, None)),
        (QWEN35, "", (None, None)),
    ],
)
def test_a_fine_tune_is_known_by_its_files(imgkit, config, template, expected):
    assert parsers(imgkit, templates.write_model(imgkit, "tuned", config, template)) == expected


def test_a_template_that_contradicts_the_name_wins(imgkit):
    # The reasoning parser would take every answer of this model for a thought.
    templates.write_model(imgkit, "Qwen3-8B-sft", QWEN3, templates.JSON_CALLS)
    assert parsers(imgkit, "Qwen3-8B-sft") == ("hermes", None)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("chat_template.jinja", "\ufeff" + templates.JSON_CALLS.replace("\n", "\r\n")),
        ("chat_template.json", json.dumps({"chat_template": templates.JSON_CALLS})),
        (
            "tokenizer_config.json",
            json.dumps({"chat_template": [{"name": "tool_use", "template": templates.JSON_CALLS}]}),
        ),
    ],
)
def test_the_template_is_read_wherever_a_store_keeps_it(imgkit, file, text):
    with FakeHub({"config.json": json.dumps(QWEN3).encode(), file: text.encode()}) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": imgkit.folder, "no_proxy": "127.0.0.1"}
        assert parsers(imgkit, "hf://acme/tiny") == ("hermes", None)


def test_a_damaged_tokenizer_leaves_the_choice_to_the_name(imgkit):
    templates.write_model(imgkit, "Qwen3-8B", QWEN3)
    imgkit.write("Qwen3-8B/tokenizer_config.json", '{"chat_template": ')
    assert parsers(imgkit, "Qwen3-8B") == ("hermes", "qwen3")


def test_each_choice_and_each_doubt_is_printed(imgkit):
    flags, _, said = planned(
        imgkit, templates.write_model(imgkit, "a", QWEN3, templates.JSON_CALLS)
    )
    assert AUTO in flags
    assert "tool-call-parser hermes: the model's chat template shows tool calls" in said
    assert REASONING not in said
    flags, _, said = planned(imgkit, templates.write_model(imgkit, "b", QWEN3))
    assert AUTO not in flags
    assert "no tool-call-parser: imgkit cannot tell how this model writes its tool calls" in said


@pytest.mark.parametrize(
    ("name", "release", "expected"),
    [
        ("Qwen3-8B", "0.7.2", (TOOLS, AUTO)),
        ("Qwen3-8B", "0.8.5", (TOOLS, AUTO)),
        ("QwQ-32B", "0.8.5", (TOOLS, AUTO, REASONING, "enable-reasoning")),
        ("QwQ-32B", "0.9.2", (TOOLS, AUTO, REASONING)),
        ("Qwen3-Coder-8B", "0.10.0", ()),  # of its listed neighbours, only the later has the parser
        ("Qwen3-8B", "0.5.0", ()),
    ],
)
def test_only_what_the_release_has_is_added(imgkit, name, release, expected):
    templates.write_model(imgkit, name, QWEN3)
    flags, _, said = planned(imgkit, name, "--base", f"vllm/vllm-openai:v{release}")
    assert flags.keys() & {TOOLS, AUTO, REASONING, "enable-reasoning"} == set(expected)
    assert (f"no parser of vllm {release}" in said) == (REASONING not in expected)


@pytest.mark.parametrize(
    ("options", "parser", "has_switch"),
    [
        (("--set", f"serve.args.{TOOLS}=false"), None, False),
        (("--set", f"serve.args.{TOOLS}=pythonic"), "pythonic", True),
        (("--", "--tool_call_parser=pythonic"), "pythonic", True),
    ],
)
def test_the_users_own_value_wins(imgkit, options, parser, has_switch):
    flags, _, said = planned(imgkit, templates.write_model(imgkit, "Qwen3-8B", QWEN3), *options)
    assert (flags.get(TOOLS), AUTO in flags, flags[REASONING]) == (parser, has_switch, "qwen3")
    assert "hermes" not in said


def test_a_flag_that_the_start_needs_is_added(imgkit):
    name = templates.write_model(imgkit, "m", models.MINIMAX_M3)
    assert planned(imgkit, name)[0]["block-size"] == "128"


@pytest.mark.parametrize(
    ("name", "hardware", "aiter"),
    [
        ("m", "mi300x", "1"),
        ("m", "mi250", None),
        ("m", "h200", None),
        ("MiMo-V2-Flash", "mi300x", "0"),
    ],
)
def test_aiter_is_on_where_it_runs(imgkit, name, hardware, aiter):
    _, env, _ = planned(imgkit, templates.write_model(imgkit, name, QWEN3), hardware=hardware)
    assert env.get("VLLM_ROCM_USE_AITER") == aiter


def test_a_saved_recipe_holds_the_choices(imgkit):
    name = templates.write_model(imgkit, "Qwen3-8B", QWEN3)
    imgkit("new", "saved", "--from", name, "--hardware", "mi300x")
    flags, env, _ = planned(imgkit, "saved", hardware="mi300x")
    assert (flags[TOOLS], flags[REASONING], env["VLLM_ROCM_USE_AITER"]) == ("hermes", "qwen3", "1")
    assert check(imgkit, "saved", "--hardware", "mi300x").faults == {}


def test_a_decoder_from_sentence_transformers_embeds(imgkit):
    name = templates.write_model(imgkit, "m", QWEN3, templates.THINKS_IF_ON)
    imgkit.write("m/modules.json", "[]")
    flags, _, _ = planned(imgkit, name, "--server", "sglang")
    assert flags.keys() & {"is-embedding", TOOLS, REASONING} == {"is-embedding"}


@pytest.mark.parametrize(
    ("context", "head", "expected"),
    [
        (512, {}, {"embeddings": ""}),
        (2048, {}, {"embeddings": "", "ubatch-size": "2048"}),
        (512, {"cls.output.weight": MIB}, {"reranking": ""}),
    ],
)
def test_llamacpp_gets_an_encoders_flags(imgkit, context, head, expected):
    bert = {key.replace("llama.", "bert."): value for key, value in LLAMA.items()}
    bert |= {"general.architecture": "bert", "bert.context_length": context}
    (imgkit.folder / "m.gguf").write_bytes(gguf(bert, TENSORS | head))
    flags, _, _ = planned(imgkit, "m.gguf")
    assert {
        k: flags[k] for k in ("embeddings", "reranking", "ubatch-size") if k in flags
    } == expected


@pytest.mark.parametrize(("build", "is_needed"), [(6000, True), (11146, False)])
def test_an_old_llamacpp_is_told_to_use_the_template(imgkit, build, is_needed):
    (imgkit.folder / "m.gguf").write_bytes(gguf())
    base = f"ghcr.io/ggml-org/llama.cpp:server-cuda-b{build}"
    assert ("jinja" in planned(imgkit, "m.gguf", "--base", base)[0]) == is_needed


@pytest.mark.parametrize(
    ("hardware", "options", "is_measured"),
    [
        ("l4", (), True),
        ("l4", ("--set", "serve.context=4096"), False),
        ("l4", ("--base", "vllm/vllm-openai:v0.19.1"), False),
        ("l4", ("--base", "example.test/own:1"), False),
        ("h200", (), False),
        ("h200", ("--set", "serve.args.max-model-len=auto"), True),
        ("inf2.8xlarge", (), False),
    ],
)
def test_the_server_measures_a_context_that_memory_limits(imgkit, hardware, options, is_measured):
    name = templates.write_model(imgkit, "m", models.LLAMA_8B)
    flags, _, said = planned(imgkit, name, *options, hardware=hardware)
    assert (flags["max-model-len"] == "auto") == is_measured
    assert ("as the server will measure it" in said) == is_measured


@pytest.mark.parametrize("server", ["vllm", "sglang"])
@pytest.mark.parametrize("feature", ["tools", "reasoning"])
def test_the_data_names_only_real_formats_and_parsers(server, feature):
    folder = find_server(server).folder
    table, listed = read_flag_table(folder), read_server_models(folder).parsers[feature]
    assert listed.names.keys() <= {rule.format for rule in getattr(_formats(), feature)}
    chosen = {f"{listed.flag}={name}" for names in listed.names.values() for name in names}
    assert chosen - table.known(table.releases) == set()
