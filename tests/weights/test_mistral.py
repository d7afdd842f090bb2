"""Mistral's own format, beside the format of transformers and alone."""

import json

import pytest

from builder.weights.manifest import MANIFEST
from tests.bundle.samples import pack
from tests.check.cases import check
from tests.support.cli import Imgkit
from tests.weights.tiny_model import FILES, FIRST, INDEX, SECOND, contents, safetensors, write

PARAMS = {
    "dim": 4096,
    "n_layers": 32,
    "head_dim": 128,
    "hidden_dim": 14336,
    "n_heads": 32,
    "n_kv_heads": 8,
    "vocab_size": 32768,
}
OWN = {
    "params.json": json.dumps(PARAMS).encode(),
    "tekken.json": b"{}",
    "consolidated.safetensors": safetensors(20_000, seed=3),
}
BOTH, SHARDS = FILES | OWN, {FIRST, SECOND, INDEX}
FOLDER = "models/acme/tiny"


@pytest.fixture
def store(imgkit, hub):
    imgkit.env |= {"HF_ENDPOINT": hub.url, "MODELSCOPE_ENDPOINT": hub.url}
    hub.publish(BOTH)
    return hub


def recipe(imgkit, server, source="hf://acme/tiny"):
    return imgkit.recipe({"extends": f"{server}-cpu", "model": {"source": source}}, f"on-{server}")


@pytest.mark.parametrize(
    ("server", "flags", "is_consolidated"),
    [
        ("vllm", [], True),
        ("vllm", ["--set=serve.args.load-format=safetensors"], False),
        ("vllm", ["--base=vllm/vllm-openai:v0.8.5"], False),
        ("sglang", [], False),
        ("sglang", ["--set=model.path=/models/Mistral-Small-4-119B"], True),
    ],
)
def test_a_server_gets_the_format_that_it_reads(imgkit, store, server, flags, is_consolidated):
    imgkit("fetch", recipe(imgkit, server), *flags)
    left_out = SHARDS if is_consolidated else {"consolidated.safetensors"}
    assert store.downloaded() == BOTH.keys() - left_out - {"empty.py"}


def test_without_its_tokenizer_the_consolidated_file_is_a_spare(imgkit, store):
    store.publish({name: data for name, data in BOTH.items() if name != "tekken.json"})
    imgkit("fetch", recipe(imgkit, "vllm"))
    assert "consolidated.safetensors" not in store.downloaded()


@pytest.mark.parametrize("scheme", ["hf", "modelscope"])
def test_two_servers_share_one_folder_and_one_commit(imgkit, store, scheme):
    uri = f"{scheme}://acme/tiny"
    first = imgkit("fetch", uri, "--json").json()
    imgkit.write("imgkit.lock", json.dumps({"version": 1, "models": {uri: first["commit"]}}))
    store.downloaded()
    imgkit("fetch", recipe(imgkit, "sglang", uri), "--locked")
    assert store.downloaded() == SHARDS
    imgkit("fetch", recipe(imgkit, "vllm", uri), "--update")
    assert (store.downloaded(), contents(imgkit.folder / first["folder"])) == (set(), BOTH)


def test_an_earlier_releases_folder_gains_it(imgkit, store):
    imgkit("fetch", recipe(imgkit, "sglang"))
    path = imgkit.folder / FOLDER / MANIFEST
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"other_formats": None}))
    imgkit("fetch", "hf://acme/tiny")
    assert contents(imgkit.folder / FOLDER) == BOTH


def test_a_load_keeps_the_format_that_another_server_reads(imgkit, store, tmp_path):
    far = Imgkit(tmp_path / "far")
    far.env["HF_ENDPOINT"] = store.url
    far("fetch", recipe(far, "sglang"))
    far.env["HF_HUB_OFFLINE"] = "1"
    far("load", pack(imgkit, recipe(imgkit, "vllm")))
    assert contents(far.folder / FOLDER) == BOTH
    for name in ("on-vllm", "on-sglang"):
        far("fetch", name)


VISION = {"hidden_size": 1024, "num_hidden_layers": 24, "intermediate_size": 4096, "patch_size": 14}
EXPERTS = {"num_experts": 8, "num_experts_per_tok": 2}


@pytest.mark.parametrize(
    ("params", "values"),
    [({}, 7_248_023_552), ({"moe": EXPERTS, "vocab_size": 32000}, 46_702_792_704)],
)
def test_params_json_gives_the_published_size(imgkit, store, params, values):
    store.publish(OWN | {"params.json": json.dumps(PARAMS | params).encode()})
    report = check(imgkit, "hf://acme/tiny", "--hardware=h200").report
    assert report["ok"]
    assert report["memory"]["weights_mib"] == pytest.approx(values * 2 >> 20, rel=0.005)


def test_a_folder_with_only_params_json_runs(imgkit):
    params = json.dumps(PARAMS | {"vision_encoder": VISION}).encode()
    write(imgkit.folder / "small", OWN | {"params.json": params})
    assert "vllm serve /models/small" in " ".join(
        imgkit("run", "small", "--dry-run", "--hardware=h200").stdout.replace("\\\n", "").split()
    )
    name = recipe(imgkit, "vllm", "../small")
    assert check(imgkit, name).level("weights-incomplete") == "ok"
    old = check(imgkit, name, "--base=vllm/vllm-openai:v0.8.5")
    assert old.faults["arch-not-supported"] == "error"
    (imgkit.folder / "small/tekken.json").unlink()
    assert "no tekken.json" in check(imgkit, name).one("weights-incomplete")["message"]
