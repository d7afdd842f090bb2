"""A stack's running gateway: moving its traffic, and waiting until a server has none."""

import ipaddress
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

import msgspec

from builder.common.errors import WorkError
from builder.common.reporting import Reporter, trace
from builder.common.text import plural
from builder.engine import containers
from builder.engine.connection import Engine
from builder.engine.files import read_files
from builder.plan.launch import MODEL_LABEL, URL_LABEL
from builder.plan.routes import FIXED_ROUTES, ROUTES_FOLDER, Route, Routes
from builder.service.instances import Instance
from builder.service.readiness import endpoint_of
from builder.service.record import recorded_adapters, recorded_role
from builder.workspace import Workspace
from builder.workspace.state import exclusively

_FILE = f"{ROUTES_FOLDER}/routes.json"
_READ = ("sh", "-c", f"[ ! -e {_FILE} ] || cat {_FILE} && echo && echo done")
_WRITE = (
    "sh",
    "-c",
    f'printf %s "$ROUTES" >{_FILE}.new && sync {_FILE}.new && mv {_FILE}.new {_FILE} && echo done',
)
_SET_CERTIFICATE = ("sh", "-c", "/opt/imgkit/gateway/set-certificate.sh && echo done")
# A socket's far end, if it is connecting, connected, or has a reply that nginx has yet to read.
_IN_USE = re.compile(r"^ *\d+: \S+ ([0-9A-F]{8}):([0-9A-F]{4}) (?:01|02|08) ", re.MULTILINE)
_SECONDS_BETWEEN_LOOKS = 0.25
_QUIET_LOOKS = 3  # a request that has read the old routes may not have connected yet


class Gateway:
    """The container of a stack's gateway. Each change takes effect with the next request."""

    def __init__(self, workspace: Workspace, instance: Instance, reporter: Reporter) -> None:
        self._workspace, self._reporter = workspace, reporter
        self.instance = instance

    def routes(self) -> Routes:
        return _parsed(self._run(_READ, "read the routes"), self.instance.name)

    @contextmanager
    def changing(self) -> Iterator[Routes]:
        with exclusively(self._workspace, f"routes-{self.instance.name}", self._reporter):
            routes = self.routes()
            before = msgspec.json.encode(routes)
            yield routes
            if (after := msgspec.json.encode(routes)) != before:
                trace("gateway", "write the routes")
                self._run(_WRITE, "write the routes", {"ROUTES": after.decode()})

    def admit(self, server: Instance) -> None:
        """Send requests to this container, in place of any other of its name."""
        with self.changing() as routes:
            if server.is_gateway:
                routes.is_closing = False
            else:
                routes.servers[server.member_name] = _route_to(server)

    def withdraw(self, server: Instance) -> None:
        """Send this container no more requests. With no replica to take them, they are held."""
        with self.changing() as routes:
            if server.is_gateway:
                routes.is_closing = True
            elif route := routes.servers.get(server.member_name):
                routes.servers[server.member_name] = msgspec.structs.replace(route, address=None)

    def note_swap(self, server: Instance, *, is_rollback: bool) -> None:
        """Remember a swap, so that `rollback` knows which servers the last change touched."""
        name = server.member_name
        with self.changing() as routes:
            if is_rollback:
                routes.swapped = [each for each in routes.swapped if each != name]
                routes.returned = [*dict.fromkeys([*routes.returned, name])]
            else:
                earlier = routes.swapped if routes.is_changing else []
                routes.swapped, routes.returned = [*dict.fromkeys([*earlier, name])], []
                routes.is_changing = True

    def drain(self, server: Instance) -> None:
        """Wait until no request to `server` is open, or until the stack's limit."""
        name = server.name
        behind = stack_instances(server.engine, name) if server.is_gateway else [server]
        ends = {(each.container.address, _port_of(each)) for each in behind}
        seconds, quiet = self.routes().drain_seconds, 0
        deadline = time.monotonic() + seconds
        with self._reporter.activity(f"Draining {name}"):
            while True:
                count = sum(end in ends for end in self._far_ends())
                quiet = 0 if count else quiet + 1
                if quiet == _QUIET_LOOKS or time.monotonic() > deadline:
                    break
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        if count:
            self._reporter.warn(
                f"{name} still has {plural(count, 'open request')} after {seconds} s, and is "
                "stopped all the same; 'gateway.drain_seconds' sets that time"
            )

    def set_certificate(self, pem: str) -> None:
        self._run(_SET_CERTIFICATE, "give the gateway its certificate", {"IMGKIT_PEM": pem})

    def _far_ends(self) -> Iterator[tuple[str, int]]:
        table = self._run(("sh", "-c", "cat /proc/net/tcp && echo done"), "list the open requests")
        for address, port in _IN_USE.findall(table):
            yield str(ipaddress.ip_address(bytes.fromhex(address)[::-1])), int(port, 16)

    def _run(self, command: Sequence[str], purpose: str, env: dict[str, str] | None = None) -> str:
        """The output of a command that ends by printing `done`."""
        engine, container = self.instance.engine, self.instance.container
        output = b"".join(containers.execute(engine, container.id, command, env)).decode().strip()
        if not output.endswith("done"):
            fix = f"see `imgkit logs {self.instance.name}`, and that the engine's disk is not full"
            raise WorkError(f"cannot {purpose} in {container.name}", fix=fix)
        return output.removesuffix("done").strip()


