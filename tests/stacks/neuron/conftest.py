import pytest

from tests.stacks.neuron.rehearsal import Rehearsal
from tests.stacks.neuron.stand_in import neuron_base
from tests.support.images import docker, one_at_a_time
from tests.support.needs import program

CACHE_VOLUME = "imgkit-neuron-cache"


@pytest.fixture(scope="session")
def rehearsal(tmp_path_factory, python_base):
    program("micromamba")
    program("git")
    with one_at_a_time("neuron"):
        had_cache = CACHE_VOLUME in docker("volume", "ls", "--quiet").split()
        rehearsal = Rehearsal(tmp_path_factory.mktemp("neuron"), neuron_base(python_base))
        yield rehearsal
        if not had_cache:
            docker("volume", "rm", CACHE_VOLUME, check=False)
