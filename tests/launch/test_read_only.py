"""`container.read_only`, and the places that a known server still writes to."""

import pytest

from builder import Workspace

KNOWN = {"extends": "paddle-cpu-smollm2"}


def plan_of(imgkit, keys, **container):
    name = imgkit.recipe({**keys, "container": {"read_only": True, **container}})
    workspace = Workspace(imgkit.folder, imgkit.environ())
    return workspace.launch(workspace.recipe(name)).plans[0]


@pytest.mark.parametrize(
    ("container", "tmpfs", "home"),
    [
        ({}, ("/tmp:exec",), "/tmp"),
        ({"tmpfs": ["/tmp/:size=1g"]}, ("/tmp/:size=1g",), "/tmp"),
        ({"mounts": ["scratch:/tmp"]}, (), "/tmp"),
        ({"env": {"HOME": "/data"}}, ("/tmp:exec",), "/data"),
        ({"env": {"HOME": None}}, ("/tmp:exec",), None),
        ({"mounts": ["hub:/root/.cache/huggingface"]}, ("/tmp:exec",), None),
        ({"read_only": False}, (), None),
    ],
)
def test_a_known_server_gets_what_its_recipe_does_not_place(imgkit, container, tmpfs, home):
    plan = plan_of(imgkit, KNOWN, **container)
    assert (plan.tmpfs, plan.env.get("HOME")) == (tmpfs, home)


def test_a_pod_takes_the_scratch_space_with_no_warning(imgkit):
    name = imgkit.recipe({**KNOWN, "container": {"read_only": True}})
    exported = imgkit("export", name, "--format", "k8s")
    assert "mountPath: /tmp\n" in exported.stdout
    assert "tmpfs" not in exported.stderr


@pytest.mark.engine
def test_a_command_can_write_nowhere(imgkit, busybox):
    serve = {"server": "command", "command": ["touch", "/new"]}
    name = imgkit.recipe({"image": {"base": busybox}, "serve": serve})
    imgkit("run", name)
    refused = imgkit("run", name, "--set", "container.read_only=true", code=1)
    assert "Read-only file system" in refused.stdout + refused.stderr