def find_gateway(
    workspace: Workspace, engine: Engine, stack: str, reporter: Reporter
) -> Gateway | None:
    """A stack's gateway, if it runs. During its own swap, at most one of its containers does."""
    for container in containers.list_ours(engine, stack):
        if (found := Instance(engine, container)).is_gateway and container.state == "running":
            return Gateway(workspace, found, reporter)
    return None


def require_gateway(
    workspace: Workspace, engine: Engine, stack: str, reporter: Reporter
) -> Gateway:
    if gateway := find_gateway(workspace, engine, stack, reporter):
        return gateway
    raise WorkError(f"'{stack}' is not running", fix=f"start it with `imgkit up {stack}`")


def stack_instances(engine: Engine, stack: str) -> list[Instance]:
    """Every container of a stack, with those that are kept for a rollback."""
    found = (Instance(engine, container) for container in containers.list_ours(engine))
    return [each for each in found if each.stack == stack]


def refuse_exported(instances: Sequence[Instance]) -> None:
    """Refuse to change a stack whose routes are fixed in its gateway's container."""
    for each in instances:
        if each.is_gateway and FIXED_ROUTES in each.container.env:
            raise WorkError(
                f"'{each.name}' was started by a Compose file or a bundle's start.sh",
                fix=f"to let imgkit manage it, run `imgkit down {each.name}` and then `imgkit up`",
            )


def stored_routes(gateway: Instance) -> Routes:
    """The routes of a gateway that may have stopped."""
    files = read_files(gateway.engine, gateway.container.id, _FILE)
    text = b"".join(content.read() for _, _, content in files if content)
    return _parsed(text.decode(errors="replace"), gateway.name)


def _parsed(text: str, stack: str) -> Routes:
    try:
        return msgspec.json.decode(text or "{}", type=Routes)
    except msgspec.DecodeError as error:
        fix = f"upgrade imgkit, or start afresh with `imgkit down {stack}`"
        raise WorkError(f"cannot read the gateway's routes: {error}", fix=fix) from error


def _route_to(server: Instance) -> Route:
    container, role, endpoint = (
        server.container,
        recorded_role(server.container),
        endpoint_of(server),
    )
    adapters = recorded_adapters(container).values()
    models = (container.labels[MODEL_LABEL], *(role.aliases if role else ()), *adapters)
    # The engine's DNS knows a container by its short id, which outlasts a new name and a reboot.
    address = f"{container.id[:12]}:{_port_of(server)}"
    return Route(tuple(dict.fromkeys(models)), address, endpoint.health if endpoint else None)


def _port_of(server: Instance) -> int | None:
    return urlsplit(server.container.labels[URL_LABEL]).port
