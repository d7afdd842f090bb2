from contextlib import ExitStack

import pytest

from tests.gateway.rig import KEY, OWN_KEY, SERVER_KEY, Gateway, Upstream, private_network
from tests.support.cli import Imgkit


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return Imgkit(tmp_path_factory.mktemp("gateway"))


@pytest.fixture(scope="session")
def network(project):
    with private_network(project.unique) as made:
        yield made


@pytest.fixture(scope="session")
def gateway(project, network):
    """One gateway for most tests. Each of them writes the routes that it needs."""
    keys = {"GATEWAY_KEYS": f"first , {KEY},,", "GATEWAY_API_KEY": OWN_KEY}
    started = Gateway(project, network, SERVER_KEY=SERVER_KEY, **keys)
    yield started
    started.remove()


@pytest.fixture
def new_gateway(project, network):
    with ExitStack() as stack:

        def start(*flags, **env):
            started = Gateway(project, network, *flags, **env)
            stack.callback(started.remove)
            return started

        yield start


@pytest.fixture
def new_upstream(network):
    with ExitStack() as stack:

        def make():
            made = Upstream(network.host)
            stack.callback(made.close)
            return made

        yield make


@pytest.fixture
def upstream(gateway, new_upstream):
    """The one server behind the shared gateway."""
    opened = new_upstream().open()
    gateway.route({"one": opened.address})
    return opened
