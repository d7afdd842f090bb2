import pytest

from tests.support.registries import serve_registry, shell_recipe

STAMP = "cat /proc/sys/kernel/random/uuid > /made"


@pytest.fixture
def registry(imgkit, tmp_path):
    yield from serve_registry(imgkit, tmp_path / "registry")


@pytest.fixture
def recipe(imgkit, busybox):
    """Each build of it with no cache gives another image."""
    return shell_recipe(imgkit, busybox, STAMP)
