"""A stack on Docker 28 and on Podman, whose networks, DNS and statistics are their own."""

import os
import subprocess
import sys
import tempfile

import pytest

from tests.sandbox.nested import nested_engine
from tests.support.gateway import gateway_image
from tests.support.images import PYTHON_BASE, ROOT, docker

pytestmark = [pytest.mark.engine, pytest.mark.sandbox]

CHOSEN = [
    "tests/up/test_up.py::test_a_stack_starts_follows_its_file_and_leaves_nothing",
    "tests/up/test_up.py::test_a_stack_comes_back_as_after_a_reboot",
    "tests/up/test_upgrade.py::test_a_good_upgrade_failed_ones_and_a_rollback[one]",
]


@pytest.mark.parametrize("kind", ["containerd", "podman"])
def test_a_stack_starts_comes_back_and_upgrades(kind, tiny_python):
    with tempfile.TemporaryDirectory() as folder, nested_engine(kind, folder) as sandbox:
        # The sandbox has no network, with which to build the gateway.
        docker("save", f"--output={folder}/images", gateway_image(), PYTHON_BASE, tiny_python)
        docker(f"--host={sandbox.host}", "load", f"--input={folder}/images")
        env = os.environ | {"DOCKER_HOST": sandbox.host, "TMPDIR": folder}
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *CHOSEN]
        done = subprocess.run([*sandbox.on_its_network, *command], cwd=ROOT, env=env)
    assert done.returncode == 0
