"""`imgkit down`: stop a stack, or one of its servers, once its requests are answered."""

from collections.abc import Collection
from contextlib import suppress

from builder.common.errors import WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine import networks
from builder.engine.connection import connect
from builder.launch.stacking import stack_network
from builder.plan.launch import GRACE_SECONDS, STACK_LABEL
from builder.plan.routes import Route
from builder.service.gateway import Gateway, find_gateway, stack_instances
from builder.service.instances import Instance, stop
from builder.stack.gateway import routes_volume
from builder.workspace import Workspace
from builder.workspace.state import exclusively


def down(
    workspace: Workspace,
    stack: str,
    *,
    grace_seconds: int = GRACE_SECONDS,
    reporter: Reporter = SILENT,
) -> int:
    """Drain a stack, and remove all that it has. Returns how many launches that was."""
    engine, labels = connect(workspace.environ), {STACK_LABEL: stack}
    with exclusively(workspace, f"stack-{stack}", reporter):
        if gateway := find_gateway(workspace, engine, stack, reporter):
            with suppress(WorkError):  # a broken gateway must not keep its stack from stopping
                gateway.withdraw(gateway.instance)
                gateway.drain(gateway.instance)
        found = sorted(stack_instances(engine, stack), key=lambda each: not each.is_gateway)
        names = dict.fromkeys(each.name for each in found)
        for name in names:
            stop(workspace, name, grace_seconds=grace_seconds, reporter=reporter)
        networks.remove_volume(engine, routes_volume(stack), labels)
        networks.remove_network(engine, stack_network(stack), labels)
    return len(names)


def remove_member(
    workspace: Workspace,
    server: Instance,
    reporter: Reporter,
    *,
    coming: Collection[str] = (),
    grace_seconds: int = GRACE_SECONDS,
) -> int:
    """Drain and stop one server. Requests are held for those of its models that are `coming`."""
    if gateway := find_gateway(workspace, server.engine, server.stack or "", reporter):
        _take_out(gateway, server.member_name, coming)
        if server.container.is_running:
            gateway.drain(server)
    with reporter.activity(f"Stopping {server.name}"):
        return stop(workspace, server.name, grace_seconds=grace_seconds, reporter=reporter)


def _take_out(gateway: Gateway, name: str, coming: Collection[str]) -> None:
    with gateway.changing() as routes:
        route = routes.servers.pop(name, None)
        if held := route and tuple(model for model in route.models if model in coming):
            routes.servers[name] = Route(held)
