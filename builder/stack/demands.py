"""What each entry of a stack asks of the host, before anything is shared out."""

from msgspec import Struct
from msgspec.structs import replace

from builder.check.preflight import planned_context
from builder.common.reporting import Reporter
from builder.fit.workload import read_workload
from builder.launch.devices import names_its_devices
from builder.memory.search import USEFUL_CONTEXT
from builder.memory.workload import Workload, usable_bytes
from builder.plan.launch import Launch
from builder.plugin.checks import CheckContext
from builder.recipe.models import is_model
from builder.servers import find_server
from builder.servers.model_needs import given_flags
from builder.stack.entries import read_entry
from builder.stack.schema import ServerKeys, Stack
from builder.workspace import Workspace

_ALLOWANCE = 1.06  # a little over the error that `check` allows for


class Demand(Struct, frozen=True, eq=False):
    """One entry of `servers`, planned as if it had the host to itself. Sizes are for one card."""

    name: str
    index: int
    replicas: int
    context: CheckContext
    least: int = 0  # bytes with which it can run. 0: not known
    whole: int = 0  # bytes with its whole context
    sets_own_share: bool = False

    @property
    def launch(self) -> Launch:
        return self.context.launch

    @property
    def cards(self) -> int:
        return len(self.context.plan.device_ids)

    @property
    def named_cards(self) -> tuple[int, ...]:
        """The cards that its recipe insists on, if it does."""
        recipe = self.launch.recipe
        is_fixed = names_its_devices(recipe) or not isinstance(recipe.hardware.devices or 1, int)
        return self.context.plan.device_ids if is_fixed else ()

    @property
    def can_share(self) -> bool:
        profile, work = self.context.profile, self.context.work
        is_plain_card = self.cards == 1 and profile.cores_per_device == 1 and profile.memory_mib
        return bool(is_plain_card and self.least and work.is_modelled and not self.named_cards)

    @property
    def takes_any_more(self) -> bool:
        """Whether its cache grows with its share of a card, past what one context needs."""
        return bool(self.cards and self.context.work.reserves_budget and not self.sets_own_share)


def read_demand(
    workspace: Workspace, stack: Stack, index: int, hardware: str | None, reporter: Reporter
) -> Demand:
    keys = stack.servers[index]
    name, recipe, options = read_entry(workspace, stack, index, hardware, reporter)
    context = planned_context(workspace, workspace.launch_here(recipe, options), reporter)
    demand = Demand(name, index, keys.replicas, context)
    is_flexible = is_model(keys.recipe, workspace.project) and not _sets_context(keys, context.work)
    # The context's own workload has the likely length in place of "auto".
    is_flexible = is_flexible or read_workload(context.launch, context.config).chooses_context
    return _sized(demand, is_flexible=is_flexible)


def footprint(context: CheckContext, work: Workload) -> int:
    """The bytes to set aside for `work`, on each card or in the host."""
    assert work.model and work.model.shape
    return int(work.footprint(work.model.shape, context.profile) * _ALLOWANCE)


def _sets_context(keys: ServerKeys, work: Workload) -> bool:
    return not keys.set.keys().isdisjoint(("serve.context", f"serve.args.{work.context_flag}"))


def _sized(demand: Demand, *, is_flexible: bool) -> Demand:
    context, work, recipe = demand.context, demand.context.work, demand.launch.recipe
    if not work.can_size or work.unknown_part:
        return demand
    flag = find_server(recipe.serve.server).flag_names.get("memory_share")
    if demand.cards and flag in given_flags(recipe, ()):
        own = max(work.budget(context.profile), footprint(context, work))
        own = min(own, usable_bytes(context.profile))
        return replace(demand, least=own, whole=own, sets_own_share=True)
    shortest = replace(work, context=min(work.context or USEFUL_CONTEXT, USEFUL_CONTEXT))
    whole = footprint(context, work)
    least = min(footprint(context, shortest), whole) if is_flexible else whole
    return replace(demand, least=least, whole=whole)
