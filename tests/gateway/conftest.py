import functools
from contextlib import ExitStack

import pytest

from tests.gateway.rig import KEY, OWN_KEY, SERVER_KEY, Gateway, Upstream
from tests.support.cli import Imgkit
from tests.support.images import docker


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return Imgkit(tmp_path_factory.mktemp("gateway"))


@pytest.fixture(scope="session")
def network(project):
    docker("network", "create", "--internal", project.unique)
    yield project.unique
    docker("network", "rm", project.unique)


@functools.cache
def host_on(network):
    """This host's address on a network, which is the first one."""
    subnet = docker("network", "inspect", "--format={{(index .IPAM.Config 0).Subnet}}", network)
    return subnet.rpartition(".")[0] + ".1"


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
            made = Upstream(host_on(network))
            stack.callback(made.close)
            return made

        yield make


@pytest.fixture
def upstream(gateway, new_upstream):
    """The one server behind the shared gateway."""
    opened = new_upstream().open()
    gateway.route({"one": opened.address})
    return opened
