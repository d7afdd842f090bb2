"""Running scripts in the stand-in, and watching the containers that the tests start."""

import json
import os
import subprocess
import time
from pathlib import Path

from tests.support.images import docker

INSIDE = Path(__file__).with_name("inside")
PATIENCE_SECONDS = 900
QUESTION = "Why is the sky blue?"
YARN = {
    "rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 32768}
}
OFFLINE = ("VLLM_HOST_IP=127.0.0.1", "GLOO_SOCKET_IFNAME=lo", "VLLM_NO_USAGE_STATS=1")


def run_script(site, image, script, *arguments, data=None, packages=None, env=()):
    """Run one of inside/ with DTK loaded and no network. Return the JSON that it prints last.

    The folder `data` appears as /data, and `packages` come before the image's own.
    """
    folders = {"/inside": INSIDE, "/opt/hyhal": site.folder / "host/opt/hyhal"}
    folders |= {"/data": data, "/packages": packages}
    output = docker(
        *("run", "--rm", "--network=none", "--shm-size=1g", f"--user={os.getuid()}"),
        *(f"--volume={folder}:{path}" for path, folder in folders.items() if folder),
        *(f"--env={each}" for each in ("HOME=/tmp", "USER=tester", "PYTHONPATH=/packages")),
        *(f"--env={each}" for each in (*OFFLINE, *env)),
        *(image, "bash", "-c", 'source /opt/dtk/env.sh; exec python3 -B "$@"', "bash"),
        *(f"/inside/{script}", *arguments),
        timeout=PATIENCE_SECONDS,
    )
    return json.loads(output.splitlines()[-1])


def logs(container):
    command = ["docker", "logs", container]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def exit_status(container):
    return int(docker("wait", container, timeout=PATIENCE_SECONDS))


def wait_for_line(container, start):
    """Return the rest of the first line of the log that begins with `start`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        is_running = docker("inspect", "--format={{.State.Running}}", container) == "true"
        log = logs(container)
        for line in log.splitlines():
            if line.startswith(start):
                return line.removeprefix(start)
        assert is_running and time.monotonic() < deadline, log[-6000:]
        time.sleep(1)


def open_sockets(container):
    """The (port, command) of each socket that listens beyond loopback, and every port in use."""
    script = (INSIDE / "list_sockets.py").read_text()
    sockets = json.loads(docker("exec", container, "python3", "-c", script))
    beyond = [(port, command) for address, port, command in sockets if "127.0.0.1" not in address]
    return beyond, {port for _, port, _ in sockets}
