"""From a stack's file to its StackPlan: each server's cards, its share of them, and its names."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.common.units import MIB
from builder.engine.address import is_engine_here
from builder.hardware.devices import HOST_SHARE
from builder.hardware.probe import Probe
from builder.memory.search import USEFUL_CONTEXT
from builder.memory.workload import Workload, usable_bytes
from builder.plan.stack import StackMember, StackPlan, member_launch_name
from builder.stack.cards import CardPool, HostUse, assign_cards, pool_of
from builder.stack.demands import Demand, footprint, read_demand
from builder.stack.entries import entry_recipe
from builder.stack.gateway import empty_routes, plan_gateway
from builder.stack.refusal import too_few_cards, too_little_memory
from builder.stack.schema import Stack
from builder.stack.sharing import allot, group_onto_cards, shareable_bytes
from builder.workspace import Workspace

Copies = dict[str, Demand]
"""Each copy of a server, by its name in the stack."""


class Placed(Struct, frozen=True):
    """A plan, with what it was placed on."""

    plan: StackPlan
    demands: Copies
    pools: dict[str, CardPool]  # by the name of each server that takes cards
    host_bytes: int | None  # None where the host is not seen
    free_host_bytes: int | None


def plan_stack(
    workspace: Workspace,
    stack: Stack,
    *,
    hardware: str | None = None,
    no_key: bool = False,
    use: HostUse | None = None,
    reporter: Reporter = SILENT,
) -> Placed:
    """Plan a stack for this host, or for the `hardware` that is named. Raises DoesNotFit."""
    gateway, use = plan_gateway(workspace, stack, no_key=no_key), use or HostUse()
    entries = range(len(stack.servers))
    demands = [read_demand(workspace, stack, n, hardware, reporter) for n in entries]
    _refuse_clashes(stack, demands)
    copies = {name: demand for demand in demands for name in _copy_names(demand)}
    count = (hardware or "").partition(":")[2]
    pools = {
        name: pool
        for name, demand in copies.items()
        if (pool := pool_of(demand, use, int(count) if count.isdecimal() else None))
    }
    by_kind: dict[object, Copies] = defaultdict(dict)
    for name, demand in copies.items():
        kind = (demand.launch.recipe.target, pools[name].ids[:1]) if name in pools else None
        by_kind[kind][name] = demand
    memory = None if hardware else host_memory(workspace)
    members = dict(_in_host(workspace, stack, by_kind.pop(None, {}), memory))
    for alike in by_kind.values():
        members |= _on_cards(workspace, stack, alike, pools[next(iter(alike))], use)
    in_order = tuple(members[name] for name in copies)
    plan = StackPlan(stack.name, gateway, in_order, empty_routes(stack))
    return Placed(plan, copies, pools, memory, host_memory(workspace, "MemAvailable"))


def host_memory(workspace: Workspace, key: str = "MemTotal") -> int | None:
    if not is_engine_here(workspace.environ):
        return None
    mib = Probe(workspace.site.host_root, workspace.environ).meminfo_mib(key)
    return None if mib is None else mib * MIB


def on_other_cards(
    workspace: Workspace, member: StackMember, cards: tuple[int, ...]
) -> StackMember:
    launch = member.launch
    options = replace(launch.options, devices=cards)
    return replace(member, launch=workspace.launch_here(launch.recipe, options))


def _copy_names(demand: Demand) -> list[str]:
    """The first copy keeps the plain name, so that a new replica restarts no other."""
    return [demand.name, *(f"{demand.name}.{n}" for n in range(2, demand.replicas + 1))]


def _refuse_clashes(stack: Stack, demands: Sequence[Demand]) -> None:
    names: dict[str, int] = {}
    cards: dict[tuple[str, int], str] = {}
    models: dict[str, int] = {}
    for index, demand in enumerate(demands):
        where = stack.where(f"servers[{index}]")
        for name in _copy_names(demand):
            if names.setdefault(name, index) != index:
                fix = "give one a 'name'; for copies of one server, use 'replicas'"
                raise InputError(f"two servers are named '{name}'", where=where, fix=fix)
            for card in demand.named_cards:
                if (holder := cards.setdefault((demand.launch.recipe.target, card), name)) != name:
                    fix = "name no cards in their recipes, and imgkit shares the cards out"
                    problem = f"{holder} and {name} both take device {card}"
                    raise InputError(problem, where=where, fix=fix)
        for model in StackMember(demand.name, demand.launch).models:
            if (other := models.setdefault(model, index)) != index:
                raise InputError(
                    f"{demands[other].name} and {demand.name} both serve the model '{model}'",
                    where=where,
                    fix="change an alias, or give one of them `set: {serve.name: OTHER}`",
                )


def _in_host(
    workspace: Workspace, stack: Stack, copies: Copies, memory: int | None
) -> Iterator[tuple[str, StackMember]]:
    demands = list(copies.values())
    if memory and sum(each.least for each in demands) > memory:
        raise too_little_memory(stack.name, demands, memory)
    room = int(memory * HOST_SHARE) if memory else sum(each.whole for each in demands)
    for (name, demand), size in zip(copies.items(), allot(demands, room), strict=True):
        settings = _shorter_context(demand, size)
        yield name, _member(workspace, stack, name, demand, settings, host_bytes=size)


def _on_cards(
    workspace: Workspace, stack: Stack, copies: Copies, pool: CardPool, use: HostUse
) -> dict[str, StackMember]:
    names, demands = list(copies), list(copies.values())
    places = group_onto_cards(demands, len(pool.ids))
    if places is None:
        raise too_few_cards(stack.name, demands, pool)
    groups = [{names[place]: demands[place] for place in group} for group in places]
    members = {}
    for group, cards in zip(groups, assign_cards(groups, pool, use), strict=True):
        profile = pool.hardware.profile
        sizes = allot(list(group.values()), shareable_bytes(profile, len(group)))
        for (name, demand), size in zip(group.items(), sizes, strict=True):
            share = 1.0 if len(group) == 1 else ceil(1000 * size / usable_bytes(profile)) / 1000
            settings = _settings_for_share(demand, share, size) if share < 1 else {}
            members[name] = _member(
                workspace, stack, name, demand, settings, cards=cards, share=share
            )
    return members


def _settings_for_share(demand: Demand, share: float, size: int) -> dict[str, str]:
    work = demand.context.work
    assert work.model and work.model.shape
    if not demand.takes_any_more:
        return _shorter_context(demand, size)
    args = work.share_args(work.model.shape, demand.context.profile, share)
    return {f"serve.args.{name}": value for name, value in args.items()}


def _shorter_context(demand: Demand, size: int) -> dict[str, str]:
    """The context with which a model takes at most `size` bytes, if its whole one takes more."""

    def fits(work: Workload) -> bool:
        return footprint(demand.context, work) <= size

    work = demand.context.work
    if size >= demand.whole or not (work.model and work.model.shape):
        return {}
    return {"serve.context": str(work.shorter_context(work.model.shape, fits) or USEFUL_CONTEXT)}


def _member(
    workspace: Workspace,
    stack: Stack,
    name: str,
    demand: Demand,
    settings: Mapping[str, str],
    *,
    cards: tuple[int, ...] = (),
    share: float = 1.0,
    host_bytes: int = 0,
) -> StackMember:
    recipe, options = demand.launch.recipe, demand.launch.options
    assert options.role
    if settings:  # a model's other choices follow from its share
        alone = replace(options, devices=1 if cards else None)
        recipe = entry_recipe(workspace, stack, demand.index, alone, settings)
    options = replace(
        options,
        name=member_launch_name(options.role.stack, name),
        devices=None if demand.named_cards else cards or None,
        role=replace(options.role, share=share, host_bytes=host_bytes),
    )
    return StackMember(name, workspace.launch_here(recipe, options))
