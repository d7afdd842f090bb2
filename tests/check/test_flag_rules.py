"""What `check` says of a written recipe's flags, and of code that comes with a model."""

import json
import shlex

import pytest

from tests.check import models, templates
from tests.check.cases import check, recipe, vllm
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_gguf import LLAMA, gguf

H200 = ("--hardware", "h200")
TOOLS = {"tool-call-parser": "hermes", "enable-auto-tool-choice": True}
OWN_CONFIG = {"auto_map": {"AutoConfig": "configuration_own.OwnConfig"}}
OWN_TOKENIZER = {"auto_map": {"AutoTokenizer": ["tokenization_own.OwnTokenizer", None]}}


def written(name, shape=models.QWEN3_8B, parent="vllm-cuda", **args):
    model = {"source": f"hf://acme/{name}", "shape": shape}
    return {"extends": parent, "target": "cuda", "model": model, "serve": {"args": args}}


def faults(checked, kind):
    return [(f["level"], f["message"], f["fix"]) for f in checked.of(kind) if f["level"] != "ok"]


def test_a_written_recipe_stays_as_it_is_and_the_fixes_complete_it(imgkit):
    name = imgkit.recipe(written("Qwen3-8B"))
    assert "parser" not in imgkit("run", name, "--dry-run", *H200).stdout
    fixes = [fix for _, _, fix in faults(check(imgkit, name, *H200), "missing-argument")]
    assert fixes == [
        "--set serve.args.tool-call-parser=hermes",
        "--set serve.args.reasoning-parser=qwen3",
        "--set serve.args.enable-auto-tool-choice=true",
    ]
    assert check(imgkit, name, *H200, *shlex.split(" ".join(fixes))).faults == {}


def test_a_flag_that_is_turned_off_is_not_asked_for(imgkit):
    keys = written("Qwen3-8B", **{"tool-call-parser": False, "reasoning_parser": False})
    assert check(imgkit, keys, *H200).faults == {}


def test_a_flag_that_the_start_needs_is_an_error(imgkit):
    keys = written("m", models.MINIMAX_M3)
    found = faults(check(imgkit, keys, "--hardware", "h200:8"), "missing-argument")
    assert [fix for level, _, fix in found if level == "error"] == [
        "--set serve.args.block-size=128"
    ]


@pytest.mark.parametrize(
    ("keys", "levels"),
    [
        ({}, ["error"]),
        ({"serve": {"args": {"embedding": True}}}, []),
        ({"container": {"env": {"LLAMA_ARG_EMBEDDINGS": "1"}}}, []),
    ],
)
def test_an_embedding_model_needs_its_flag(imgkit, keys, levels):
    (imgkit.folder / "m.gguf").write_bytes(gguf(LLAMA | {"llama.pooling_type": 3}))
    keys = {"extends": "llamacpp-cuda", "target": "cuda", "model": {"source": "../m.gguf"}, **keys}
    found = faults(check(imgkit, keys, *H200), "missing-argument")
    assert [level for level, _, _ in found] == levels


def test_a_script_is_read_and_its_fix_names_the_command(imgkit):
    line = "docker run --gpus all vllm/vllm-openai:v0.35.0"
    script = "date && vllm serve Qwen/Qwen3-8B --tool-call-parser hermes --enable-auto-tool-choice"
    imgkit.write("run.sh", line.replace("run", "run --entrypoint bash") + f" -c '{script}'")
    imgkit("import", "run.sh", "--name", "pasted")
    shape = ("--set", f"model.shape={json.dumps(models.QWEN3_8B)}")
    ((_, _, fix),) = faults(check(imgkit, "pasted", *H200, *shape), "missing-argument")
    assert fix == "add --reasoning-parser qwen3 to the server's line in 'serve.command'"


