"""What a test needs from its machine. Lacking it is a skip at home, and a failure in CI."""

import functools
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest


def missing(what):
    pytest.skip(f"needs {what}")


def program(name):
    """The path of a program beside this Python, among those that .ci/run installs, or on PATH."""
    folders = (Path(sys.executable).parent, Path(__file__).parents[2] / ".cache/tools/bin")
    path = os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])
    return shutil.which(name, path=path) or missing(f"the program {name}")


@functools.cache
def has_engine():
    if shutil.which("docker") is None:
        return False
    return subprocess.run(["docker", "version"], capture_output=True).returncode == 0


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
