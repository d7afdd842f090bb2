"""`model.adapters`, as each server is told of it."""

import shlex
import subprocess
import sys

import pytest

from builder.workspace import Workspace
from tests.weights.tiny_adapter import peft_adapter
from tests.weights.tiny_model import write


def recipe(imgkit, parent, adapters, **keys):
    model = {"source": "hf://acme/base", "adapters": adapters}
    target = parent.partition("-")[2]
    return imgkit.recipe({"extends": parent, "target": target, "model": model, **keys})


def line(imgkit, name, *flags):
    printed = imgkit("run", name, "--dry-run", *flags)
    return " ".join(shlex.split(printed.stdout.replace("\\\n", " "))), printed.stderr


@pytest.mark.parametrize(
    ("config", "rank"), [({"r": 4}, 8), ({"r": 48}, 64), ({"rank_pattern": {"v_proj": 100}}, 128)]
)
def test_vllm_gets_a_rank_that_it_takes_and_that_holds_every_adapter(imgkit, config, rank):
    write(imgkit.folder / "a", peft_adapter(**config))
    write(imgkit.folder / "b", peft_adapter(rank=2))
    words, _ = line(imgkit, recipe(imgkit, "vllm-cpu", {"a": "../a", "b": "../b"}))
    assert "--enable-lora --lora-modules a=/adapters/a b=/adapters/b --max-loras 2" in words
    assert f"--max-lora-rank {rank}" in words
    assert f"source={imgkit.folder}/a,target=/adapters/a,readonly" in words

    # From a store, the container finds the same rank.
    name = recipe(imgkit, "vllm-cpu", {"a": "hf://acme/a", "b": "hf://acme/b"})
    workspace = Workspace(imgkit.folder, imgkit.env)
    command = workspace.launch(workspace.recipe(name)).plans[0].command
    at = command.index("/adapters/a /adapters/b")
    wrapper = [sys.executable, *command[at - 2 : at], "a b", "echo"]
    said = subprocess.check_output(wrapper, cwd=imgkit.folder, text=True)
    assert said == f"--max-lora-rank {rank}\n"


def test_the_users_own_limits_win(imgkit):
    name = recipe(imgkit, "vllm-cpu", {"a": "hf://acme/a"}, serve={"args": {"max-loras": 4}})
    words, _ = line(imgkit, name, "--", "--max-lora-rank=256")
    assert (words.count("max-lora-rank"), words.count("--max-loras")) == (1, 1)


def test_many_adapters_wait_in_host_memory(imgkit):
    words, _ = line(imgkit, recipe(imgkit, "vllm-cpu", {f"a{n}": "hf://a/b" for n in range(20)}))
    assert "--max-loras 8 --max-cpu-loras 20" in words


def test_sglang_says_the_name_that_gets_the_adapter(imgkit):
    words, said = line(imgkit, recipe(imgkit, "sglang-cpu", {"sql": "hf://acme/a"}))
    assert "--enable-lora --lora-paths sql=/adapters/sql --max-device-loras 2" in words
    assert "'base:sql'" in said


def test_null_removes_an_adapter(imgkit):
    name = recipe(imgkit, "vllm-cpu", {"a": "hf://acme/a"})
    assert "lora" not in line(imgkit, name, "--set=model.adapters.a=null")[0]


@pytest.mark.parametrize(
    ("parent", "flags", "said"),
    [
        ("fastdeploy-cuda", [], "takes no LoRA adapters"),
        ("vllm-neuron", [], "no LoRA adapters with vLLM on"),
        ("vllm-cpu", ["--set=serve.name=a"], "both served as 'a'"),
        ("vllm-cpu", ["--set=container.as_is=true"], "run as it is written"),
        ("vllm-cpu", ["--set=serve.args.lora-modules=x=/x"], "under 'model.adapters'"),
        ("vllm-cpu", ["--set=model.adapters.a b=hf://a/b"], "a name of letters"),
        ("vllm-cpu", ["--set=model.adapters.a=ftp://a/b"], "is not a model source"),
        ("llamacpp-cpu", ["--set=serve.args.lora=/x.gguf"], "under 'model.adapters'"),
        ("llamacpp-cpu", ["--set=serve.name=a]b"], "cannot serve a model as 'a]b'"),
    ],
)
def test_what_cannot_be_served_is_refused(imgkit, parent, flags, said):
    name = recipe(imgkit, parent, {"a": "hf://acme/a"})
    assert said in imgkit("run", name, "--dry-run", *flags, code=2).stderr


def test_sagemaker_refuses_them(imgkit):
    name = recipe(imgkit, "vllm-cpu", {"a": "hf://acme/a"})
    assert "deploys no adapters" in imgkit("sagemaker", "local", name, code=2).stderr
