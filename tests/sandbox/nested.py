"""A current Docker or Podman inside a container of this host's engine, with no network."""

import hashlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.images import ROOT, docker, has_image, one_at_a_time

KINDS = ("containerd", "overlay2", "podman")

# Less than --privileged, which a host that lacks one capability cannot give at all.
_RIGHTS = (
    *(f"--cap-add={name}" for name in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE")),
    *(f"--security-opt={name}=unconfined" for name in ("seccomp", "apparmor", "systempaths")),
    "--cgroupns=private",
)
# The container's own cgroups come read-only.
_PREPARE = """
findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET |
    xargs -n 1 mount -o remount,bind,rw
exec "$@"
"""


def engines_image():
    script = ROOT / "scripts/make-engines-image.sh"
    name = f"imgkit-test/engines:{hashlib.sha256(script.read_bytes()).hexdigest()[:12]}"
    with one_at_a_time("engines"):
        if not has_image(name):
            subprocess.run([script, name], check=True)
    return name


class Sandbox:
    """A container that may run containers. It sees `folder` and the repository at their paths."""

    def __init__(self, folder, command, options=()):
        self.folder = Path(folder)
        self.name = f"imgkit-test-sandbox-{os.urandom(4).hex()}"
        docker(
            *("run", "--detach", "--init", f"--name={self.name}", "--network=none", *_RIGHTS),
            *("--volume=/var/lib", f"--volume={folder}:{folder}", f"--volume={ROOT}:{ROOT}:ro"),
            *(*options, engines_image(), "sh", "-c", _PREPARE, "sh", *command),
        )
        pid = docker("inspect", "--format={{.State.Pid}}", self.name)
        self.on_its_network = ["nsenter", f"--target={pid}", "--net"]

    def wait_for(self, command, seconds=60):
        deadline = time.monotonic() + seconds
        while (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            if time.monotonic() > deadline:
                log = subprocess.getoutput(f"docker logs --tail=30 {self.name}")
                raise TimeoutError(f"{command} still fails: {done.stderr}\n{log}")
            time.sleep(0.3)
        return done.stdout

    def close(self):
        docker("rm", "--force", "--volumes", self.name)


@contextmanager
def nested_engine(kind, folder):
    """The sandbox, whose `host` is the value for DOCKER_HOST."""
    # Any name but podman.sock, for which imgkit prints a `podman` line that this host cannot run.
    host = f"unix://{folder}/{kind}-api.sock"
    if kind == "podman":
        command, options = ["podman", "system", "service", "--time=0", host], _for_podman(folder)
    else:
        store = f"--feature=containerd-snapshotter={str(kind == 'containerd').lower()}"
        command, options = ["dockerd", f"--host={host}", store], []
    sandbox = Sandbox(folder, command, options)
    sandbox.host = host
    try:
        sandbox.wait_for(["docker", f"--host={host}", "version"])
        yield sandbox
    finally:
        sandbox.close()


def _for_podman(folder):
    """There is no systemd in the container, and no right to raise a limit."""
    limits = [
        "{0}={1}:{1}".format(
            name, resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
        )
        for name in ("nofile", "nproc")
    ]
    files = {
        "containers.conf": f"[containers]\nlog_driver = 'k8s-file'\ndefault_ulimits = {limits}\n"
        "[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'file'\n",
        # Docker trusts a plain registry on loopback by itself.
        "registries.conf": "[[registry]]\nlocation = '127.0.0.1'\ninsecure = true\n",
    }
    for name, text in files.items():
        Path(folder, name).write_text(text)
    return [f"--volume={folder}/{name}:/etc/containers/{name}:ro" for name in files]


def run_on(kind, tests):
    """Run some of our tests on that engine, and on its network."""
    with tempfile.TemporaryDirectory() as folder, nested_engine(kind, folder) as sandbox:
        # The engine can mount only what is in the sandbox's folder.
        env = os.environ | {"DOCKER_HOST": sandbox.host, "TMPDIR": folder}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
        done = subprocess.run([*sandbox.on_its_network, *command], cwd=ROOT, env=env)
    assert done.returncode == 0