@pytest.mark.parametrize(
    ("parent", "args", "level", "fix"),
    [
        ("vllm-cuda", TOOLS | {"tool-call-parser": "hermez"}, "error", "did you mean 'hermes'?"),
        ("vllm-cuda", {"reasoning_parser": "deepseek-r1"}, "error", "did you mean 'deepseek_r1'?"),
        ("vllm-cuda", {"reasoning-parser": "ergo"}, "error", "use a newer image: 0.36.0 has it"),
        ("vllm-cuda", {"runner": "pool"}, "warn", "did you mean 'pooling'?"),
        ("vllm-cuda", {"enable-auto-tool-choice": True}, "error", "add the model's --tool-call"),
        ("sglang-cuda", {"tool-call-parser": "qwen25"}, "error", "choose another: it was removed"),
        ("sglang-cuda", {"schedule-policy": "fifs"}, "warn", "did you mean 'fcfs'?"),
    ],
)
def test_a_value_must_be_one_that_the_release_allows(imgkit, parent, args, level, fix):
    (found,) = faults(check(imgkit, written("m", parent=parent, **args), *H200), "bad-argument")
    assert (found[0], found[2][: len(fix)]) == (level, fix)


def test_a_plugin_or_a_vendor_may_add_a_parser(imgkit):
    own = TOOLS | {"tool-call-parser": "own"}
    keys = written("m", **own, **{"tool-parser-plugin": "/own.py"})
    assert check(imgkit, keys, *H200).faults == {}
    keys = recipe(models.QWEN3_8B, args=own, image={"base": "example.test/vllm:0.35.0"})
    assert check(imgkit, keys, *H200).faults == {"bad-argument": "warn"}


def test_a_tool_parser_for_other_models_is_named(imgkit):
    ((_, _, fix),) = faults(check(imgkit, written("Qwen3-Coder", **TOOLS), *H200), "bad-argument")
    assert fix == "--set serve.args.tool-call-parser=qwen3_coder"


@pytest.mark.parametrize(
    ("config", "tokenizer", "level"),
    [
        (OWN_CONFIG | {"model_type": "own"}, {}, "error"),
        ({"model_type": "kimi_k2"}, OWN_TOKENIZER, "error"),
        (OWN_CONFIG | {"model_type": "kimi_k25"}, OWN_TOKENIZER, "warn"),
        (OWN_CONFIG | {"model_type": "kimi_k25"}, None, "warn"),
        (OWN_CONFIG | {"model_type": "phi3"}, {}, "ok"),
    ],
)
def test_a_models_own_code_is_reported_and_never_allowed(imgkit, config, tokenizer, level):
    template = None if tokenizer is None else templates.PLAIN
    name = templates.write_model(imgkit, "m", models.LLAMA_8B | config, template, **tokenizer or {})
    finding = check(imgkit, name, *H200).one("remote-code")
    assert finding["level"] == level
    assert finding["fix"].endswith("serve.args.trust-remote-code=true") == (level != "ok")
    planned = imgkit("run", name, "--dry-run", *H200)
    assert "trust-remote-code" not in planned.stdout
    assert "no trust-remote-code: only you can allow" in planned.stderr
    assert check(imgkit, name, *H200, "--", "--trust-remote-code").of("remote-code") == []


def test_own_code_and_pickles_are_seen_before_the_download(imgkit):
    config = json.dumps(models.LLAMA_8B | OWN_CONFIG | {"model_type": "own"}).encode()
    with FakeHub({"config.json": config, "pytorch_model.bin": b"weights"}) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": imgkit.folder, "no_proxy": "127.0.0.1"}
        checked = check(imgkit, "hf://acme/tiny", *H200)
    assert checked.faults == {"remote-code": "error", "pickled-weights": "warn"}
    assert not (imgkit.folder / "models").exists()


@pytest.mark.parametrize(
    "files", [["model.safetensors", "pytorch_model.bin"], ["training_args.bin"]]
)
def test_a_pickle_that_is_not_loaded_is_no_fault(imgkit, files):
    name = templates.write_model(imgkit, "m", models.LLAMA_8B)
    for file in files:
        imgkit.write(f"m/{file}", "")
    assert check(imgkit, name, *H200, "--base", vllm("0.35.0")["base"]).of("pickled-weights") == []
