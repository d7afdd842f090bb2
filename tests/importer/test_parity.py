"""On the real engine, a line and its recipe make containers with the same settings."""

import json
import shlex
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from builder import Workspace
from builder.engine import creation
from builder.engine.connection import connect
from tests.support.containers import container_settings
from tests.support.images import docker, import_busybox
from tests.support.needs import free_port

pytestmark = pytest.mark.engine

FLAGS = [
    ("--gpus", ["all", "2", "device=1", '"device=0,2"', '"device=0","capabilities=compute"']),
    ("--device", ["/dev/null", "/dev/null:/dev/neuron0", "/dev/kfd"]),
    ("-v", ["/usr:/host", "/usr:/host:ro", "/usr:/host:ro,z"]),
    ("--mount", ["type=bind,src=/usr,dst=/m,ro", 'type=bind,source=/usr,"target=/m, n"']),
    ("--tmpfs", ["/run/a", "/run/a:rw,size=1m"]),
    ("-p", ["127.0.0.1:8410:8000", "0.0.0.0:53:53/udp", "127.0.0.1:81-82:81-82"]),
    ("--ipc", ["host", "shareable"]),
    ("--pid", ["host"]),
    ("--shm-size", ["12GB", "1536m", "1.5g", "67108865"]),
    ("--ulimit", ["memlock=-1", "stack=67108864", "nofile=100:200"]),
    ("--cap-add", ["SYS_PTRACE", "IPC_LOCK"]),
    ("--cap-drop", ["MKNOD"]),
    ("--security-opt", ["seccomp=unconfined", "no-new-privileges"]),
    ("--group-add", ["video", "44"]),
    ("-u", ["root", "7", "7:8"]),
    ("-w", ["/tmp", "/a b"]),
    ("--restart", ["always", "unless-stopped", "on-failure:5"]),
    ("-m", ["120G", "512m"]),
    ("--cpus", ["0.5", "1"]),
    ("--cpuset-cpus", ["0"]),
    ("--log-opt", ["max-size=25m"]),
    ("--add-host", ["hub:192.0.2.1"]),
    ("--userns", ["host"]),
    ("--runtime", ["runc"]),
    ("--entrypoint", ["sh", "/bin/env"]),
]
TEXT = st.text("ab1 \n\t$`'\"\\{}[]#:,=*-~中", max_size=8) | st.sampled_from(
    ["no", "3.10", "0755", "null", "--port", "-1", "{port}", "{model}"]
)


@st.composite
def lines(draw):
    """The flags before the image, and the words after it."""
    flags = []
    for flag, values in draw(st.lists(st.sampled_from(FLAGS), max_size=10, unique_by=str)):
        value = draw(st.sampled_from(values))
        flags += [f"{flag}={value}"] if draw(st.booleans()) else [flag, value]
    flags += ["--read-only"] if draw(st.booleans()) else []
    for flag, name in (("-e", "A"), ("--env", "b_2"), ("--label", "team")):
        flags += [flag, f"{name}={draw(TEXT)}"]
    return flags, draw(st.lists(TEXT, max_size=4))


@pytest.fixture
def image(imgkit):
    """Has an ENTRYPOINT, a CMD and a variable of its own, as vendors' images do."""
    base = import_busybox(f"{imgkit.unique}/base:1")
    name, container = f"{imgkit.unique}/vendor:1", docker("create", base, "true")
    changes = ['ENTRYPOINT ["echo", "entry"]', 'CMD ["default"]', "ENV OWN=1"]
    docker("commit", *(f"--change={change}" for change in changes), container, name)
    docker("rm", container)
    return name


def comparable(container):
    """Without what import says that it changes: the name, --init and imgkit's labels."""
    found = container_settings(container)
    del found["Name"]
    found["HostConfig"].pop("Init", None)
    labels = found["Config"].pop("Labels", {})
    found["Config"]["Labels"] = {k: v for k, v in labels.items() if not k.startswith("imgkit.")}
    return found


def from_recipe(imgkit, name):
    workspace = Workspace(imgkit.folder, imgkit.environ())
    [plan] = workspace.launch(workspace.recipe(name)).plans
    plan = replace(plan, rotates_log=False)  # imgkit's own addition, where the engine sets no limit
    container = creation.create(connect(workspace.environ), plan, detach=False)
    (imgkit.folder / "recipes" / f"{name}.yaml").unlink()
    return comparable(container)


@settings(max_examples=30)
@given(line=lines())
@example(line=([word for flag, values in FLAGS for word in (flag, values[-1])], []))
def test_a_line_and_a_container_each_give_the_same_container(imgkit, image, line):
    name, (flags, command) = imgkit.unique, line
    text = shlex.join(["docker", "create", "--name", name, *flags, image, *command])
    subprocess.run(["sh"], input=text, text=True, check=True, capture_output=True)
    imgkit("import", "--container", name, "--name", f"{name}-2")
    original = comparable(name)
    imgkit.write("line.sh", text.replace("create", "run", 1).encode())
    assert imgkit("import", "line.sh", "--name", name, "--json").json()["not_carried"] == []
    assert from_recipe(imgkit, name) == original
    assert from_recipe(imgkit, f"{name}-2") == original


def test_an_imported_recipe_runs_the_vendors_image_and_fetches_nothing(imgkit, image):
    """The model is the container's own to download, so no hub is asked for its files."""
    imgkit.write("line.sh", f"docker run {image} vllm serve a/b")
    assert "hf://a/b" in imgkit("import", "line.sh", "--name", imgkit.unique).stdout
    done = imgkit("run", imgkit.unique, env={"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"})
    assert done.stdout.endswith("entry vllm serve a/b\n")
    assert not (imgkit.folder / "models").exists()
    compose = imgkit("export", imgkit.unique, "--format", "compose").stdout
    assert f"image: {image}\n" in compose or json.dumps(image) in compose
