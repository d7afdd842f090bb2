"""Adapters and a vocabulary are locked, bundled and loaded with their model."""

import json

import pytest

from tests.bundle.samples import files_of, pack
from tests.weights.tiny_adapter import peft_adapter
from tests.weights.tiny_model import contents, flip_a_byte, write
from tests.weights.vocabulary_mirror import CONTENT, NAME, mirrored_vocabulary  # noqa: F401

THEIRS, MINE, URI = peft_adapter(16), peft_adapter(64), "hf://acme/tiny@lora"


@pytest.fixture
def name(imgkit, hub, mirrored_vocabulary):  # noqa: F811
    leftovers = dict.fromkeys(["checkpoint-9/optimizer.pt", "adapter_model.bin"], b"unused")
    hub.publish(THEIRS | leftovers, refs=["lora"])
    write(imgkit.folder / "mine", MINE)
    adapters = {"v1.0": URI, "mine": "../mine"}
    model = {"source": "hf://acme/tiny", "adapters": adapters, "harmony": True}
    return imgkit.recipe({"extends": "sglang-cpu", "model": model})


def test_the_far_side_needs_no_network(imgkit, far, name):
    bundle = pack(imgkit, name)
    far("load", bundle)
    _, *folders = (each["folder"] for each in _fetched(far, name))
    assert [contents(far.folder / each) for each in folders] == [THEIRS, MINE, {NAME: CONTENT}]
    printed = far("run", name, "--dry-run").stdout
    assert all(each.startswith(f"{far.folder}/models/") and each in printed for each in folders)
    far("load", bundle)

    flip_a_byte(far.folder / folders[0] / "adapter_model.safetensors")
    assert not far("fetch", name, "--verify", "--json", code=1).json()["ok"]
    assert "adapter_model.safetensors differs" in far("load", bundle, code=2).stderr


def test_an_update_holds_only_the_adapter_that_changed(imgkit, far, name):
    far("load", full := pack(imgkit, name))
    write(imgkit.folder / "mine", retrained := peft_adapter(32))
    update = pack(imgkit, name, since=full, output="update.tar")
    carried = [each for each in files_of(update) if each.startswith("weights/")]
    assert all("/mine/" in each or each.endswith("manifest.json") for each in carried)
    far("load", update)
    assert contents(far.folder / _fetched(far, name)[2]["folder"]) == retrained


def _fetched(imgkit, name, *flags):
    model = imgkit("fetch", name, "--json", *flags).json()
    return [model, *model["companions"]]


@pytest.mark.engine
def test_the_lock_holds_an_adapter_and_prune_keeps_all(imgkit, far, hub, name, busybox):
    first, models = hub.refs["lora"], {"hf://acme/tiny": hub.refs["main"]}
    imgkit.write("imgkit.lock", json.dumps({"version": 1, "models": models}))
    assert f"{URI} is not in imgkit.lock" in imgkit("fetch", name, "--locked", code=1).stderr
    imgkit("lock", name, f"--base={busybox}")
    hub.publish(peft_adapter(32), refs=["lora"])
    assert _fetched(imgkit, name, "--locked", "--update")[1]["commit"] == first
    far("load", pack(imgkit, name))
    assert first in (far.folder / "imgkit.lock").read_text()

    def unused():
        found = imgkit("prune", "--dry-run", "--json").json()
        return {each["name"].rpartition("/")[2] for each in found if each["kind"] == "weights"}

    (imgkit.folder / "imgkit.lock").unlink()
    assert unused() == set()
    imgkit.recipe({"extends": "sglang-cpu", "model": {"source": "hf://acme/tiny"}})
    assert unused() == {"tiny@lora", "o200k_base"}
