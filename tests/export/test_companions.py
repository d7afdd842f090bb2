"""Every export carries a model's adapters and its vocabulary."""

import subprocess
import sys

import pytest

from tests.export.readers import pods
from tests.weights.fake_hub import FakeHub
from tests.weights.test_mistral import BOTH, SHARDS
from tests.weights.tiny_adapter import peft_adapter
from tests.weights.tiny_model import contents
from tests.weights.vocabulary_mirror import CONTENT, NAME, mirrored_vocabulary  # noqa: F401

PLACES = {"acme/tiny@lora": "/adapters/sql", "_tiktoken/o200k_base": "/tiktoken"}


@pytest.fixture
def export(imgkit):
    model = {"source": "hf://acme/tiny", "adapters": {"sql": "hf://acme/tiny@lora"}}
    image = {"base": "vllm/vllm-openai:v0.27.1"}  # which has no vocabulary of its own
    name = imgkit.recipe(
        {"extends": "vllm-cpu", "image": image, "model": model | {"harmony": True}}
    )
    return lambda *flags, code=0: imgkit("export", name, *flags, code=code)


@pytest.mark.parametrize("format", ["script", "compose", "systemd", "quadlet", "k8s"])
def test_each_format_mounts_them_and_says_what_the_host_needs(export, format):
    text = export(f"--format={format}", "--models-dir=/disk").stdout
    body = "\n".join(line for line in text.splitlines() if not line.startswith("#"))
    assert all(f"/disk/{folder}" in body and path in body for folder, path in PLACES.items())
    assert "the adapter sql in /disk/acme/tiny@lora" in text
    assert "sql=/adapters/sql" in body and "TIKTOKEN_ENCODINGS_BASE" in body


def test_a_claim_has_a_place_for_each(export):
    local = ("--set=model.adapters.own=/home/me/lora", "--set=model.source=/home/me/model")
    spec = pods(export("--format=k8s", "--models-claim=c", *local).stdout)[0]["spec"]
    mounts = [each for each in spec["containers"][0]["volumeMounts"] if each["name"] == "weights"]
    assert all(each["readOnly"] for each in mounts)
    places = PLACES | {None: "/models/model", "adapters/own": "/adapters/own"}
    assert {each.get("subPath"): each["mountPath"] for each in mounts} == places
    refused = export("--format=k8s", "--fetch-weights", local[0], code=2)
    assert "only hf:// and s3://" in refused.stderr


def fetched(export, folder, *flags):
    """Runs each init container's own command here, and gives the files at each mount."""
    found = {}
    spec = pods(export("--format=k8s", "--fetch-weights", *flags).stdout)[0]["spec"]
    assert len({each["volumeMounts"][0]["name"] for each in spec["initContainers"]}) == 3
    for init in spec["initContainers"]:
        program, uri, path, *rest = init["args"]
        env = {each["name"]: each["value"] for each in init["env"] if "value" in each}
        here = folder / path.lstrip("/")
        here.mkdir(parents=True)
        command = [sys.executable, "-c", program, uri, here, *rest]
        subprocess.run(command, env=env | {"HOME": str(folder)}, check=True)
        found[path] = contents(here)
    return found


@pytest.mark.usefixtures("mirrored_vocabulary")
def test_a_pod_fetches_them_at_the_locked_commits(imgkit, export, tmp_path):
    with FakeHub(BOTH) as hub:
        commit = hub.publish(peft_adapter(16), refs=["lora"])
        hub.publish(peft_adapter(32), refs=["lora"])
        imgkit.write(
            "imgkit.lock", f"{{version: 1, models: {{'hf://acme/tiny@lora': '{commit}'}}}}"
        )
        found = fetched(export, tmp_path / "pod", f"--set=container.env.HF_ENDPOINT={hub.url}")
    assert found == {
        "/models/tiny": {name: data for name, data in BOTH.items() if name not in SHARDS},
        "/adapters/sql": peft_adapter(16),
        "/tiktoken": {NAME: CONTENT},
    }
