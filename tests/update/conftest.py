import pytest

from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES


@pytest.fixture
def hub(imgkit):
    with FakeHub(FILES) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": imgkit.folder / ".hub"}
        imgkit.env["no_proxy"] = "127.0.0.1"
        yield hub
