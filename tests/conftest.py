import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support import images
from tests.support.cli import Imgkit
from tests.support.needs import has_engine, missing
from tests.support.registries import serve_registry
from tests.support.tiny_python import tiny_python as make_tiny_python

pytest_plugins = ["tests.support.recipes"]

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# A shell's background job ignores Ctrl-C, and so would the children that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def needs_engine(item):
    return bool(item.get_closest_marker("engine") or item.get_closest_marker("stack"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if needs_engine(item) and not has_engine():
        missing("a Docker Engine")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture
def imgkit(tmp_path, request):
    runner = Imgkit(tmp_path / "project")
    if not needs_engine(request.node):
        runner.env["DOCKER_HOST"] = f"unix://{tmp_path}/no-engine.sock"
    yield runner
    if needs_engine(request.node):
        runner.clean_up()


@pytest.fixture
def registry(imgkit, tmp_path):
    yield from serve_registry(imgkit, tmp_path / "registry")


@pytest.fixture(scope="session")
def busybox():
    return images.busybox()


@pytest.fixture(scope="session")
def tiny_python():
    return make_tiny_python()


@pytest.fixture(scope="session")
def python_base():
    return images.python_base()
