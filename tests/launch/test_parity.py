"""The printed line, pasted into a shell, makes the container that `run` makes."""

import subprocess

import pytest

from builder import LaunchOptions, Workspace, docker_run_lines
from builder.engine import creation
from builder.engine.connection import connect
from tests.support.containers import container_settings
from tests.support.shipped import SHIPPED

pytestmark = pytest.mark.engine

AWKWARD = """it's "x" $HOME `id` \\n a,b=c 中文\x1b[2J\nline"""


def test_a_real_run_and_its_pasted_line(imgkit, write_recipe):
    folder = imgkit.write('a, "b" $c 中/file', "").parent
    container = {
        "env": {"V": AWKWARD, "EMPTY": ""},
        "secrets": ["GIVEN"],
        "mounts": [{"source": str(folder), "target": "/m, n", "read_only": True}],
        "devices": ["/dev/null:/dev/other"],
        "groups": ["44"],
        "shm_size": "1.5m",
        "ipc": "shareable",
        "ulimits": {"nofile": "100:200"},
        "cap_add": ["SYS_PTRACE"],
        "security_opt": ["seccomp=unconfined"],
        "user": "7:7",
        "workdir": "/tmp",
        "healthcheck": False,
    }
    name = write_recipe(
        serve={"command": ["sh", "-c", "sleep 60", AWKWARD, ""]}, container=container
    )
    imgkit.env["GIVEN"] = AWKWARD
    line = imgkit("run", name, "--detach").stdout
    ours = container_settings(f"imgkit-{name}")
    subprocess.run(
        ["sh"], input=line, text=True, env=imgkit.environ(), check=True, capture_output=True
    )
    assert container_settings(f"imgkit-{name}") == ours
    assert f"V={AWKWARD}" in ours["Config"]["Env"]
    assert ours["Args"][-2:] == [AWKWARD, ""]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, LaunchOptions()) for name in SHIPPED),
        ("aiak-llama3-8b", LaunchOptions(devices=(1, 3))),
        ("paddle-qwen7b", LaunchOptions(devices="all", bind="0.0.0.0", port=9)),
    ],
)
def test_every_shipped_recipe(imgkit, busybox, name, options):
    """The engine creates a container whose devices are missing; only starting it would fail."""
    imgkit.write("imgkit.yaml", "version: 1\nhost_root: host")
    imgkit.recipe(f"version: 1\nextends: {name}")
    workspace = Workspace(imgkit.folder, imgkit.environ())
    workspace.launched_image = lambda recipe: busybox
    launch = workspace.launch(workspace.recipe(imgkit.unique), options)
    [plan] = launch.plans
    for mount in plan.mounts:
        if not mount.is_volume:
            imgkit.write(f"{mount.source}/file", "")
    ours = container_settings(creation.create(connect(workspace.environ), plan, detach=False))
    line = docker_run_lines(launch).replace("docker run", "docker create", 1)
    subprocess.run(
        ["sh"], input=line, text=True, env=imgkit.environ(), check=True, capture_output=True
    )
    assert container_settings(plan.name) == ours
