"""`check STACK` and `up --dry-run`: a stack's plan beside what runs, with nothing changed."""

from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from builder.common.errors import HostError
from builder.common.reporting import Reporter
from builder.engine.connection import Engine, connect
from builder.plan.launch import URL_LABEL, Launch
from builder.service.differences import differences
from builder.service.gateway import refuse_exported, stack_instances
from builder.service.instances import Instance
from builder.service.sharing import Allocator
from builder.service.stack import keys
from builder.service.use import host_use
from builder.stack.cards import HostUse
from builder.stack.checks import StackReport, check_stack, read_certificate
from builder.stack.planner import Placed, plan_stack
from builder.stack.schema import Stack
from builder.stack.steps import order_steps
from builder.workspace import Workspace


class Present(Struct, frozen=True):
    """What a stack has on an engine. With no engine, it is taken to have nothing."""

    engine: Engine | None = None
    instances: tuple[Instance, ...] = ()
    use: HostUse = HostUse()

    @property
    def gateway(self) -> Instance | None:
        """The gateway's container, which may have stopped."""
        found = (each for each in self.instances if each.is_gateway)
        return next((each for each in found if not each.container.replaced_as), None)

    @property
    def held_port(self) -> int | None:
        gateway = self.gateway
        is_up = gateway and gateway.container.is_running
        return urlsplit(gateway.container.labels[URL_LABEL]).port if gateway and is_up else None


def look_at(engine: Engine, stack: str) -> Present:
    found = stack_instances(engine, stack)
    refuse_exported(found)
    return Present(engine, tuple(found), host_use(engine, stack))


def present_if_known(workspace: Workspace, stack: str, hardware: str | None) -> Present:
    """What the stack has now. A plan for named `hardware` looks at no host."""
    with suppress(HostError):
        if not hardware:
            return look_at(connect(workspace.environ), stack)
    return Present()


def plan_beside(
    workspace: Workspace,
    stack: Stack,
    present: Present,
    hardware: str | None,
    no_key: bool,
    reporter: Reporter,
) -> Placed:
    """Plan a stack around what it has. It keeps --no-key for as long as it is given no key."""
    stays_open = keys.was_opened(present.gateway) and not keys.client_key_hashes(workspace.environ)
    return plan_stack(
        workspace,
        stack,
        hardware=hardware,
        no_key=no_key or stays_open,
        use=present.use,
        reporter=reporter,
    )


def check_here(
    workspace: Workspace,
    stack: Stack,
    hardware: str | None,
    skip: Collection[str],
    reporter: Reporter,
) -> StackReport:
    read_certificate(stack)
    present = present_if_known(workspace, stack.name, hardware)
    placed = plan_beside(workspace, stack, present, hardware, False, reporter)
    return check_stack(workspace, placed, use=present.use, held_port=present.held_port, skip=skip)


def intended_changes(workspace: Workspace, placed: Placed, present: Present) -> list[str]:
    """What `up` would do, in its order. Empty if the host matches the stack."""
    inner = keys.inner_keys(present.instances)

    def changes(launch: Launch) -> list[str] | None:
        """How `launch` differs from what runs under its name. None if nothing does."""
        named = (each for each in present.instances if each.name == launch.name)
        if not (running := [each for each in named if each.container.is_running]):
            return None
        keyed = workspace.with_variables(keys.environment_for(launch, inner))
        engine = connect(keyed.environ)
        wanted = Allocator(keyed, launch, [engine]).allocate()
        old = [Instance(engine, each.container) for each in running]
        return differences(keyed, wanted, old, with_edits=True)

    def line(name: str, found: list[str] | None, how: str) -> str:
        return f"start {name}" if found is None else "\n  ".join([f"swap {name}, {how}:", *found])

    front = changes(placed.plan.gateway)
    lines = [] if front == [] else [line("the gateway", front, "with a gap")]
    found = {member.name: changes(member.launch) for member in placed.plan.members}
    changed = [name for name in found if found[name] != []]
    for step in order_steps(workspace, placed, present.use, changed):
        how = "beside the old server" if step.is_beside else "while the gateway holds its requests"
        lines.append(line(step.name, found[step.name], how) if step.member else f"stop {step.name}")
    return lines
