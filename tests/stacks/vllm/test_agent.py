"""An agent's first request to a fine-tune that `imgkit run` started with no flags."""

import json

import openai
import pytest

from tests.stacks.smollm2 import API_KEY
from tests.stacks.vllm.scripted_qwen3 import CALL, CONTEXT, THOUGHT, write_scripted_qwen3
from tests.stacks.vllm.stand_in import vllm_stand_in
from tests.support.images import docker
from tests.support.needs import free_port

pytestmark = pytest.mark.stack
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
REQUEST = {
    "model": "tuned",
    "messages": [{"role": "user", "content": "How is the weather in Paris?"}],
    "tools": [{"type": "function", "function": {"name": CALL["name"], "parameters": CITY}}],
    "temperature": 0,
}


def test_a_tool_call_and_the_reasoning_arrive_apart(imgkit):
    model = write_scripted_qwen3(imgkit, "tuned")
    imgkit.env["VLLM_API_KEY"] = API_KEY
    port, image = free_port(), f"{imgkit.unique}/vllm-openai-cpu:v0.35.0"
    docker("tag", vllm_stand_in(), image)
    small_cache = ("--set", "container.env.VLLM_CPU_KVCACHE_SPACE=1")
    try:
        started = imgkit.process("run", model, "-d", "--base", image, "--port", port, *small_cache)
        client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=API_KEY)

        message = client.chat.completions.create(**REQUEST).choices[0].message
        (call,) = message.tool_calls
        assert {
            "name": call.function.name,
            "arguments": json.loads(call.function.arguments),
        } == CALL
        assert (message.reasoning, message.content or "") == (THOUGHT, "")

        stream = client.chat.completions.create(**REQUEST, stream=True)
        deltas = [chunk.choices[0].delta for chunk in stream]
        assert "".join(getattr(each, "reasoning", None) or "" for each in deltas) == THOUGHT
        calls = [call.function for each in deltas for call in each.tool_calls or ()]
        assert json.loads("".join(each.arguments or "" for each in calls)) == CALL["arguments"]

        # The cache holds half of the model's context, and the server has found that by itself.
        assert "--max-model-len auto" in started.stdout
        context = client.models.list().data[0].max_model_len
        assert 0.49 * CONTEXT < context <= 0.5 * CONTEXT

        report = imgkit.process("test", model, "--json", "--skip-probe=long", code=None).json()
        levels = {each["name"]: each["level"] for each in report["probes"]}
        assert [levels[name] for name in ("tools", "reasoning", "key", "memory")] == ["ok"] * 4
    finally:
        imgkit.process("stop", model, code=None)
