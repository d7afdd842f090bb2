import json

import pytest

from builder.targets.detect import detect
from tests.check import models
from tests.check.cases import check
from tests.export.readers import pods, read_script
from tests.targets import trees

RECIPE = {
    "extends": "vllm-rocm",
    "target": "rocm",
    "model": {"source": "hf://example/model", "shape": models.QWEN_32B},
}


@pytest.fixture
def host(imgkit):
    imgkit.write("imgkit.yaml", "version: 1\nhost_root: host")
    return imgkit.folder / "host"


def test_cards_are_read_from_the_topology(host):
    found = detect("rocm", trees.rocm_host(host), {})
    assert (found.profile.name, found.profile.gfx, found.device_ids) == ("mi300x", "gfx942", (0, 1))
    assert [device.used_mib for device in found.devices] == [280, 281]


def test_an_unlisted_card_keeps_what_it_reports(host):
    trees.rocm_host(
        host, pci_id=0x740F, gfx_version=90010, memory_mib=65520, name="AMD Instinct MI210"
    )
    profile = detect("rocm", host, {}).profile
    assert (profile.name, profile.gfx, profile.memory_mib) == ("mi210", "gfx90a", 65520)


def test_amd_and_hygon_do_not_take_each_others_cards(tmp_path):
    assert detect("dcu", trees.rocm_host(tmp_path / "amd"), {}) is None
    assert detect("rocm", trees.dcu_host(tmp_path / "hygon"), {}) is None


@pytest.mark.parametrize("wrap", [lambda items: items, lambda items: {"gpu_data": items}])
def test_amd_smi_answers_where_the_topology_is_hidden(host, wrap):
    asic = {"market_name": "N/A", "device_id": "0x74b9", "target_graphics_version": "gfx942"}
    items = [{"gpu": 0, "asic": asic, "vram": {"size": {"value": 261824, "unit": "MB"}}}]
    trees.device_node(host, "dev/kfd")
    trees.tool(host, "opt/rocm/bin/amd-smi", json.dumps(wrap(items)))
    profile = detect("rocm", host, {}).profile
    assert (profile.name, profile.memory_mib) == ("mi325x", 261824)


def test_a_launch_gets_the_nodes_and_one_filter_and_no_driver(imgkit):
    name = imgkit.recipe(RECIPE)
    script = imgkit("export", name, "--format", "script", "--devices", "1,").stdout
    assert "--device /dev/kfd" in script
    container = read_script(script)
    assert [key for key in container.env if "VISIBLE" in key] == ["HIP_VISIBLE_DEVICES"]
    from_the_host = [source for source, _, _ in container.mounts if source.startswith("/")]
    assert (container.env["HIP_VISIBLE_DEVICES"], len(from_the_host)) == ("1", 1)
    (pod,) = pods(imgkit("export", name, "--format", "k8s").stdout)
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"amd.com/gpu": 1}


@pytest.mark.parametrize(("gfx_version", "level"), [(90402, "ok"), (90008, "error")])
def test_the_image_must_be_built_for_the_card(imgkit, host, gfx_version, level):
    trees.rocm_host(host, pci_id=0x1234, gfx_version=gfx_version)
    assert check(imgkit, RECIPE).level("gfx-arch-mismatch") == level
