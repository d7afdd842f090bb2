"""What a container's log does not say: how it ended, where it listens, what its probe gets.

Each fact is a line that starts with `imgkit:`, which is diagnosed as if the log held it.
"""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from builder.client import Refused, Unreachable, require_healthy
from builder.common.errors import ImgkitError, WorkError
from builder.diagnose.figures import Setup
from builder.engine import containers
from builder.plan.launch import Endpoint
from builder.recipe.models import is_model
from builder.service.instances import Instance, find_instances, how_it_ended, last_log
from builder.service.reaching import UnknownCertificate, is_reachable, server_of
from builder.service.readiness import NO_SUCH_PATH, endpoint_of
from builder.workspace import Workspace

_SOCKET_TABLES = ("cat", "/proc/net/tcp", "/proc/net/tcp6")
_LISTENING = re.compile(r"^ *\d+: ([0-9A-F]{8}|[0-9A-F]{32}):([0-9A-F]{4}) \S+ 0A ", re.MULTILINE)


def listeners(tables: str) -> dict[int, bool]:
    """Each open port in the kernel's socket tables, and whether it is open beyond loopback."""
    ports: dict[int, bool] = {}
    for words, port in _LISTENING.findall(tables):
        # Each 32-bit word of an address is printed in the processor's byte order.
        packed = b"".join(bytes.fromhex(word)[::-1] for word in re.findall(".{8}", words))
        address = ipaddress.ip_address(packed)
        is_open = not (getattr(address, "ipv4_mapped", None) or address).is_loopback
        ports[int(port, 16)] = is_open or ports.get(int(port, 16), False)
    return ports


def listening_ports(
    workspace: Workspace, instance: Instance, endpoint: Endpoint
) -> dict[int, bool]:
    """The container's `listeners`. Empty if its port is not published, or its image cannot tell."""
    with suppress(WorkError):
        if endpoint.published and is_reachable(workspace, instance):
            output = containers.execute(instance.engine, instance.container.id, _SOCKET_TABLES)
            return listeners(b"".join(output).decode(errors="replace"))
    return {}


def on_loopback(port: int) -> str:
    return f"imgkit: the server listens only on the container's own loopback, at port {port}"


def no_health_path(path: str | None, status: int) -> str:
    return f"imgkit: the health path {path} answers HTTP {status}"


def log_and_setup(workspace: Workspace, reference: str) -> tuple[Iterator[str], Setup]:
    """The last log of a launch, followed by what its container shows now."""
    recipe = None
    if not is_model(reference, workspace.project):  # which would have to be read again
        with suppress(ImgkitError):  # a container outlives its recipe
            recipe = workspace.recipe(reference)
    lines = last_log(workspace, reference)
    instances, _ = find_instances(workspace, reference)
    if not instances:
        return lines, Setup(recipe)
    head = instances[0]
    return chain(lines, _observed(workspace, head)), Setup(recipe, head.engine.client)


def _observed(workspace: Workspace, head: Instance) -> Iterator[str]:
    yield from how_it_ended(head.container)
    endpoint = endpoint_of(head)
    if not (head.container.state == "running" and endpoint and is_reachable(workspace, head)):
        return
    try:
        require_healthy(server_of(workspace, head).transport, endpoint.health or "/")
    except UnknownCertificate:  # nothing was asked, so nothing was seen
        return
    except Refused as error:
        if endpoint.health and error.status in NO_SUCH_PATH:
            yield no_health_path(endpoint.health, error.status)
    except Unreachable:
        if listening_ports(workspace, head, endpoint).get(endpoint.port) is False:
            yield on_loopback(endpoint.port)
