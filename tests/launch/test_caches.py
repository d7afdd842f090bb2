"""Which compile caches a launch keeps, and in which volume, in the printed line and each export."""

import re

import pytest

from builder import Workspace
from builder.bundle.script import launch_script
from tests.export.readers import pods, read_compose, read_script

ROOT = "VLLM_CACHE_ROOT"


@pytest.fixture
def recipe(imgkit):
    def write(parent="vllm-cuda"):
        return imgkit.recipe(f"version: 1\nextends: {parent}\nmodel: {{source: hf://example/m}}")

    return write


@pytest.fixture
def kept(imgkit, recipe):
    """The cache's volume in the printed line, and the variables that point into it."""

    def read(*flags, parent="vllm-cuda"):
        line = read_script(imgkit("run", recipe(parent), "--dry-run", *flags).stdout)
        for volume, target, _ in line.mounts:
            if volume.startswith("imgkit-cache-"):
                return volume, {k for k, v in line.env.items() if v.startswith(f"{target}/")}
        assert not any(value.startswith("/var/tmp/vllm") for value in line.env.values())
        return None, set()

    return read


TORCH = {"TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"}
ON_CUDA = {ROOT, *TORCH, "FLASHINFER_WORKSPACE_BASE", "CUDA_CACHE_PATH"}


@pytest.mark.parametrize(
    ("parent", "variables"),
    [
        ("vllm-cuda", ON_CUDA),
        ("vllm-rocm", {ROOT, *TORCH}),  # AITER's variable would hide its prebuilt kernels
        ("vllm-ascend", {ROOT, *TORCH}),
        ("vllm-neuron", {ROOT, *TORCH}),
        ("sglang-cuda", {"SGLANG_CACHE_DIR", "SGLANG_JIT_CACHE_DIR", *TORCH, "CUDA_CACHE_PATH"}),
        ("llamacpp-cuda", {"CUDA_CACHE_PATH"}),
        ("llamacpp-cpu", set()),
    ],
)
def test_each_server_and_target_has_its_own(kept, parent, variables):
    volume, found = kept(parent=parent)
    assert (found, volume is not None) == (variables, bool(variables))


def test_an_image_with_flashinfers_kernels_in_its_home_keeps_them_in_sight(kept):
    assert ON_CUDA - kept("--base=vllm/vllm-openai:v0.10.2")[1] == {"FLASHINFER_WORKSPACE_BASE"}


def test_whatever_could_spoil_a_cache_gets_another_volume(kept):
    two = "--set=serve.tensor_parallel=2"
    changes = [
        (),
        ("--base=vllm/vllm-openai:v0.32.0",),
        ("--hardware=h800",),
        ("--set=container.user=2000",),
        ("--name=copy",),
        (two, "--devices=0,1"),
        (two, "--devices=2,3"),
    ]
    assert len({kept(*flags)[0] for flags in changes}) == len(changes)


def test_other_settings_keep_the_volume(kept):
    assert kept("--port=9000", "--set=serve.context=512", "--devices=3,")[0] == kept()[0]


@pytest.mark.parametrize(
    "setting",
    [
        "container.compile_cache=false",
        "container.mounts=null",
        f"container.env.{ROOT}=/data/vllm",
        "container.env.XDG_CACHE_HOME=/data",
        "container.volumes=[mine:/root/.cache/vllm]",
        "container.volumes=[mine:/root/.cache]",
        "container.volumes=[mine:/root/.cache/vllm/torch_compile_cache]",
        "container.volumes=[mine:/home/vllm/.cache/vllm]",
    ],
)
def test_a_recipe_that_places_the_servers_cache_itself_gets_none(kept, setting):
    assert kept("--set", setting) == (None, set())


@pytest.mark.parametrize(
    ("setting", "left_out"),
    [
        ("container.env.TRITON_CACHE_DIR=/data", {"TRITON_CACHE_DIR"}),
        ("container.env.TRITON_CACHE_DIR=null", {"TRITON_CACHE_DIR"}),
        ("container.env_file=a.env", {"CUDA_CACHE_PATH"}),
        ("container.volumes=[mine:/root/.triton]", {"TRITON_CACHE_DIR"}),
        ("container.volumes=[mine:/root/.cache/huggingface]", set()),
    ],
)
def test_a_recipe_can_place_one_of_the_others(imgkit, kept, setting, left_out):
    imgkit.write("a.env", "CUDA_CACHE_PATH=/data\n")
    assert kept("--set", setting)[1] == ON_CUDA - left_out


def test_what_a_recipe_puts_in_var_tmp_does_not_outlive_its_container(imgkit, recipe, kept):
    line = read_script(imgkit("run", recipe("vllm-neuron"), "--dry-run").stdout)
    artifacts = line.env["NEURON_COMPILED_ARTIFACTS"]  # which is loaded whatever it was made for
    assert not any(artifacts.startswith(target) for _, target, _ in line.mounts)
    # No other folder is open to every user.
    assert kept("--set=container.user=2000", parent="vllm-neuron") == (None, set())


def test_an_imported_container_is_left_as_written(imgkit):
    imgkit.write("run.sh", "docker run --gpus all vllm/vllm-openai:v0.35.0 --model a/b")
    imgkit("import", "run.sh", "--name", "mine")
    assert "imgkit-cache" not in imgkit("run", "mine", "--dry-run").stdout


@pytest.mark.parametrize("format", ["script", "compose", "systemd", "quadlet"])
def test_an_export_uses_the_volume_of_run(imgkit, recipe, kept, format):
    text = imgkit("export", recipe(), "--format", format).stdout
    assert set(re.findall(r"imgkit-cache-[\w-]+", text)) == {kept()[0]}
    assert all(variable in text for variable in ON_CUDA)
    if format == "compose":
        assert read_compose(text)[0].env[ROOT] == "/var/tmp/vllm"


def test_a_bundles_script_uses_it_too(imgkit, recipe, kept):
    workspace = Workspace(imgkit.folder, imgkit.environ())
    script = launch_script(workspace.launch(workspace.recipe(recipe()))).text
    assert read_script(script).mounts == {(kept()[0], "/var/tmp", False)}


def pod_cache(imgkit, name, *flags):
    result = imgkit("export", name, "--format=k8s", *flags)
    spec = pods(result.stdout)[0]["spec"]
    [mount] = (m for m in spec["containers"][0]["volumeMounts"] if m["mountPath"] == "/var/tmp")
    [volume] = (each for each in spec["volumes"] if each["name"] == mount["name"])
    return mount, volume, result


def test_a_pod_needs_no_storage_and_says_how_to_keep_the_cache(imgkit, recipe):
    _, volume, result = pod_cache(imgkit, recipe())
    assert volume["emptyDir"] == {}
    assert "--volume-claim imgkit-cache=CLAIM" in result.stdout
    assert "imgkit-cache" not in result.stderr


def test_each_image_has_a_folder_of_its_own_in_a_claim(imgkit, recipe, kept):
    mount, volume, result = pod_cache(imgkit, recipe(), "--volume-claim=imgkit-cache=fast")
    assert (volume["persistentVolumeClaim"], mount["subPath"]) == ({"claimName": "fast"}, kept()[0])
    assert "compiles again" not in result.stdout
