"""`run MODEL` and its kin on made-up hosts: cards that no table lists, mixed cards, busy ones."""

import json
import re
import shlex
from itertools import pairwise

import pytest
import yaml

from builder.fit.occupancy import RunningPlan
from builder.service import sharing
from tests.check import models
from tests.support.cli import Imgkit
from tests.targets import trees
from tests.weights.tiny_gguf import gguf

A40 = ("NVIDIA A40", 46068, 8.6)
L40S = ("NVIDIA L40S", 46068, 8.9)
T400 = ("NVIDIA T400 4GB", 4096, 7.5)
A100 = ("NVIDIA A100-SXM4-80GB", 81920, 8.0)
RTX_4090 = ("NVIDIA GeForce RTX 4090", 24564, 8.9)
RTX_5080 = ("NVIDIA GeForce RTX 5080", 16303, 12.0)
GB10 = ("NVIDIA GB10", "[N/A]", 12.1, "[N/A]")
SLICES = """\
GPU 0: NVIDIA A100-SXM4-80GB (UUID: GPU-aa)
  MIG 1g.10gb     Device  0: (UUID: MIG-b0)
  MIG 3g.40gb     Device  1: (UUID: MIG-b1)
"""


@pytest.fixture
def root(imgkit):
    imgkit.write("imgkit.yaml", "version: 1\nhost_root: host\n")
    imgkit.write("m/config.json", json.dumps(models.QWEN3_8B))
    imgkit.write("small/config.json", json.dumps(models.LLAMA_1B))
    imgkit.write("tiny.gguf", gguf())
    imgkit.env["PATH"] = ""
    return imgkit.folder / "host"


def words(result):
    return shlex.split(result.stdout.replace("\\\n", ""))


def planned(imgkit, *flags, model="m"):
    """Each word of the run line, with the one that follows it."""
    return dict(pairwise(words(imgkit("run", model, "--dry-run", *flags))))


def faults(imgkit, *arguments):
    """But for the engine and the weights, which these hosts lack."""
    findings = imgkit("check", *arguments, "--json", "--port", "auto", code=None).json()["findings"]
    lacking = ("engine-unreachable", "weights-incomplete", "disk-full")
    found = (each for each in findings if each["level"] in ("warn", "error"))
    return {each["kind"]: each["level"] for each in found if each["kind"] not in lacking}


def nvidia(*cards):
    return lambda root: trees.nvidia_cards(root, *cards)


def amd(name, pci_id, gfx, mib):
    return lambda root: trees.rocm_host(
        root, name=name, pci_id=pci_id, gfx_version=gfx, memory_mib=mib
    )


def ascend(name, mib=65536):
    return lambda root: trees.ascend_host(root, name=name, usage=f"0 / 0   2900 / {mib}")


UNLISTED = {
    "a40": (nvidia(A40), "vllm-openai:v0.35.0", "--gpus 1"),
    "h100-nvl": (nvidia(("NVIDIA H100 NVL", 95830, 9.0)), "vllm-openai:v0.35.0", "--gpus 1"),
    "gh200-480gb": (nvidia(("NVIDIA GH200 480GB", 97871, 9.0)), "openai:v0.35.0", "--gpus 1"),
    "rtx-5080": (nvidia(RTX_5080, RTX_5080), "vllm-openai:v0.35.0", "--gpus 2"),
    "mi210": (amd("AMD Instinct MI210", 0x740F, 90010, 65520), "rocm:v0.35.0", "DEVICES=0 "),
    "amd-gfx1100": (amd("", 0x744C, 110000, 24560), "rocm:v0.35.0", "DEVICES=0 "),
    "ascend-910b3": (ascend("910B3"), "vllm-ascend:v0.23.0 ", "/dev/devmm_svm"),
    "ascend-310p3": (ascend("310P3", 44280), "v0.23.0-310p", "--max-model-len 16384"),
    "ascend-910": (ascend("Ascend910"), "v0.23.0-a3", "/dev/davinci0"),
    "ascend-950dt": (ascend("Ascend950DT"), "v0.23.0-a5", "ascendnpu-ir"),
    "bw1100": (
        lambda root: trees.dcu_host(
            root, pci_id=0x6430, gfx_version=90308, series="BW1100", driver="6.3.30"
        ),
        "vllm:0.21.0",
        "HIP_VISIBLE_DEVICES=0 ",
    ),
    "trn3": (
        lambda root: trees.neuron_host(root, instance="trn3.48xlarge", family="Trn3", cores=4),
        "sdk2.32.0",
        "NEURON_RT_NUM_CORES=4",
    ),
}


