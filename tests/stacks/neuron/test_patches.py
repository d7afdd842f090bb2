"""vLLM 0.6.1.post2 without the patches. test_recipes.py shows the same launches with them."""

import pytest

from tests.stacks.neuron.rehearsal import PROMPTS, answer, ask
from tests.support.images import docker

pytestmark = pytest.mark.stack


@pytest.fixture
def folder(rehearsal):
    rehearsal.use_instance("inf2.8xlarge")
    return rehearsal.checkpoint("qwen2")[0]


@pytest.fixture(scope="module")
def unpatched(rehearsal):
    """The flags that take both patches out of the recipe. The layers before them are shared."""
    flags = [f"--set=image.steps.vllm-neuron-{patch}=null" for patch in ("block-size", "qwen2")]
    flags.append("--set=image.verify=[]")
    image = rehearsal.build(*flags)
    yield flags
    docker("rmi", image, check=False)


def test_upstream_refuses_the_block_size(rehearsal, folder, unpatched):
    with rehearsal.running("inf2-qwen7b", folder, *unpatched, code=1) as (result, _):
        assert "argument --block-size: invalid choice: 4096" in result.stderr


def test_upstream_refuses_qwen2(rehearsal, folder, unpatched):
    past_the_parser = ["--set=serve.args.block-size=false", "--set=serve.args.device=neuron"]
    with rehearsal.running("inf2-qwen7b", folder, *unpatched, *past_the_parser, code=1) as (run, _):
        assert "['Qwen2ForCausalLM'] are not supported on Neuron" in run.stderr


def test_a_block_size_that_upstream_allows_fails_on_a_longer_prompt(rehearsal, folder):
    largest = ("--set", "serve.args.block-size=32")
    with rehearsal.running("inf2-qwen7b", folder, *largest) as (_, url):
        assert answer(url, "Hello")
        assert ask(url, PROMPTS[0]).status_code == 500
        log = rehearsal.imgkit("logs", "inf2-qwen7b")
        assert "assert len(block_table) == 1" in log.stdout + log.stderr
