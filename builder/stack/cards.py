"""The cards that a stack may use, and which of them each group of servers takes."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from builder.hardware.choices import choices
from builder.hardware.devices import MAX_DEVICES, Device, Hardware
from builder.plan.stack import Claim
from builder.stack.demands import Demand

_MOST_FOR_A_DESKTOP = 0.3  # of a card; what takes more is another job


class HostUse(Struct, frozen=True):
    """What the engine's containers hold now."""

    own: dict[str, Claim] = {}  # the stack's running servers, by their names in it
    others: tuple[Claim, ...] = ()


class CardPool(Struct, frozen=True):
    """The cards of one kind. The stack may take those in `ids`."""

    hardware: Hardware
    ids: tuple[int, ...]
    in_other_use: tuple[int, ...]

    def spare(self, count: int, held: Collection[int]) -> tuple[int, ...] | None:
        """Like `choose`, but only cards that are known to exist."""
        return self.choose(count, held) if self.hardware.count < MAX_DEVICES else None

    def choose(self, count: int, held: Collection[int]) -> tuple[int, ...] | None:
        """The best `count` cards that are not `held`."""
        left_out = {*held, *self.in_other_use}
        return next(choices(self.hardware, count, held=left_out), None)


def pool_of(demand: Demand, use: HostUse, named_count: int | None) -> CardPool | None:
    """The cards of the kind that `demand` runs on. Where no host is seen, they have no end."""
    hardware, target = demand.launch.hardware, demand.launch.recipe.target
    if hardware is None:
        return None
    if not hardware.detected:
        count = named_count or hardware.profile.devices or MAX_DEVICES
        hardware = Hardware(hardware.profile, count)
    ids = [device.id for device in hardware.alike] or hardware.ids
    own = cards_held(use.own.values(), target)
    taken = cards_held(use.others, target) | {d.id for d in hardware.devices if _has_job(d)} - own
    free = tuple(n for n in ids if n in own or n not in taken)
    return CardPool(hardware, free, tuple(n for n in ids if n not in free))


def cards_held(claims: Collection[Claim], target: str) -> set[int]:
    return {card for claim in claims if claim.target == target for card in claim.cards}


def _has_job(device: Device) -> bool:
    return (device.used_mib or 0) > _MOST_FOR_A_DESKTOP * (device.profile.memory_mib or 0) > 0


def assign_cards(
    groups: Sequence[Mapping[str, Demand]], pool: CardPool, use: HostUse
) -> list[tuple[int, ...]]:
    """The cards of each group. Servers keep those that they run on, as far as they can."""
    firsts = [next(iter(group.values())) for group in groups]
    chosen = [each.named_cards for each in firsts]
    for place, (group, first) in enumerate(zip(groups, firsts, strict=True)):
        present = [use.own[name].cards for name in group if name in use.own]
        given = {card for cards in chosen for card in cards}
        usable = [
            cards
            for cards in present
            if len(cards) == first.cards and set(cards) <= set(pool.ids) - given
        ]
        chosen[place] = chosen[place] or max(usable, key=usable.count, default=())
    in_use = cards_held(use.own.values(), pool.hardware.profile.target)
    for place in sorted(range(len(groups)), key=lambda place: -firsts[place].cards):
        given, count = {card for cards in chosen for card in cards}, firsts[place].cards
        if not chosen[place]:
            chosen[place] = pool.choose(count, given | in_use) or pool.choose(count, given) or ()
    return chosen
