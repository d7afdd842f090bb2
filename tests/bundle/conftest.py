import pytest

from tests.support.cli import Imgkit
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES


@pytest.fixture
def far(imgkit, tmp_path):
    """Another project, which can reach no store of weights."""
    runner = Imgkit(tmp_path / "far side")
    runner.env = {**imgkit.env, **runner.env, "HF_HUB_OFFLINE": "1"}
    runner.unique = imgkit.unique
    return runner


@pytest.fixture
def hub(imgkit):
    with FakeHub(FILES) as server:
        imgkit.env |= {"HF_ENDPOINT": server.url, "no_proxy": "127.0.0.1"}
        yield server