@pytest.mark.parametrize("name", UNLISTED)
def test_a_card_that_no_table_lists_is_planned_for(imgkit, root, name):
    make_host, image, setting = UNLISTED[name]
    make_host(root)
    result = imgkit("run", "m", "--dry-run")
    assert f"hardware  {name}:" in result.stderr
    assert "warning" not in result.stderr
    line = " ".join(words(result))
    assert image in line
    assert setting in line
    assert faults(imgkit, "m") == {}
    (row,) = imgkit("fit", "m", "--hardware", name, "--json").json()
    assert f"{row['max_model_len']:,} tokens" in result.stderr
    length = "auto" if "context   about" in result.stderr else row["max_model_len"]
    assert f"--max-model-len {length}" in line
    assert image.strip() in imgkit("export", "m", "--format", "script").stdout


@pytest.mark.parametrize("name", ["rtx-5080", "ascend-310p3", "bw1100", "trn3"])
def test_a_saved_recipe_plans_for_that_card_on_any_machine(imgkit, root, tmp_path, name):
    UNLISTED[name][0](root)
    imgkit("new", "saved", "--from", "m")
    laptop = Imgkit(tmp_path / "laptop")
    laptop.write("recipes/saved.yaml", (imgkit.folder / "recipes/saved.yaml").read_text())
    laptop.write("m/config.json", json.dumps(models.QWEN3_8B))
    laptop("validate")
    report = laptop("check", "saved", "--hardware", name, "--json").json()
    assert name in report["findings"][0]["message"]
    assert name in laptop("list").stdout
    pod = laptop("export", "saved", "--format", "k8s").stdout
    assert ("huawei.com/Ascend310P" in pod) == (name == "ascend-310p3")
    assert "TRITON_ATTN" not in pod  # which the parent's own card would get


def test_a_listed_card_is_saved_by_its_name(imgkit, root):
    trees.nvidia_cards(root, ("NVIDIA L40S", 49140, 8.9))  # with ECC off
    imgkit("new", "saved", "--from", "m")
    saved = yaml.safe_load((imgkit.folder / "recipes/saved.yaml").read_text())
    assert saved["hardware"] == {"profile": "l40s"}


def test_fit_has_a_row_for_this_hosts_card(imgkit, root):
    trees.nvidia_cards(root, A40)
    assert imgkit("fit", "m", "--json").json()[0]["hardware"] == "a40"
    assert "Start it: imgkit run m\n" in imgkit("fit", "m", "--hardware", "a40").stdout
    assert planned(imgkit, "--hardware", "a40:1")["--gpus"] == "1"
    assert "unknown hardware" in imgkit("fit", "m", "--hardware", "a41", code=2).stderr


@pytest.mark.parametrize(
    ("cards", "gpus", "profile"),
    [
        ((T400, L40S), "device=1", "l40s"),
        ((T400, *[("Tesla T4", 15360, 7.5)] * 4, A40), "device=5", "a40"),
        (((*L40S, 41000), L40S), "device=1", "l40s"),
        (((*A100, 75000), A40), "device=1", "a40"),
        (((*L40S, 41000), (*L40S, 1500)), "device=1", "l40s"),
        ((RTX_5080, T400, RTX_5080), '"device=0,2"', "rtx-5080"),
        ((("Tesla V100-SXM2-32GB", 32768, 7.0), RTX_4090), "device=1", "rtx4090"),
    ],
)
def test_the_cards_that_are_sized_are_taken(imgkit, root, cards, gpus, profile):
    trees.nvidia_cards(root, *cards)
    result = imgkit("run", "m", "--dry-run")
    assert dict(pairwise(words(result)))["--gpus"] == gpus
    assert f"hardware  {profile}:" in result.stderr
    assert faults(imgkit, "m") == {}


