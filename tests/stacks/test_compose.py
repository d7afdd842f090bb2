"""An exported Compose file really serves the CPU recipe."""

import time

import pytest
import requests

from tests.export.readers import compose
from tests.stacks.smollm2 import FRANCE, WEIGHTS, child_recipe

pytestmark = pytest.mark.stack

RECIPE = "paddle-cpu-smollm2"
KEY = "k3y$with'marks"


def wait_until_healthy(session, url, is_running, seconds=900):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and is_running():
        try:
            if session.get(f"{url}/health", timeout=10).ok:
                return True
        except requests.RequestException:
            pass
        time.sleep(2)
    return False


def test_compose_serves_the_cpu_recipe(imgkit, python_base):
    name, port = child_recipe(imgkit, RECIPE, {})
    imgkit.process("build", name, "--base", python_base)
    imgkit.process("fetch", name)
    flags = ("--base", python_base, "--format", "compose", "-o", "compose.yaml")
    imgkit("export", name, *flags)

    def project(*arguments):
        environment = imgkit.environ({"IMGKIT_API_KEY": KEY})
        return compose("-p", name, *arguments, cwd=imgkit.folder, env=environment).stdout

    session, url = requests.Session(), f"http://127.0.0.1:{port}"
    session.trust_env = False
    project("up", "--detach")
    try:
        is_healthy = wait_until_healthy(session, url, lambda: project("ps", "--quiet"))
        assert is_healthy, project("logs")
        assert session.get(f"{url}/v1/models").status_code == 401
        answer = session.post(
            f"{url}/v1/chat/completions",
            headers={"Authorization": f"Bearer {KEY}"},
            json={"model": "model", "messages": FRANCE, "max_tokens": 16, "temperature": 0},
        )
        assert "Paris" in answer.json()["choices"][0]["message"]["content"]

        # imgkit finds a container that Compose started, and its key.
        lengths = ("--input-tokens", 16, "--output-tokens", 8, "--tokenizer", WEIGHTS)
        (run,) = imgkit("bench", name, "-c", 2, "-n", 4, *lengths, "--ignore-eos", "--json").json()[
            "runs"
        ]
        assert (run["failed"], run["counted_by"]) == (0, "server")
        assert (run["input_tokens"]["mean"], run["output_tokens"]["mean"]) == (16, 8)
    finally:
        project("down")
