import pytest

from tests.patch.folders import installed_demo, write_files


@pytest.fixture
def site(tmp_path):
    return write_files(tmp_path / "site packages", installed_demo())
