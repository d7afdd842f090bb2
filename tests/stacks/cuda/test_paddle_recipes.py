"""The Paddle recipes whose models are too large to serve here, each with a tiny one of its kind."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from builder.workspace import Workspace
from tests.stacks.cuda.rehearsal import own_verify_lines, rehearsing
from tests.stacks.cuda.stand_in import Stack, stand_in
from tests.stacks.paddle import tiny_checkpoint
from tests.stacks.paddle.tiny_checkpoint import COUNTING, REFERENCE
from tests.stacks.smollm2 import API_KEY, WEIGHTS, child_recipe, running
from tests.support.cli import Imgkit
from tests.support.images import ROOT, docker

pytestmark = [pytest.mark.stack, pytest.mark.long]

PADDLE = Stack(
    name="paddle-gpu",
    recipes=("paddle-qwen7b",),
    conda=("python=3.11", "pip"),
    cuda_builds={"paddlepaddle-gpu": "3.0.0rc1"},
    cpu_builds=("paddlepaddle==3.0.0",),
    patched=("paddlenlp",),
    hooks={"paddle/__init__.py": "paddle_cards.py"},
)
KINDS = {"Qwen2ForCausalLM": "qwen2", "LlamaForCausalLM": "llama"}
IN_FLOAT32 = {"dtype": "float32"}


@pytest.fixture(scope="module")
def paddle(python_base):
    return stand_in(PADDLE, python_base)


@pytest.fixture(scope="module")
def model_for(tmp_path_factory, paddle):
    """Gives a recipe's tiny checkpoint, and the answer of transformers with it."""
    imgkit = Imgkit(tmp_path_factory.mktemp("checkpoints"))
    imgkit("fetch", child_recipe(imgkit, "paddle-cpu-smollm2", {})[0])
    for kind in KINDS.values():
        (imgkit.folder / kind).mkdir()
        script = [paddle.environment / "bin/python3", "-E", tiny_checkpoint.__file__]
        subprocess.run([*script, kind, WEIGHTS, imgkit.folder / kind], check=True)

    def model(name):
        kind = KINDS[Workspace(ROOT, {}).recipe(name).model.shape["architectures"][0]]
        return imgkit.folder / kind, REFERENCE[kind]

    return model


def answer(server):
    # The recipes' penalty would change a greedy answer.
    reply = server.complete(COUNTING, max_tokens=12, extra_body={"repetition_penalty": 1})
    return reply.choices[0].text


@pytest.mark.proves("paddle-cpu-qwen1.5b", "rehearsed")
def test_two_cpu_ranks_answer_when_the_cache_holds_two_of_three(tmp_path, python_base, model_for):
    folder, expected = model_for("paddle-cpu-qwen1.5b")
    keys = {"model": {"source": str(folder), "shape": None}}
    # Two prompts fit, but not with their whole answers, so the second is read again.
    serve = {"tensor_parallel": 2, "args": {"max-cache-tokens": 2 * 349}}
    with running(tmp_path, "paddle-cpu-qwen1.5b", python_base, serve=serve, **keys) as server:
        reply = server.complete(COUNTING, max_tokens=12, n=3, extra_body={"repetition_penalty": 1})
        assert reply.usage.prompt_tokens < 349 < reply.usage.prompt_tokens + 11
        assert [choice.text for choice in reply.choices] == [expected] * 3


@pytest.mark.proves("paddle-qwen1.5b", "rehearsed")
@pytest.mark.proves("paddle-qwen7b", "rehearsed")
@pytest.mark.proves("paddle-llama8b", "rehearsed")
@pytest.mark.proves("paddle-qwen14b", "rehearsed")
@pytest.mark.parametrize(
    "name", ["paddle-qwen1.5b", "paddle-qwen7b", "paddle-llama8b", "paddle-qwen14b"]
)
def test_one_card_gives_the_answer_of_transformers(tmp_path, paddle, model_for, name):
    folder, expected = model_for(name)
    with rehearsing(tmp_path, name, paddle, folder, args=IN_FLOAT32) as server:
        assert answer(server) == expected
        assert "on gpu in float32" in server.log()


@pytest.mark.proves("paddle-qwen32b", "rehearsed")
@pytest.mark.proves("paddle-llama70b", "rehearsed")
@pytest.mark.parametrize(
    ("name", "ending"), [("paddle-qwen32b", "stopped"), ("paddle-llama70b", "a rank dies")]
)
def test_two_cards_give_the_answer_of_transformers(tmp_path, paddle, model_for, name, ending):
    folder, expected = model_for(name)
    with rehearsing(tmp_path, name, paddle, folder, args=IN_FLOAT32, tensor_parallel=2) as server:
        with server.complete("Hi", stream=True, max_tokens=4000) as abandoned:
            next(abandoned)
            with ThreadPoolExecutor() as pool:
                assert list(pool.map(answer, [server] * 2)) == [expected] * 2
        assert answer(server) == expected
        with pytest.raises(openai.AuthenticationError):
            server.client.with_options(api_key="wrong").models.list()

        if ending == "stopped":
            server.shell(own_verify_lines(name, "paddle-cpu-smollm2"))
            docker("kill", "--signal=TERM", server.container)
        else:
            second = "$(grep -lz '^PADDLE_TRAINER_ID=1$' /proc/[0-9]*/environ | cut -d/ -f3)"
            subprocess.run(["docker", "exec", server.container, "sh", "-c", f"kill -9 {second}"])
        assert server.exit_code() == (0 if ending == "stopped" else 1)
        assert API_KEY not in server.log()
