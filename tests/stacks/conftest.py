import pytest

# Tests that share an image share a worker, so that neither worker waits for the other's build.
_SHARE_THE_PADDLE_IMAGE = ("test_paddle", "test_compose", "test_bundle", "test_make_demo")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("stack"):
            is_paddle = any(name in item.nodeid for name in _SHARE_THE_PADDLE_IMAGE)
            in_subfolder = item.path.parent.name != "stacks"
            group = item.path.parent.name if in_subfolder else item.path.stem
            item.add_marker(pytest.mark.xdist_group("paddle" if is_paddle else group))
