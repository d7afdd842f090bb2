"""A stack of slow_talker.py, behind the real gateway."""

from pathlib import Path

import pytest

from tests.support.gateway import GATEWAY_RECIPE, gateway_image
from tests.support.images import docker
from tests.support.needs import free_port
from tests.support.recipes import NO_SITE_VARIABLES
from tests.targets import trees
from tests.up.stacks import write_stack
from tests.up.traffic import KEY, ask, without_a_break
from tests.weights.tiny_model import safetensors

# These take the most requests, and the stand-in has nothing to show for them.
FEW_PROBES = [f"--skip-probe={name}" for name in ("key", "tools", "json", "long", "image")]


class Talkers:
    def __init__(self, imgkit, base):
        self.imgkit, self.name, self.port = imgkit, imgkit.unique, free_port()
        imgkit.env |= NO_SITE_VARIABLES | {"IMGKIT_GATEWAY_KEYS": KEY}
        gateway_image()
        imgkit.recipe(GATEWAY_RECIPE, "gateway")
        code = Path(__file__).with_name("slow_talker.py").read_bytes()
        imgkit.write("code/vllm/entrypoints/openai/api_server.py", code)
        imgkit.write("model/config.json", "{}")
        imgkit.write("model/model.safetensors", safetensors(1024))
        keys = {
            "image": {"base": base, "name": self.name},
            "model": {"source": "../model"},
            "serve": {"server": "vllm", "name": "chat"},
            "container": {"mounts": ["../code:/code:ro"], "workdir": "/code"},
            "tests": {"sense": {"prompt": "Which?", "expect": "one|two"}},
        }
        imgkit.recipe(keys, "chat")

    def write(self, says, *others, replicas=1, aliases=(), **gateway):
        chat = {"recipe": "chat", "replicas": replicas, "aliases": aliases}
        chat["set"] = {"container.env.SAYS": says}
        write_stack(self.imgkit, chat, *others, name=self.name, port=self.port, **gateway)

    def up(self, says, *others, code=0, **keys):
        self.write(says, *others, **keys)
        return self.imgkit("up", self.name, *FEW_PROBES, code=code).stderr

    def leave_room_for_one(self):
        """Make up a host that has too little free memory for a second server."""
        trees.plain_host(self.imgkit.folder / "host", available_gib=0.001)
        self.imgkit.write("imgkit.yaml", "version: 1\nhost_root: host\n")

    def ask(self, *arguments, **options):
        return ask(self.port, *arguments, **options)

    def under_load(self):
        return without_a_break(*(lambda n=n: self.ask(words=n).word for n in (2, 15)))

    def containers(self):
        """The state and the restart policy of each of the stack's containers, sorted."""
        ids = docker("ps", "--all", "--quiet", "--filter", f"name=^imgkit-{self.name}").split()
        shown = "--format={{.State.Status}} {{.HostConfig.RestartPolicy.Name}}"
        return sorted(docker("inspect", shown, *ids).splitlines()) if ids else []


@pytest.fixture
def stack(imgkit, tiny_python):
    return Talkers(imgkit, tiny_python)
