"""A stack's plan for a host or a cluster where imgkit will not start it."""

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.hardware.devices import MAX_DEVICES
from builder.plan.launch import LaunchOptions
from builder.plan.stack import Claim, StackMember, StackPlan, member_launch_name
from builder.stack.cards import HostUse
from builder.stack.entries import read_entry
from builder.stack.gateway import empty_routes, plan_gateway
from builder.stack.planner import Placed, plan_stack
from builder.stack.schema import Stack
from builder.targets import TARGETS
from builder.workspace import Workspace


def plan_for_idle_host(
    workspace: Workspace, stack: Stack, options: LaunchOptions, reporter: Reporter = SILENT
) -> Placed:
    """Plan for the hardware in `options`, or else for this host's as if nothing ran on it."""
    every_card = {f"/{name}": Claim(name, tuple(range(MAX_DEVICES))) for name in TARGETS}
    return plan_stack(
        workspace,
        stack,
        hardware=options.hardware,
        no_key=options.no_key,
        use=HostUse(own=every_card),
        reporter=reporter,
    )


def plan_each_alone(
    workspace: Workspace, stack: Stack, options: LaunchOptions, reporter: Reporter = SILENT
) -> StackPlan:
    """Plan with whole cards for every server. A replica is the same member once more."""
    members: list[StackMember] = []
    for index, keys in enumerate(stack.servers):
        name, recipe, own = read_entry(workspace, stack, index, options.hardware, reporter)
        launch = workspace.launch(recipe, replace(own, name=member_launch_name(stack.name, name)))
        member = StackMember(name, launch)
        _refuse_clash(member, members, stack.where(f"servers[{index}]"))
        members += [member] * keys.replicas
    gateway = plan_gateway(workspace, stack, no_key=options.no_key)
    return StackPlan(stack.name, gateway, tuple(members), empty_routes(stack))


def _refuse_clash(member: StackMember, others: list[StackMember], where: object) -> None:
    for other in others:
        if other.name == member.name:
            fix = "give one a 'name'; for copies of one server, use 'replicas'"
            raise InputError(f"two servers are named '{member.name}'", where=where, fix=fix)
        for model in (each for each in member.models if each in other.models):
            raise InputError(
                f"{other.name} and {member.name} both serve the model '{model}'",
                where=where,
                fix="change an alias, or give one of them `set: {serve.name: OTHER}`",
            )
