import pytest

from tests.support.registries import shell_recipe

STAMP = "cat /proc/sys/kernel/random/uuid > /made"


@pytest.fixture
def recipe(imgkit, busybox):
    """Each build of it with no cache gives another image."""
    return shell_recipe(imgkit, busybox, STAMP)
