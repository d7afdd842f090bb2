"""Byzer-LLM's two GPU recipes, on the real vLLM, DeepSpeed and Ray, with a CPU for two cards."""

import json
import subprocess

import pytest

from tests.stacks.conda_base import TORCH
from tests.stacks.cuda.rehearsal import own_verify_lines, rehearsing
from tests.stacks.cuda.stand_in import INSIDE, Stack, stand_in
from tests.stacks.dcu.stand_in import install_plugin

pytestmark = [pytest.mark.stack, pytest.mark.long]

VLLM, DEEPSPEED = "byzer-vllm-falcon40b", "byzer-deepspeed-llama30b"
PROMPT, LENGTH = "w20 w31 w42 w53 w64", 8
BYZER = Stack(
    name="byzer-gpu",
    recipes=(VLLM, DEEPSPEED),
    conda=TORCH,
    cuda_builds={
        "torch": "2.5.1",
        "torchaudio": "2.5.1",
        "torchvision": "0.20.1",
        "xformers": "0.0.28.post3",
    },
    cpu_builds=(),
    patched=("byzerllm", "pyjava"),
    hooks={"torch/__init__.py": "torch_cards.py", "deepspeed/__init__.py": "deepspeed_cards.py"},
    env=(
        *("DS_ACCELERATOR=cpu", "TORCHDYNAMO_DISABLE=1", "OMP_NUM_THREADS=1"),
        *("VLLM_NO_USAGE_STATS=1", "VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo"),
    ),
    installs_apt=False,  # compilers, which only CUDA's kernels need
)


@pytest.fixture(scope="module")
def byzer(python_base):
    return stand_in(BYZER, python_base, finish=install_plugin)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory, byzer):
    folder = tmp_path_factory.mktemp("checkpoints")
    script = [byzer.environment / "bin/python3", "-E", INSIDE / "make_checkpoints.py"]
    subprocess.run([*script, folder, PROMPT, str(LENGTH)], check=True)
    answers = json.loads((folder / "answers.json").read_text())
    assert all(len(set(answer.split())) > 2 for answer in answers.values()), answers
    return folder, answers


def answer(server):
    return server.complete(PROMPT, max_tokens=LENGTH).choices[0].text.strip()


@pytest.mark.proves("byzer-vllm-falcon40b", "rehearsed")
def test_falcon_answers_through_vllm(tmp_path, byzer, checkpoints):
    folder, answers = checkpoints
    serve = {"tensor_parallel": 2, "args": {"engine": {"dtype": "float32"}}}
    with rehearsing(tmp_path, VLLM, byzer, folder / "falcon", **serve) as server:
        assert answer(server) == answers["falcon"]
        chunks = server.complete(PROMPT, max_tokens=LENGTH, stream=True)
        assert "".join(chunk.choices[0].text for chunk in chunks).strip() == answers["falcon"]
        assert "ray::RayWorkerWrapper" in server.command_lines()
        server.shell(own_verify_lines(VLLM, "byzer-cpu-smollm2"))


@pytest.mark.proves("byzer-deepspeed-llama30b", "rehearsed")
def test_llama_answers_through_deepspeed(tmp_path, byzer, checkpoints):
    folder, answers = checkpoints
    with rehearsing(tmp_path, DEEPSPEED, byzer, folder / "llama", tensor_parallel=2) as server:
        assert answer(server) == answers["llama"]
        assert "AutoTP" in server.log()
        server.shell(own_verify_lines(DEEPSPEED, "byzer-cpu-smollm2"))
