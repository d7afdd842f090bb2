"""What is made on one engine works on each of the others (make test-engines)."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.sandbox.nested import KINDS, nested_engine
from tests.support.cli import Imgkit
from tests.support.images import docker, import_busybox
from tests.support.needs import program
from tests.support.recipes import NO_SITE_VARIABLES

pytestmark = [pytest.mark.engine, pytest.mark.sandbox, pytest.mark.xdist_group("across")]

REGISTRY = "127.0.0.1:5000"


class Host:
    """An engine, with a registry on its loopback. The registries share a folder, and act as one."""

    def __init__(self, sandbox, stack):
        self.sandbox = sandbox
        config = sandbox.folder / "registry.yml"
        storage = {"filesystem": {"rootdirectory": str(sandbox.folder / "registry")}}
        config.write_text(
            json.dumps({"version": "0.1", "storage": storage, "http": {"addr": REGISTRY}})
        )
        serve = [*sandbox.on_its_network, program("docker-registry"), "serve", config]
        registry = subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        stack.callback(registry.wait)
        stack.callback(registry.kill)
        knock = "import socket; socket.create_connection(('127.0.0.1', 5000))"
        sandbox.wait_for([*sandbox.on_its_network, sys.executable, "-Sc", knock])

    def docker(self, *arguments, **options):
        return docker(f"--host={self.sandbox.host}", *arguments, **options)

    def copy_in(self, image):
        self.docker("load", input=subprocess.check_output(["docker", "save", image]))

    def imgkit(self, folder, *arguments, code=0):
        """From outside the sandbox, so only the engine can reach the registry."""
        runner = Imgkit(folder)
        runner.env |= NO_SITE_VARIABLES | {"DOCKER_HOST": self.sandbox.host}
        runner.env["PATH"] = f"{Path(program('docker-buildx')).parent}:{os.environ['PATH']}"
        runner.env["BUILDX_CONFIG"] = runner.folder / ".buildx"
        return runner(*arguments, code=code)

    def digest(self, image):
        path, _, tag = image.removeprefix(f"{REGISTRY}/").partition(":")
        tags = self.sandbox.folder / f"registry/docker/registry/v2/repositories/{path}/_manifests"
        return (tags / f"tags/{tag}/current/link").read_text()


@pytest.fixture(scope="module")
def hosts():
    # No Unix socket fits under pytest's long folder names.
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        sandboxes = {kind: stack.enter_context(nested_engine(kind, folder)) for kind in KINDS}
        yield {kind: Host(sandbox, stack) for kind, sandbox in sandboxes.items()}


@pytest.fixture
def base(imgkit):
    """On this host's own engine, with a layer that no other test has."""
    return import_busybox(f"{imgkit.unique}/base:1", {"name": imgkit.unique})


def write_recipe(imgkit, base, **image):
    image = {"base": base, "steps": [{"run": "cp /name /made"}], **image}
    serve = {"server": "command", "command": ["cat", "/made"]}
    return imgkit.recipe({"image": image, "serve": serve})


def others(hosts, kind):
    return [host for name, host in hosts.items() if name != kind]


def publish(host, base):
    host.copy_in(base)
    host.docker("tag", base, f"{REGISTRY}/{base}")
    host.docker("push", f"{REGISTRY}/{base}")
    return f"{REGISTRY}/{base}"


def resolved(imgkit):
    (entry,) = yaml.safe_load((imgkit.folder / "imgkit.lock").read_text())["images"].values()
    return entry["resolved"]


@pytest.mark.parametrize("maker", KINDS)
def test_a_bundle_runs_on_the_others_and_is_loaded_once(imgkit, hosts, base, maker, tmp_path):
    name, bundle = write_recipe(imgkit, base), tmp_path / "b.tar"
    hosts[maker].copy_in(base)
    hosts[maker].imgkit(imgkit.folder, "bundle", name, "-o", bundle)
    subprocess.run(["tar", "-xf", bundle], cwd=tmp_path, check=True)
    for number, host in enumerate(others(hosts, maker)):
        folder = tmp_path / str(number)
        host.copy_in(base)
        assert host.imgkit(folder, "load", bundle, "--json").json()[0]["status"] == "loaded"
        assert "Loading" not in host.imgkit(folder, "load", bundle).stderr
        ran = host.imgkit(folder, "run", name)
        assert imgkit.unique in ran.stdout.splitlines()[-1]
        assert "Building" not in ran.stderr
        env = {**os.environ, "DOCKER_HOST": host.sandbox.host}
        script = ["sh", tmp_path / "b/start.sh", "--rm"]
        done = subprocess.run(script, env=env, capture_output=True, text=True)
        assert (done.stdout, "Loaded" in done.stderr) == (imgkit.unique, False), done.stderr


@pytest.mark.parametrize("maker", KINDS)
def test_a_lock_of_a_local_base_holds_on_the_others(imgkit, hosts, base, maker):
    name = write_recipe(imgkit, base)
    for host in hosts.values():
        host.copy_in(base)
    hosts[maker].imgkit(imgkit.folder, "lock", name)
    assert resolved(imgkit) == {"base_id": docker("inspect", "--format={{.Id}}", base)}
    for host in others(hosts, maker):
        host.imgkit(imgkit.folder, "build", name, "--locked")
    hosts[maker].copy_in(import_busybox(base, {"name": "another"}))
    refused = hosts[maker].imgkit(imgkit.folder, "build", name, "--locked", code=1)
    assert "the base is sha256:" in refused.stderr


