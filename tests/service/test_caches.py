"""A compile cache on a real engine: who finds it, who does not, and when `prune` takes it."""

import json
import subprocess

import pytest

from builder import Workspace
from builder.engine.caches import fit_cache, make_volume
from builder.engine.connection import connect
from builder.hardware.devices import Hardware
from builder.launch.planner import plan_launch
from builder.plan.launch import LaunchOptions
from builder.service.record import PLAN_LABEL
from tests.support.images import docker
from tests.support.recipes import FAKE_VLLM

pytestmark = pytest.mark.engine

# Put before the fake server: it counts its starts in the cache.
COUNTING = """
import os
if root := os.environ.get("VLLM_CACHE_ROOT"):
    os.makedirs(root, exist_ok=True)
    print(f"earlier starts: {len(os.listdir(root))}", flush=True)
    open(f"{root}/{os.urandom(8).hex()}", "w").write("x" * 5000)
"""
OFF = "--set=container.compile_cache=false"


@pytest.fixture
def name(imgkit, vllm_recipe):
    imgkit.write("code/vllm/entrypoints/openai/api_server.py", COUNTING + FAKE_VLLM.read_text())
    return vllm_recipe


def earlier_starts(imgkit, name, *flags):
    imgkit("run", name, "--detach", *flags)
    log = imgkit("logs", name).stdout
    return int(log.partition("earlier starts: ")[2].split()[0])


def volumes(imgkit):
    return docker("volume", "ls", "--quiet", "--filter", f"name={imgkit.unique}").split()


def prunable(imgkit, *flags):
    return [
        each["name"] for each in imgkit("prune", "--caches", "--dry-run", "--json", *flags).json()
    ]


def test_a_second_container_finds_the_cache_until_it_is_pruned(imgkit, name):
    as_user = "--set=container.user=1234:1234"  # in an image with no /var/tmp
    assert earlier_starts(imgkit, name, as_user) == 0
    assert earlier_starts(imgkit, name, as_user, "--replace", "--set=serve.context=64") == 1
    assert prunable(imgkit) == []
    imgkit("stop", name)
    assert earlier_starts(imgkit, name, as_user) == 2
    imgkit("stop", name)

    [volume] = volumes(imgkit)
    theirs = docker("volume", "create", f"imgkit-cache-{imgkit.unique}-0123456789abcdef").strip()
    [removed] = imgkit("prune", "--caches", "--yes", "--json").json()
    assert (removed["kind"], removed["name"], removed["bytes"] >= 15000) == ("cache", volume, True)
    assert volumes(imgkit) == [theirs]


def test_a_tag_that_moved_gets_another_volume_and_a_rollback_keeps_its_own(
    imgkit, name, tiny_python
):
    tag = f"{imgkit.unique}/server:latest"
    flags = ("--set=image.as_is=true", f"--base={tag}", "--set=serve.args.seed=1")
    serve = f"#!/opt/venv/bin/python3\n{COUNTING}{FAKE_VLLM.read_text()}"
    imgkit.write("code/bin/vllm", serve).chmod(0o755)

    def publish(change):
        docker("create", "--name", f"{imgkit.unique}-draft", tiny_python, "none")
        path = "ENV PATH=/code/bin:/opt/venv/bin:/bin"
        docker("commit", "--change", path, "--change", change, f"{imgkit.unique}-draft", tag)
        docker("rm", f"{imgkit.unique}-draft")
        return docker("image", "inspect", "--format={{.Id}}", tag).strip()

    old = publish("ENV RELEASE=1")
    docker("tag", old, f"{imgkit.unique}/server:old")
    assert earlier_starts(imgkit, name, *flags) == 0
    publish("ENV RELEASE=2 TRITON_CACHE_DIR=/opt/prebuilt")
    assert earlier_starts(imgkit, name, *flags, "--replace") == 0
    assert "TRITON_CACHE_DIR=/opt/prebuilt" in docker("inspect", f"imgkit-{name}")
    assert "already running" in imgkit("run", name, "--detach", *flags).stderr
    assert (len(volumes(imgkit)), prunable(imgkit)) == (2, [])
    imgkit("stop", name)
    assert earlier_starts(imgkit, name, *flags) == 1


def test_another_driver_gets_another_volume(imgkit, busybox):
    name = imgkit.recipe("version: 1\nextends: vllm-cuda\nmodel: {source: hf://example/m}")
    workspace = Workspace(imgkit.folder, imgkit.environ())
    recipe, engine = workspace.recipe(name), connect(workspace.environ)
    profile = workspace.launch(recipe).hardware.profile

    def volume(driver):
        found = [Hardware(profile, 1, driver_version=driver)]
        [plan] = plan_launch(recipe, busybox, workspace.site, LaunchOptions(), found).plans
        make_volume(engine, plan := fit_cache(engine, plan))
        return plan.cache.volume

    first, second, again = map(volume, ["580.1", "595.2", "580.1"])
    assert first == again != second


def test_a_server_from_before_the_caches_is_left_running(imgkit, name):
    line = imgkit("run", name, "--detach", OFF).stdout
    assert "cache: false -> true" in imgkit("run", name, "--detach", code=1).stderr
    labels = json.loads(docker("inspect", "--format={{json .Config.Labels}}", f"imgkit-{name}"))
    record = json.loads(labels[PLAN_LABEL])
    del record["cache"]
    for label in ([], ["--label", f"{PLAN_LABEL}={json.dumps(record)}"]):
        docker("rm", "--force", f"imgkit-{name}")
        script = line.replace("docker run", 'docker run "$@"', 1)
        subprocess.run(["sh", "-c", script, "sh", *label], check=True, capture_output=True)
        assert "already running" in imgkit("run", name, "--detach").stderr
    assert volumes(imgkit) == []


def test_an_export_fills_a_volume_that_prune_keeps_for_it(imgkit, name, python_base):
    flags = (f"--base={python_base}", "--set=container.user=1234")
    imgkit("build", name, *flags)
    imgkit("export", name, *flags, "--format=script", "--output=start.sh")
    for count in range(2):
        subprocess.run(["sh", "start.sh", "--detach"], cwd=imgkit.folder, check=True)
        assert earlier_starts(imgkit, name, *flags) == count  # `run` finds it already running
        imgkit("stop", name)

    [volume] = volumes(imgkit)
    assert prunable(imgkit, "--release-all") == []
    (imgkit.folder / "start.sh").unlink()
    assert prunable(imgkit) == []
    assert prunable(imgkit, "--release", volume) == [volume]
