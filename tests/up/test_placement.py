"""Which cards, and what share of them, each server of a stack gets."""

import re

import pytest

from tests.check import models
from tests.targets import trees
from tests.up.stacks import on_a_card, write_stack


@pytest.fixture(autouse=True)
def recipes(imgkit):
    imgkit.env |= {"HF_HUB_OFFLINE": "1", "HF_ENDPOINT": "http://127.0.0.1:9"}
    on_a_card(imgkit, "small", models.QWEN_1_5B)
    on_a_card(imgkit, "middle", models.QWEN3_8B)
    on_a_card(imgkit, "large", models.QWEN3_32B)
    on_a_card(imgkit, "huge", models.LLAMA_70B, tensor_parallel=4)


def places(imgkit, hardware, *servers):
    report = imgkit("check", write_stack(imgkit, *servers), "--hardware", hardware, "--json").json()
    assert report["ok"]
    return {each["name"]: (each["devices"], each["share"]) for each in report["servers"]}


def lines(imgkit, *flags):
    shown = imgkit("up", "prod", "--dry-run", *flags).stdout
    return dict(re.findall(r"(?ms)^# ([\w.]+)\n(.*?)\n\n", shown))


def test_no_card_is_shared_while_there_are_enough(imgkit):
    found = places(imgkit, "h100-80g:8", "small", "huge", {"recipe": "middle", "replicas": 2})
    cards = [card for devices, _ in found.values() for card in devices]
    assert list(found) == ["small", "huge", "middle", "middle.2"]
    assert (len(cards), len(set(cards))) == (7, 7)
    assert {share for _, share in found.values()} == {1}


def test_small_models_share_a_card_and_each_is_told_its_share(imgkit):
    found = places(imgkit, "h100-80g:2", "large", "small", "middle")
    assert found["small"][0] == found["middle"][0] != found["large"][0]
    assert 0.85 < found["small"][1] + found["middle"][1] <= 0.91
    commands = lines(imgkit, "--hardware=h100-80g:2")
    for name in ("small", "middle"):
        told = re.search(r"--gpu-memory-utilization\W+([\d.]+)", commands[name])[1]
        assert float(told) == found[name][1]


def test_replicas_keep_apart_when_cards_are_shared(imgkit):
    twice = [{"recipe": name, "replicas": 2} for name in ("small", "middle")]
    found = places(imgkit, "h100-80g:2", *twice)
    assert found["small"][0] != found["small.2"][0]
    assert found["middle"][0] != found["middle.2"][0]


def test_a_share_that_the_recipe_sets_is_kept(imgkit):
    on_a_card(imgkit, "fixed", models.QWEN_1_5B, args={"gpu-memory-utilization": 0.2})
    found = places(imgkit, "h100-80g:1", "fixed", "middle")
    assert found["fixed"][1] == pytest.approx(0.2, abs=0.002)
    assert re.search(r"utilization\W+0.2\b", lines(imgkit, "--hardware=h100-80g:1")["fixed"])


def test_sglang_and_vllm_share_a_card(imgkit):
    on_a_card(imgkit, "other", models.QWEN3_8B, server="sglang")
    found = places(imgkit, "h100-80g:1", "other", "small")
    told = re.search(r"total-tokens\W+(\d+)", lines(imgkit, "--hardware=h100-80g:1")["other"])
    weights, each_token = 16.4e9, 36 * 2 * 8 * 128 * 2
    assert int(told[1]) > 8192
    assert weights + int(told[1]) * each_token < found["other"][1] * 80 * 2**30


@pytest.mark.parametrize(
    ("servers", "needed", "way"),
    [
        (["large", "middle"], 2, "leave out large or middle"),
        ([{"recipe": "middle", "replicas": 5}], 2, "give middle 3 replicas"),
        (["small", "huge", "large"], 6, "keep only small"),
    ],
)
def test_a_set_that_does_not_fit_is_refused_with_what_would(imgkit, servers, needed, way):
    write_stack(imgkit, *servers)
    for command in (("check", "prod"), ("up", "prod", "--dry-run")):
        said = imgkit(*command, "--hardware=h100-80g:1", code=3).stderr
        assert f"needs {needed} × h100-80g, and has 1" in said
        assert way in said
    assert places(imgkit, f"h100-80g:{needed}", *servers)


def test_a_refusal_is_a_report_in_json(imgkit):
    write_stack(imgkit, "large", "middle")
    report = imgkit("check", "prod", "--hardware=h100-80g:1", "--json", code=3).json()
    assert (report["ok"], report["findings"][0]["kind"]) == (False, "device-oom")


def test_a_card_that_another_program_holds_is_left_alone(imgkit, tmp_path):
    card = ("NVIDIA H100 80GB HBM3", 81559, "9.0")
    trees.nvidia_cards(tmp_path / "host", (*card, 60000), card, card)
    imgkit.write("imgkit.yaml", f"version: 1\nhost_root: {tmp_path / 'host'}\n")
    write_stack(imgkit, "large", "middle")
    commands = lines(imgkit)
    assert [re.search(r"device=(\d)", commands[n])[1] for n in ("large", "middle")] == ["1", "2"]
    write_stack(imgkit, {"recipe": "large", "replicas": 3})
    assert "has 2; other programs hold 0" in imgkit("up", "prod", "--dry-run", code=3).stderr


def test_named_cards_are_kept_and_never_given_twice(imgkit):
    on_a_card(imgkit, "pinned", models.QWEN_1_5B, hardware={"devices": [0]})
    found = places(imgkit, "h100-80g:2", "middle", "pinned")
    assert (found["pinned"][0], found["middle"][0]) == ([0], [1])
    write_stack(imgkit, {"recipe": "pinned", "replicas": 2})
    said = imgkit("check", "prod", "--hardware=h100-80g:2", code=2).stderr
    assert "pinned and pinned.2 both take device 0" in said


def test_models_that_fit_the_hosts_memory_only_one_by_one_are_refused(imgkit, tmp_path):
    trees.plain_host(tmp_path / "host", memory_gib=32)
    imgkit.write("imgkit.yaml", f"version: 1\nhost_root: {tmp_path / 'host'}\n")
    model = {"source": "hf://acme/m", "shape": models.QWEN3_8B}
    imgkit.recipe({"extends": "vllm-cpu", "model": model, "serve": {"context": 4096}}, "cpu")
    write_stack(imgkit, {"recipe": "cpu", "replicas": 2})
    said = imgkit("up", "prod", "--dry-run", code=3).stderr
    assert "the host has 32" in said
    assert "give cpu 1 replica" in said


def test_only_the_gateway_has_a_port_and_no_line_holds_a_key(imgkit):
    write_stack(imgkit, {"recipe": "small", "aliases": ["gpt-4o"]}, port=8443, bind="0.0.0.0")
    assert "it has no key" in imgkit("up", "prod", "--dry-run", "--hardware=l4", code=2).stderr
    imgkit.env["IMGKIT_GATEWAY_KEYS"] = "first-secret"
    commands = lines(imgkit, "--hardware=l4")
    assert "0.0.0.0:8443:" in commands["gateway"]
    assert not re.search(r"\s(-p|--publish)\s", commands["small"])
    assert re.search(r"--served-model-name\W+small\W+gpt-4o", commands["small"])
    assert "first-secret" not in "".join(commands.values())
