import os

import pytest

# Stands for ssh: notes its arguments, and runs the remote command here.
SSH = """#!/bin/sh
echo "$@" > "$0.arguments"
while [ "$1" != -- ]; do shift; done
[ "$2" = node.invalid ] || { echo "ssh: Could not resolve hostname $2" >&2; exit 255; }
shift 2
DOCKER_HOST=$REAL_DOCKER_HOST exec "$@"
"""


@pytest.fixture
def ssh(imgkit):
    script = imgkit.write("bin/ssh", SSH)
    script.chmod(0o755)
    imgkit.env["PATH"] = f"{script.parent}:{os.environ['PATH']}"
    imgkit.env["REAL_DOCKER_HOST"] = os.environ.get("DOCKER_HOST", "")
    return script.with_suffix(".arguments")


@pytest.mark.engine
def test_a_build_and_a_run_go_through_ssh(imgkit, ssh, busybox):
    serve = {"server": "command", "command": ["echo", "from afar"]}
    name = imgkit.recipe({"image": {"base": busybox}, "serve": serve})
    done = imgkit.process("run", name, env={"DOCKER_HOST": "ssh://me@node.invalid:2222"})
    assert done.stdout.endswith("\nfrom afar\n")
    assert "Using the engine at ssh://me@node.invalid:2222" in done.stderr
    assert ssh.read_text().endswith("-l me -p 2222 -- node.invalid docker system dial-stdio\n")


def test_a_host_that_ssh_cannot_reach_exits_3(imgkit, ssh):
    error = imgkit.process("ps", env={"DOCKER_HOST": "ssh://other.invalid"}, code=3).stderr
    assert "Could not resolve hostname" in error
    assert "no Docker Engine answers at ssh://other.invalid" in error
