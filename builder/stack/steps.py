"""The order in which a stack's servers change, so that each one has room when its turn comes."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import HostError
from builder.common.text import listed
from builder.plan.stack import Claim, StackMember
from builder.stack.cards import HostUse, cards_held
from builder.stack.planner import Placed, on_other_cards
from builder.workspace import Workspace


class StackStep(Struct, frozen=True):
    """Start `member`, or with none, stop the server called `name`."""

    name: str
    member: StackMember | None = None
    is_beside: bool = False  # the old server runs until the new one has taken its traffic


def order_steps(
    workspace: Workspace, placed: Placed, use: HostUse, changed: Collection[str]
) -> list[StackStep]:
    """The steps that start the `changed` servers, and stop those that the stack no longer has.

    A server that leaves stops last, unless another needs its place.
    """
    running, members = dict(use.own), placed.plan.members
    pending = [each for each in members if each.name in changed]
    leaving = [name for name in running if name not in {each.name for each in members}]
    steps = []
    while pending:
        found = (_start(workspace, placed, each, pending, running) for each in pending)
        if (step := next(filter(None, found), None)) and step.member:
            pending = [each for each in pending if each.name != step.name]
            running[step.name] = step.member.claim
        elif leaving:
            step = StackStep(leaving.pop())
            del running[step.name]
        else:
            name = placed.plan.name
            raise HostError(
                f"{listed([each.name for each in pending], 'and')} cannot change one at a time, "
                "because the old servers hold what the new ones need",
                fix=f"change fewer servers at once, or start afresh with `imgkit down {name}`",
            )
        steps.append(step)
    return [*steps, *map(StackStep, leaving)]


def has_room_for_two(
    name: str, new: Claim, running: Mapping[str, Claim], memory: int | None, free_memory: int | None
) -> bool:
    """Whether a new server can start while the old one of that `name` still runs."""
    if not new.host_bytes and name in running:  # with no estimate, it takes what the old one does
        new = replace(new, host_bytes=running[name].host_bytes)
    is_free = free_memory is None or new.host_bytes <= free_memory
    return is_free and new.fits_beside(running.values(), memory)


def _start(
    workspace: Workspace,
    placed: Placed,
    member: StackMember,
    pending: Sequence[StackMember],
    running: Mapping[str, Claim],
) -> StackStep | None:
    """The gentlest way to start `member` now. None if it has to wait for room."""
    name, memory = member.name, placed.host_bytes
    if name not in running:
        return (
            StackStep(name, member) if member.claim.fits_beside(running.values(), memory) else None
        )
    if has_room_for_two(name, member.claim, running, memory, placed.free_host_bytes):
        return StackStep(name, member, is_beside=True)
    if member.claim.share == 1 and name in placed.pools and not placed.demands[name].named_cards:
        held = cards_held([*running.values(), *(e.claim for e in pending)], member.claim.target)
        if cards := placed.pools[name].spare(len(member.claim.cards), held):
            return StackStep(name, on_other_cards(workspace, member, cards), is_beside=True)
    others = [claim for other, claim in running.items() if other != name]
    return StackStep(name, member) if member.claim.fits_beside(others, memory) else None
