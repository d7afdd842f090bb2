"""The real parsers of vLLM and SGLang take the commands for adapters, wrappers and all."""

import json

import pytest

from builder.workspace import Workspace
from tests.stacks.vllm.stand_in import HERE, vllm_stand_in
from tests.support.images import docker
from tests.weights.tiny_adapter import peft_adapter
from tests.weights.tiny_model import write

pytestmark = pytest.mark.stack


def parsed(imgkit, server):
    """The server's settings, with the adapters in local folders and with them from a store."""
    write(imgkit.folder / "adapters/sql", peft_adapter(rank=48))
    write(imgkit.folder / "adapters/chat", peft_adapter(rank=4))
    commands = {}
    for prefix in ("../adapters", "hf://acme"):
        adapters = {name: f"{prefix}/{name}" for name in ("sql", "chat")}
        model = {"source": "hf://acme/base", "adapters": adapters}
        name = imgkit.recipe({"extends": f"{server}-cpu", "model": model})
        workspace = Workspace(imgkit.folder, imgkit.env)
        commands[prefix] = workspace.launch(workspace.recipe(name)).plans[0].command
    mounts = (
        f"--volume={HERE}/inside:/inside:ro",
        f"--volume={imgkit.folder}/adapters:/adapters:ro",
    )
    program = ("--entrypoint=python3", vllm_stand_in(), "/inside/parse_commands.py", server)
    said = docker(
        "run", "--rm", "-i", "--network=none", *mounts, *program, input=json.dumps(commands)
    )
    outcomes = json.loads(said.splitlines()[-1])["outcomes"]
    assert len(outcomes) == 2
    return outcomes.values()


def test_vllm(imgkit):
    for settings in parsed(imgkit, "vllm"):
        assert (settings["enable_lora"], settings["max_loras"]) == (True, 2)
        assert settings["max_lora_rank"] == 64
        assert "name='sql', path='/adapters/sql'" in settings["lora_modules"][0]


def test_sglang(imgkit):
    for settings in parsed(imgkit, "sglang"):
        assert (settings["enable_lora"], settings["max_device_loras"]) == (True, 3)
        assert settings["lora_paths"] == ["sql=/adapters/sql", "chat=/adapters/chat"]
