"""ray_cluster.py on real Ray, in containers on a network that leads nowhere."""

import json
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from builder.inside import ray_cluster
from tests.stacks.dcu.containers import INSIDE, exit_status, logs, open_sockets, wait_for_line
from tests.support.images import docker

pytestmark = pytest.mark.stack

SERVER = ("--", "python3", "/inside/ray_server.py")
CLIENT_PORT, DASHBOARD_PORT = 10001, 8265


@pytest.fixture(scope="session", params=["the image's", "current"])
def ray(request, tmp_path_factory, pip, python_base):
    """An image, and a folder that holds Ray if the image does not."""
    folder, has_tokens = tmp_path_factory.mktemp("ray"), request.param == "current"
    if has_tokens:
        requirements = ("--requirement", Path(__file__).with_name("current_ray.txt"))
        pip("install", "--python-version=3.11", "--target", folder, "--no-compile", *requirements)
    folder.chmod(0o755)
    image = python_base if has_tokens else request.getfixturevalue("stand_in")
    return SimpleNamespace(image=image, folder=folder, has_tokens=has_tokens)


@pytest.fixture
def start(network, ray):
    """Start ray_cluster.py as a container's first process, and return the container's name."""
    started = []

    def start_node(address, *arguments, token="", mode=""):
        started.append(name := f"imgkit-test-ray-{uuid.uuid4().hex[:8]}")
        docker(
            *("run", "--detach", "--name", name, "--network", network.name, "--ip", address),
            *(["--network-alias=leader"] if arguments[0] == "head" else []),
            *("-v", f"{ray_cluster.__file__}:/ray_cluster.py:ro", "-v", f"{INSIDE}:/inside:ro"),
            *(["-e", f"RAY_AUTH_MODE={mode}"] if mode else []),
            *("-e", "RAY_gcs_rpc_server_reconnect_timeout_s=10"),  # a minute by default
            *("-e", f"RAY_AUTH_TOKEN={token}", "-v", f"{ray.folder}:/packages:ro"),
            *("-e", "PYTHONPATH=/inside/recorder:/packages", "--shm-size=1g"),
            *("-e", "PATH=/packages/bin:/opt/venv/bin:/usr/local/bin:/usr/bin:/bin", ray.image),
            *("python3", "/ray_cluster.py", *arguments),
        )
        return name

    yield start_node
    docker("rm", "--force", *started)


def hosts_contacted(container):
    return set(docker("exec", container, "cat", "/tmp/hosts-contacted").split())


def test_on_loopback_ray_stays_there_and_takes_its_server_down_with_it(start, network):
    head = start(network.head, "head", "--address", "127.0.0.1", "--gpus", 1, "--cpus", 16, *SERVER)
    assert json.loads(wait_for_line(head, "serving ")) == {"cards": ["127.0.0.1"], "cpus": 16}

    beyond_loopback, ports = open_sockets(head)
    assert beyond_loopback == []
    assert 6379 in ports
    assert not ports & {CLIENT_PORT, DASHBOARD_PORT}
    assert hosts_contacted(head) - {"localhost"} == {"127.0.0.1"}

    kill_ray = (
        "import psutil; [p.kill() for p in psutil.process_iter() if p.name() == 'gcs_server']"
    )
    docker("exec", head, "python3", "-c", kill_ray, check=False)
    assert exit_status(head) == 1
    assert "imgkit: Ray stopped on 127.0.0.1" in logs(head)


@pytest.mark.parametrize("ray", ["current"], indirect=True)
def test_a_ray_that_has_tokens_does_not_start_without_one(start, network):
    """imgkit sets this mode for several nodes."""
    several = ("--address", network.head, "--gpus", 1, "--nodes", 2)
    head = start(network.head, "head", *several, *SERVER, mode="token")
    assert exit_status(head) == 1
    assert "no authentication token was found" in logs(head)


def test_a_worker_that_starts_first_finds_its_head_by_name(start, network, ray):
    joining = ("--address", network.worker, "--gpus", 1, "--head", "leader:6379")
    worker = start(network.worker, "worker", *joining, token="shared")
    head = start(
        network.head,
        "head",
        "--address",
        network.head,
        "--gpus",
        2,
        "--nodes",
        2,
        *SERVER,
        token="shared",
    )
    cards = json.loads(wait_for_line(head, "serving "))["cards"]
    assert cards == [network.head, network.head, network.worker]

    assert 6379 in dict(open_sockets(head)[0])
    ours = {network.head, network.worker, "leader", "127.0.0.1", "localhost", "0.0.0.0"}
    assert {network.head} <= hosts_contacted(head) <= ours
    # On a worker, `ray start` asks the kernel for its route to 8.8.8.8, which sends nothing.
    assert {network.head} <= hosts_contacted(worker) <= {*ours, "8.8.8.8"}

    if ray.has_tokens:
        status = (
            "timeout",
            "60",
            "python3",
            "/packages/bin/ray",
            "health-check",
            f"--address={network.head}:6379",
        )
        said = 'RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$0 "$@" >/dev/null 2>&1; echo $?'
        assert docker("exec", worker, "sh", "-c", said, "shared", *status) == "0"
        assert docker("exec", worker, "sh", "-c", said, "a-guess", *status) == "1"

    docker("kill", "--signal=TERM", head)
    assert exit_status(head) == 7
    assert exit_status(worker) == 1
