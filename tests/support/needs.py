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


def search_path():
    """The programs beside this Python, then those that .ci/install fetches, then PATH."""
    folders = (Path(sys.executable).parent, Path(__file__).parents[2] / ".cache/tools/bin")
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])


def program(name):
    return shutil.which(name, path=search_path()) or missing(f"the program {name}")


@functools.cache
def compose_command():
    """The words that start Compose 2 or later. imgkit finds the same one on `search_path`."""
    for name, *rest in (["docker", "compose"], ["docker-compose"]):
        if path := shutil.which(name, path=search_path()):
            done = subprocess.run([path, *rest, "version", "--short"], capture_output=True)
            if done.returncode == 0 and not done.stdout.startswith(b"1."):
                return (path, *rest)
    return missing("Docker Compose 2 or later, which .ci/install fetches")


@functools.cache
def has_engine():
    if shutil.which("docker") is None:
        return False
    return subprocess.run(["docker", "version"], capture_output=True).returncode == 0


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]
