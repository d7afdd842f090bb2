"""The CPU recipe crosses an air gap, and answers on a network with no way out.

Its image gets a name of its own and shares its layers with imgkit/paddle-cpu, which stays. So
the engine may still hold layers that the bundle brings: tests/bundle/ covers a base that is gone.
"""

import json
import shutil
import subprocess
import time

import pytest

from tests.stacks.smollm2 import FRANCE, MODELS, WEIGHTS
from tests.support.cli import Imgkit
from tests.support.images import docker, has_image

pytestmark = [pytest.mark.stack, pytest.mark.long]

ASK = """\
import sys, urllib.request as http
request = http.Request(sys.argv[1], sys.argv[2].encode(), {"Content-Type": "application/json"})
print(http.urlopen(request).read().decode())
"""


@pytest.fixture
def network(imgkit):
    docker("network", "create", "--internal", imgkit.unique)
    return imgkit.unique


@pytest.fixture
def disk(tmp_path):
    """pytest keeps old temporary folders, and this one holds gigabytes."""
    (tmp_path / "disk").mkdir()
    yield tmp_path / "disk"
    shutil.rmtree(tmp_path / "disk")


def answer_from(container):
    body = {"model": "model", "messages": FRANCE, "temperature": 0, "max_tokens": 12}
    url = "http://127.0.0.1:8000/v1/chat/completions"
    deadline = time.monotonic() + 600
    while docker("inspect", "--format={{.State.Running}}", container) == "true":
        command = ("exec", container, "python3", "-c", ASK, url, json.dumps(body))
        if reply := docker(*command, check=False):
            return reply
        assert time.monotonic() < deadline, "no answer"
        time.sleep(2)
    pytest.fail(f"{container} ended: {docker('logs', container)}")


def test_it_answers_after_its_image_and_weights_are_removed(imgkit, python_base, network, disk):
    imgkit.write("imgkit.yaml", json.dumps({"version": 1, "models_dir": str(disk / "models")}))
    if WEIGHTS.is_dir():
        shutil.copytree(WEIGHTS, disk / "models" / WEIGHTS.relative_to(MODELS))
    keys = {"serve": {"name": "model", "start_timeout": 600}, "container": {"network": network}}
    name = imgkit.recipe({"extends": "paddle-cpu-smollm2", **keys})
    flags = ["--base", python_base, "--set", f"image.name={name}", "--json"]
    (image,) = imgkit.process("bundle", name, "-o", disk / "b.tar", *flags).json()["images"]
    docker("rmi", "--no-prune", image)
    shutil.rmtree(disk / "models")
    assert not has_image(image)

    far = Imgkit(disk / "far")
    far.env["HF_HUB_OFFLINE"] = "1"
    far.write("imgkit.yaml", "{version: 1, build_network: none}")
    assert far.process("load", disk / "b.tar", "--json").json()[0]["status"] == "loaded"
    started = far.process("run", name, "--detach").stderr
    assert "Building" not in started
    assert "Fetching" not in started
    assert "Paris" in far.process("chat", name, FRANCE[0]["content"]).stdout
    container = f"imgkit-{name}"
    attached = docker("inspect", "--format={{json .NetworkSettings.Networks}}", container)
    assert list(json.loads(attached)) == [network]
    far.process("stop", name)

    docker("rmi", "--no-prune", image)
    shutil.rmtree(far.folder)
    subprocess.run(["tar", "-xf", "b.tar"], cwd=disk, check=True)
    subprocess.run(["sh", disk / "b/start.sh", "--detach"], check=True)
    assert "Paris" in answer_from(container)
