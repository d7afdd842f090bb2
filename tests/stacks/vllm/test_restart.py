"""The real vLLM, in a second container, reads what the first one wrote to its cache."""

import re

import pytest

from tests.stacks.vllm.scripted_qwen3 import write_scripted_qwen3
from tests.stacks.vllm.stand_in import vllm_stand_in
from tests.support.needs import free_port

pytestmark = pytest.mark.stack
# The stand-in compiles nothing, but vLLM also keeps there what it learnt of the model's class.
FROM_THE_CACHE = re.compile(r"Loaded model info for class \S+Qwen3ForCausalLM from cache")


def test_a_second_container_finds_the_cache_of_the_first(imgkit):
    env = {"VLLM_LOGGING_LEVEL": "DEBUG", "VLLM_CPU_KVCACHE_SPACE": "1"}
    name = imgkit.recipe(
        {
            "extends": "vllm-cpu",
            "image": {"base": vllm_stand_in()},
            "model": {"source": str(imgkit.folder / write_scripted_qwen3(imgkit, "tuned"))},
            "serve": {"port": free_port(), "context": 256},
            "container": {"env": env},
        }
    )

    def finds_the_cache():
        imgkit.process("run", name, "--detach")
        log = imgkit.process("logs", name).stdout
        imgkit.process("stop", name)
        return FROM_THE_CACHE.search(log) is not None

    assert [finds_the_cache(), finds_the_cache()] == [False, True]
