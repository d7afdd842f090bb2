"""The shipped Neuron recipes answer from the real, patched vLLM."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.stacks.neuron.rehearsal import PROMPTS, answer, ask
from tests.support.images import docker

pytestmark = pytest.mark.stack


@pytest.mark.proves("inf2-qwen7b", "rehearsed")
def test_inf2_qwen7b_serves_and_keeps_its_compile_cache(rehearsal):
    rehearsal.use_instance("inf2.8xlarge")
    original, expected = rehearsal.checkpoint("qwen2")
    assert len(set(expected.values())) == len(PROMPTS)
    # The stand-in's cache goes by the folder's name, so no other test has compiled this one.
    folder = shutil.copytree(original, original.with_name(f"{original.name}-copy"))

    with rehearsal.running("inf2-qwen7b", folder):
        assert "stand-in: compiling" in logs(rehearsal)
    with rehearsal.running("inf2-qwen7b", folder) as (_, url):
        assert "stand-in: reusing" in logs(rehearsal)
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda prompt: answer(url, prompt), PROMPTS * 3))
        assert answers == [expected[prompt] for prompt in PROMPTS * 3]
        assert answer(url, "Well?", guided_choice=["yes", "no"]) in ("yes", "no")
        # The guide's backend, which is why the recipes choose another.
        assert ask(url, "Hello", guided_decoding_backend="outlines").status_code == 500
        assert rehearsal.imgkit("chat", "inf2-qwen7b", "Hello", "--max-tokens", 4).stdout.strip()


@pytest.mark.proves("inf2-qwen1.5b", "rehearsed")
@pytest.mark.proves("inf2-llama8b", "rehearsed")
@pytest.mark.proves("inf2-qwen14b", "rehearsed")
@pytest.mark.proves("inf2-qwen32b", "rehearsed")
@pytest.mark.proves("trn1-llama70b", "rehearsed")
@pytest.mark.parametrize(
    ("name", "instance", "model_type"),
    [
        ("inf2-qwen1.5b", "inf2.xlarge", "qwen2"),
        ("inf2-llama8b", "inf2.8xlarge", "llama"),
        ("inf2-qwen14b", "inf2.8xlarge", "qwen2"),
        ("inf2-qwen32b", "inf2.24xlarge", "qwen2"),
        ("trn1-llama70b", "trn1.32xlarge", "llama"),
    ],
)
def test_the_other_recipes_answer_from_the_same_image(rehearsal, name, instance, model_type):
    rehearsal.use_instance(instance)
    folder, expected = rehearsal.checkpoint(model_type)
    with rehearsal.running(name, folder) as (result, url):
        assert rehearsal.image in result.stdout
        assert {prompt: answer(url, prompt) for prompt in PROMPTS} == expected


def test_the_pins_lack_only_outlines(rehearsal):
    pip = ("run", "--rm", "--network=none", rehearsal.image, "python3", "-m", "pip")
    installed = {each["name"].lower() for each in json.loads(docker(*pip, "list", "--format=json"))}
    assert "vllm" in installed
    assert not {"outlines", "pyairports"} & installed
    complaint = "vllm 0.6.1.post2+neuron215 requires outlines, which is not installed."
    assert docker(*pip, "check", check=False) == complaint


def logs(rehearsal):
    result = rehearsal.imgkit("logs", "inf2-qwen7b")
    return result.stdout + result.stderr