def test_an_exported_model_keeps_its_cards_whatever_runs_on_them_today(imgkit, root):
    trees.nvidia_cards(root, T400, (*L40S, 41000), L40S)
    assert "--gpus device=1" in imgkit("export", "m", "--format", "script").stdout
    assert "nvidia.com/gpu: 1" in imgkit("export", "m", "--format", "k8s").stdout


def test_a_recipe_passes_over_a_display_card_too(imgkit, root):
    trees.nvidia_cards(root, T400, A40, L40S)
    keys = "version: 1\nextends: vllm-cuda\nmodel: {source: ../m}\n"
    assert planned(imgkit, model=imgkit.recipe(keys))["--gpus"] == "device=1"
    named = imgkit.recipe(keys + "hardware: {profile: l40s}")
    assert planned(imgkit, model=named)["--gpus"] == "device=2"


def test_named_cards_are_sized_as_they_are(imgkit, root):
    trees.nvidia_cards(root, T400, L40S)
    assert "does not fit on t400" in imgkit("run", "m", "--dry-run", "--devices", "0,").stderr


def test_busy_cards_are_refused_where_no_idle_one_would_do(imgkit, root):
    trees.nvidia_cards(root, T400, (*L40S, 41000))
    assert faults(imgkit, "m") == {"device-busy": "error"}


def test_another_vendors_display_card_is_passed_over(imgkit, root):
    trees.nvidia_cards(root, T400)
    trees.rocm_host(root, cards=1)
    assert "hardware  mi300x:" in imgkit("run", "m", "--dry-run").stderr


def test_a_processors_own_graphics_are_no_accelerator(imgkit, root):
    trees.rocm_host(root, cards=1, pci_id=0x164E, gfx_version=100306, memory_mib=512)
    result = imgkit("run", "tiny.gguf", "--dry-run")
    assert "hardware  cpu: amd-gfx1036 is too small" in result.stderr


def test_busy_chips_of_other_vendors_are_passed_over(imgkit, root):
    trees.rocm_host(root)
    trees.write(root, "sys/class/drm/renderD136/device/mem_info_vram_used", str(180 << 30))
    assert "HIP_VISIBLE_DEVICES=1" in planned(imgkit)


def expected_context(imgkit):
    said = imgkit("run", "m", "--dry-run").stderr
    return int(re.search(r"context +about ([\d,]+) tokens", said)[1].replace(",", ""))


def test_a_model_leaves_a_desktop_its_memory(imgkit, root):
    trees.nvidia_cards(root, RTX_4090)
    alone, whole = planned(imgkit), expected_context(imgkit)
    trees.nvidia_cards(root, (*RTX_4090, 2200))
    beside = planned(imgkit)
    assert "--gpu-memory-utilization" not in alone
    assert beside["--gpu-memory-utilization"] == "0.88"
    assert expected_context(imgkit) < whole
    assert faults(imgkit, "m") == {}


@pytest.mark.parametrize("cards", [[(*RTX_4090, 2200)], [A100, A40]])
def test_a_second_run_plans_what_the_first_one_started(imgkit, root, monkeypatch, cards):
    trees.nvidia_cards(root, *cards)
    first = words(imgkit("run", "m", "--dry-run"))
    trees.nvidia_cards(root, (*cards[0][:3], cards[0][1] - 900), *cards[1:])
    running = RunningPlan("cuda", (0,), tuple(first))
    monkeypatch.setattr(sharing, "running_plan", lambda workspace, name: running)
    assert words(imgkit("run", "m", code=3)) == first  # there is no engine to go on with