@pytest.mark.parametrize("maker", KINDS)
def test_a_lock_and_a_pushed_tag_hold_on_the_others(imgkit, hosts, base, maker):
    base = publish(hosts[maker], base)
    name = write_recipe(imgkit, base)
    imgkit.write("imgkit.yaml", f"version: 1\nregistry: {REGISTRY}/team\n")
    hosts[maker].imgkit(imgkit.folder, "lock", name)
    assert resolved(imgkit) == {"base_digest": hosts[maker].digest(base)}
    build = (imgkit.folder, "build", name, "--locked", "--push", "--json")
    (made,) = hosts[maker].imgkit(*build).json()
    assert made["digest"] == hosts[maker].digest(made["image"])
    for host in hosts.values():
        (again,) = host.imgkit(*build, "--pull").json()
        assert (again["status"], again.get("pushed", False)) == ("unchanged", False)
        assert again["digest"] == host.digest(made["image"]) == made["digest"]


@pytest.mark.parametrize("kind", ["pushed", "as_is", "built"])
def test_a_bundle_gets_the_layers_that_a_pull_skipped(imgkit, hosts, base, kind, tmp_path):
    """The containerd store does not download layers that it has unpacked from a `docker load`."""
    maker, host, bundle = hosts["overlay2"], hosts["containerd"], tmp_path / "b.tar"
    host.copy_in(base)
    if kind == "pushed":
        name = write_recipe(imgkit, base)
        imgkit.write("imgkit.yaml", f"version: 1\nregistry: {REGISTRY}/team\n")
        maker.copy_in(base)
        maker.imgkit(imgkit.folder, "build", name, "--push")
    else:
        keys = {"as_is": True, "steps": []} if kind == "as_is" else {}
        name = write_recipe(imgkit, publish(maker, base), **keys)
    host.imgkit(imgkit.folder, "build", name, "--builder=sdk")

    refused = host.imgkit(imgkit.folder, "bundle", name, "-o", bundle, code=1)
    assert "only unpacked, and no registry gave them" in refused.stderr
    assert not bundle.exists()

    command = [sys.executable, "-m", "builder", "bundle", name, "-o", bundle]
    env = imgkit.environ(NO_SITE_VARIABLES | {"DOCKER_HOST": host.sandbox.host})
    subprocess.run([*host.sandbox.on_its_network, *command], cwd=imgkit.folder, env=env, check=True)
    loaded = hosts["podman"].imgkit(tmp_path / "far", "load", bundle, "--json").json()
    assert loaded[0]["status"] == "loaded"


def test_another_platform_is_built_with_buildkit_or_refused(imgkit, hosts):
    host = hosts["containerd"]
    other = "arm64" if os.uname().machine == "x86_64" else "amd64"
    imgkit.write("recipes/file", "text")
    steps = [{"copy": {"from": "file", "to": "/file"}}]
    name = write_recipe(imgkit, "scratch", platform=f"linux/{other}", steps=steps)
    refused = host.imgkit(imgkit.folder, "build", name, "--builder=sdk", code=3)
    assert "classic builder" in refused.stderr
    image = host.imgkit(imgkit.folder, "build", name, "--json").json()[0]["image"]
    assert host.docker("inspect", "--format={{.Architecture}}", image) == other


@pytest.mark.parametrize("kind", KINDS)
def test_a_gpu_reaches_the_container_by_cdi(imgkit, hosts, base, kind):
    host = hosts[kind]
    devices = [{"name": n, "containerEdits": {"env": [f"CARD={n}"]}} for n in ("0", "1", "all")]
    spec = json.dumps({"cdiVersion": "0.6.0", "kind": "nvidia.com/gpu", "devices": devices})
    write = "mkdir -p /etc/cdi && cat >/etc/cdi/nvidia.json"
    docker("exec", "--interactive", host.sandbox.name, "sh", "-c", write, input=spec)
    imgkit.write("host/etc/cdi/nvidia.json", spec)
    imgkit.write("imgkit.yaml", "version: 1\nhost_root: host\n")
    host.copy_in(base)
    image = {"base": base, "template": "cpu.Dockerfile.j2"}
    serve = {"server": "command", "command": ["sh", "-c", "echo card $CARD"]}
    name = imgkit.recipe({"target": "cuda", "image": image, "serve": serve})
    flags = ("--hardware=a100-80g:2", "--devices=1,", "--skip-check=device-missing")
    assert host.imgkit(imgkit.folder, "run", name, *flags).stdout.endswith("card 1\n")
    if kind == "podman":
        at_home = {"DOCKER_HOST": "unix:///run/podman/podman.sock"}
        line = imgkit("run", name, *flags, "--dry-run", env=at_home).stdout
        assert line.startswith("podman run")
        assert docker("exec", host.sandbox.name, "sh", "-c", line) == "card 1"


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_run_finds_the_first_with_its_mounts(imgkit, hosts, base, kind):
    host = hosts[kind]
    folder = host.sandbox.folder / f'{imgkit.unique}, "b" $c'
    folder.mkdir()
    (folder / "file").write_text("mounted")
    host.copy_in(base)
    mounts = [{"source": str(folder), "target": "/m, n", "read_only": True}, "/etc:/host:ro"]
    serve = {"server": "command", "command": ["sleep", "600"]}
    name = imgkit.recipe({"image": {"base": base}, "serve": serve, "container": {"mounts": mounts}})
    host.imgkit(imgkit.folder, "run", name, "--detach")
    assert "already" in host.imgkit(imgkit.folder, "run", name, "--detach").stderr
    script = "cat '/m, n/file'; touch '/m, n/new' || echo ' read-only'"
    assert host.docker("exec", f"imgkit-{name}", "sh", "-c", script) == "mounted read-only"
    host.imgkit(imgkit.folder, "stop", name)
