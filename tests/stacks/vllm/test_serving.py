"""`imgkit run hf://MODEL`, with no recipe, on the current vLLM."""

import json
import re

import pytest
import requests

from tests.stacks.smollm2 import API_KEY, FRANCE, MODELS, WEIGHTS
from tests.stacks.vllm.stand_in import vllm_stand_in
from tests.support.containers import WITHOUT_ROOT
from tests.support.images import docker
from tests.support.needs import free_port
from tests.support.routes import open_routes

pytestmark = pytest.mark.stack
MODEL = f"hf://{WEIGHTS.relative_to(MODELS)}"


def test_a_model_from_the_hub_answers(imgkit):
    imgkit.write("imgkit.yaml", json.dumps({"version": 1, "models_dir": str(MODELS)}))
    imgkit.env["VLLM_API_KEY"] = API_KEY
    port, image = free_port(), f"{imgkit.unique}/vllm-openai-cpu:v0.35.0"
    docker("tag", vllm_stand_in(), image)
    try:
        flags = ("--detach", "--base", image, "--port", port, *WITHOUT_ROOT)
        started = imgkit.process("run", MODEL, *flags)
        assert " serve /models/" in started.stdout
        assert "context: 8,192 tokens" in started.stderr
        assert re.search("imports .*loading weights .*warm-up .*first token", started.stderr)
        assert "Paris" in imgkit.process("chat", MODEL, FRANCE[0]["content"]).stdout

        load = ("--requests=4", "--concurrency=2", "--input-tokens=8", "--output-tokens=2")
        (figures,) = imgkit.process("bench", MODEL, *load, "--json").json()["runs"]
        assert (figures["requests"], figures["failed"]) == (4, 0)
        assert imgkit.process("diagnose", MODEL, "--json").json() == []

        url, key = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {API_KEY}"}
        assert open_routes(imgkit.process("logs", MODEL).stdout, url) == {"/health", "/metrics"}
        question = {"messages": FRANCE, "max_tokens": 1}
        assert requests.post(f"{url}/invocations", json=question, headers=key, timeout=300).ok
    finally:
        imgkit.process("stop", MODEL, code=None)