def test_a_card_with_the_hosts_memory_leaves_the_host_some(imgkit, root):
    trees.nvidia_cards(root, GB10, driver="580.95.05", memory_gib=120)
    assert planned(imgkit)["--gpu-memory-utilization"] == "0.75"
    assert planned(imgkit, "--server", "sglang")["--mem-fraction-static"] == "0.75"
    assert (
        planned(imgkit, "--", "--gpu-memory-utilization", 0.5)["--gpu-memory-utilization"] == "0.5"
    )
    name = imgkit.recipe("version: 1\nextends: vllm-cuda\nmodel: {source: ../m}")
    assert planned(imgkit, model=name)["--gpu-memory-utilization"] == "0.75"
    for model in ("m", "tiny.gguf"):
        memory = imgkit("check", model, "--json", code=None).json()["memory"]
        assert memory["available_mib"] == pytest.approx(0.75 * 120 * 1024, rel=0.01)


def test_a_card_in_mig_mode_offers_its_slices(imgkit, root):
    trees.nvidia_cards(root, A100, slices=SLICES)
    result = imgkit("run", "m", "--dry-run")
    assert "hardware  a100-80g-3g.40gb:" in result.stderr
    assert "device=0:1" in words(result)
    assert planned(imgkit, "--devices", "1,", model="small")["--gpus"] == "device=0:0"
    assert "CUDA_VISIBLE_DEVICES=MIG-b1" in planned(imgkit, "--set", "container.privileged=true")
    assert faults(imgkit, "m") == {}
    assert faults(imgkit, "small", "--devices", "1,2") == {"device-missing": "error"}

    trees.nvidia_cards(root, A100, slices=SLICES.splitlines()[0])
    assert "have no slices" in imgkit("check", "aiak-llama3-8b", code=3).stdout


@pytest.mark.parametrize(
    ("card", "driver", "server", "tag"),
    [
        (RTX_4090, "595.45.04", "vllm", ":v0.35.0"),
        (RTX_4090, "590.48.01", "vllm", "-cu129"),
        (RTX_5080, "580.95.05", "vllm", "-cu129"),
        (RTX_4090, "570.26", "vllm", "need driver 575"),
        (("NVIDIA TITAN RTX", 24576, 7.5), "550.54.15", "vllm", "need driver 575"),
        (("NVIDIA RTX A5000", 24564, 8.6), "580.95.05", "vllm", ":v0.35.0"),
        (A40, "550.54.15", "vllm", "-cu129"),
        (A40, "555.42.02", "vllm", "need driver 560"),
        (RTX_4090, "580.95.05", "sglang", "-cu129"),
        (A40, "580.95.05", "sglang", ":v1.0.1"),
        (RTX_4090, "570.26", "llamacpp", "server-cuda"),
        (RTX_4090, "550.54.15", "llamacpp", "need driver 570"),
        (A40, "535.54.03", "llamacpp", "server-cuda"),
        (RTX_4090, "550.54.15", "fastdeploy", "need driver 560"),
        (A40, "550.54.15", "fastdeploy", "12.6"),
    ],
)
def test_the_driver_that_an_image_needs_depends_on_the_brand(
    imgkit, root, card, driver, server, tag
):
    trees.nvidia_cards(root, card, driver=driver)
    model = "tiny.gguf" if server == "llamacpp" else "small"
    is_refused = tag.startswith("need")
    result = imgkit("run", model, "--dry-run", "--server", server, code=3 if is_refused else 0)
    assert tag in (result.stderr if is_refused else result.stdout)


@pytest.mark.parametrize(
    ("card", "setting", "level"),
    [
        (RTX_4090, "container.env.A=1", "error"),
        (RTX_4090, "container.env.VLLM_ENABLE_CUDA_COMPATIBILITY=1", "error"),
        (RTX_4090, "container.env.NVIDIA_DISABLE_REQUIRE=true", "warn"),
        (RTX_4090, "image.base=nvidia/cuda:13.2.1-base-ubuntu24.04", "error"),
        (A40, "image.base=nvidia/cuda:13.2.1-base-ubuntu24.04", "warn"),
        (A40, "container.env.A=1", None),
    ],
)
def test_a_recipes_image_is_held_to_the_same_drivers(imgkit, root, card, setting, level):
    trees.nvidia_cards(root, card, driver="580.95.05")
    name = imgkit.recipe("version: 1\nextends: vllm-cuda\nmodel: {source: ../small}")
    assert faults(imgkit, name, "--set", setting).get("driver-too-old") == level
