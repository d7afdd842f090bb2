"""Says why a stack does not fit its host, and what would."""

from collections.abc import Callable, Sequence
from itertools import count

from builder.common.errors import HostError
from builder.common.text import format_ids, listed, plural
from builder.files import format_size
from builder.stack.cards import CardPool
from builder.stack.demands import Demand
from builder.stack.sharing import group_onto_cards


class DoesNotFit(HostError):
    """The servers of a stack need more than the host has. `kind` is that of `check`."""

    kind = "device-oom"


def too_few_cards(stack: str, copies: Sequence[Demand], pool: CardPool) -> DoesNotFit:
    def fits(some: Sequence[Demand], cards: int = len(pool.ids)) -> bool:
        return group_onto_cards(some, cards) is not None

    name, enough = pool.hardware.profile.name, next(n for n in count(1) if fits(copies, n))
    others = pool.in_other_use
    taken = f"; other programs hold {format_ids(others)}" if others else ""
    return DoesNotFit(
        f"'{stack}' needs {enough} × {name}, and has {len(pool.ids)}{taken}",
        details=[f"{each.name}: {_need(each)}" for each in dict.fromkeys(copies)],
        fix=_ways(copies, fits, f"use {plural(enough, 'card')}"),
    )


def too_little_memory(stack: str, copies: Sequence[Demand], room: int) -> DoesNotFit:
    needed = format_size(sum(each.least for each in copies))
    error = DoesNotFit(
        f"'{stack}' needs about {needed} of memory, and the host has {format_size(room)}",
        details=[f"{each.name}: {_need(each)}" for each in dict.fromkeys(copies)],
        fix=_ways(
            copies, lambda some: sum(e.least for e in some) <= room, f"use a host with {needed}"
        ),
    )
    error.kind = "host-oom"
    return error


def _need(demand: Demand) -> str:
    replicas = f"{demand.replicas} × " if demand.replicas > 1 else ""
    if demand.cards and not demand.can_share:
        return f"{replicas}{plural(demand.cards, 'whole card')}"
    return replicas + (f"about {format_size(demand.least)}" if demand.least else "an unknown size")


def _ways(copies: Sequence[Demand], fits: Callable[[Sequence[Demand]], bool], larger: str) -> str:
    """The least that could be given up for the rest to fit, and then `larger`."""
    fewer, dropped = [], []
    for demand in dict.fromkeys(copies):
        others = [each for each in copies if each is not demand]
        able = [n for n in range(demand.replicas) if fits([*others, *[demand] * n])]
        if able and able[-1]:
            fewer.append(f"give {demand.name} {plural(able[-1], 'replica')}")
        elif able and others:
            dropped.append(demand.name)
    ways = [*fewer, *([f"leave out {listed(dropped)}"] if dropped else [])]
    if kept := [] if ways else _first_that_fit(copies, fits):
        ways.append(f"keep only {listed([each.name for each in dict.fromkeys(kept)], 'and')}")
    return "; or ".join([*ways, "shorten a 'serve.context'", larger])


def _first_that_fit(
    copies: Sequence[Demand], fits: Callable[[Sequence[Demand]], bool]
) -> list[Demand]:
    kept: list[Demand] = []
    for demand in dict.fromkeys(copies):
        if fits(more := [*kept, *[demand] * demand.replicas]):
            kept = more
    return kept
