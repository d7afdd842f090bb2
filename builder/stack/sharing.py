"""Which servers share a card, and how much of a card, or of the host's memory, each one gets."""

from collections.abc import Callable, Sequence

from builder.common.units import MIB
from builder.memory.workload import usable_bytes
from builder.recipe.profile import Profile
from builder.stack.demands import Demand

Group = list[int]
"""The copies that take the same cards, by their places in a list of demands."""

_MOST_OF_A_CARD, _WHOLE_CARD = 0.9, 0.96
_PROCESS_BYTES = 512 * MIB  # what the driver keeps for each process, outside its share


def shareable_bytes(profile: Profile, servers: int) -> int:
    """How much of a card so many servers may divide among them."""
    usable = usable_bytes(profile)
    return int(min(usable * _MOST_OF_A_CARD, usable * _WHOLE_CARD - servers * _PROCESS_BYTES))


def group_onto_cards(copies: Sequence[Demand], cards: int) -> list[Group] | None:
    """Groups that take at most `cards` cards. None if there are none.

    A card is shared only if there are too few for each copy to have its own.
    """
    if sum(each.cards for each in copies) <= cards:
        return [[place] for place in range(len(copies))]
    alone = [[place] for place, each in enumerate(copies) if not each.can_share]
    left = cards - sum(copies[place].cards for (place,) in alone)
    small = [place for place, each in enumerate(copies) if each.can_share]
    small.sort(key=lambda place: -copies[place].least)
    if left < 1:
        return None
    # Spread out, the servers get larger caches. Packed tightly, more of them may fit.
    for choose in (min, max):
        if shared := _pack(copies, small, left, choose):
            return [*alone, *shared]
    return None


def _pack(
    copies: Sequence[Demand], places: Sequence[int], cards: int, choose: Callable[..., Group]
) -> list[Group] | None:
    def load(group: Group) -> int:
        return sum(copies[place].least for place in group)

    groups: list[Group] = [[] for _ in range(cards)]
    for place in places:
        demand = copies[place]
        profile = demand.context.profile
        able = [
            group
            for group in groups
            if not group or load(group) + demand.least <= shareable_bytes(profile, len(group) + 1)
        ]
        # Replicas on one card would fail together.
        apart = [group for group in able if all(copies[other] is not demand for other in group)]
        if not able:
            return None
        choose(apart or able, key=load).append(place)
    return [sorted(group) for group in groups if group]


def allot(demands: Sequence[Demand], room: int) -> list[int]:
    """Divide `room` bytes. Each gets its least, then its whole context, then a larger cache."""
    wishes = [each.whole - each.least for each in demands]
    spare = max(0, room - sum(each.least for each in demands))
    if spare < sum(wishes):
        return [each.least + (each.whole - each.least) * spare // sum(wishes) for each in demands]
    spare -= sum(wishes)
    caches = [_cache_bytes(each) if each.takes_any_more else 0 for each in demands]
    return [
        each.whole + spare * cache // (sum(caches) or 1)
        for each, cache in zip(demands, caches, strict=True)
    ]


def _cache_bytes(demand: Demand) -> int:
    work = demand.context.work
    assert work.model and work.model.shape
    return work.estimate(work.model.shape, demand.context.profile).kv_cache
