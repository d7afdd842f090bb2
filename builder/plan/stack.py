"""The StackPlan: a gateway, and the servers behind it."""

from collections.abc import Callable, Collection

from msgspec import Struct
from msgspec.structs import replace

from builder.plan.launch import Launch, StackRole
from builder.plan.routes import Routes


class Claim(Struct, frozen=True):
    """What a server takes of its host: a share of each of some cards, or else of its memory."""

    target: str
    cards: tuple[int, ...]
    share: float = 1.0
    host_bytes: int = 0

    def fits_beside(self, others: Collection["Claim"], host_bytes: int | None) -> bool:
        """Whether it can run while the `others` do. With no `host_bytes`, memory is no limit."""
        if not self.cards:
            wanted = self.host_bytes + sum(each.host_bytes for each in others)
            return host_bytes is None or wanted <= host_bytes
        alike = [each for each in others if each.target == self.target]
        taken = (sum(each.share for each in alike if card in each.cards) for card in self.cards)
        return max(taken) + self.share <= 1


class StackMember(Struct, frozen=True):
    """One copy of a server in a stack."""

    name: str  # in the routes; its launch's name also has the stack's
    launch: Launch

    @property
    def role(self) -> StackRole:
        assert self.launch.options.role
        return self.launch.options.role

    @property
    def claim(self) -> Claim:
        cards = self.launch.plans[0].device_ids
        return Claim(self.launch.recipe.target, cards, self.role.share, self.role.host_bytes)

    @property
    def models(self) -> tuple[str, ...]:
        """What a request may give as its `model`, to reach this server."""
        plan = self.launch.plans[0]
        own = plan.endpoint.model if plan.endpoint else None
        names = (own, *self.role.aliases, *(each.model for each in plan.adapters))
        return tuple(dict.fromkeys(filter(None, names)))


class StackPlan(Struct, frozen=True):
    name: str
    gateway: Launch
    members: tuple[StackMember, ...]  # in the order in which they start
    routes: Routes  # with no keys and no servers yet

    @property
    def launches(self) -> tuple[Launch, ...]:
        """The gateway's, and then each member's."""
        return (self.gateway, *(member.launch for member in self.members))

    def with_launches(self, change: Callable[[Launch], Launch]) -> "StackPlan":
        members = tuple(replace(each, launch=change(each.launch)) for each in self.members)
        return replace(self, gateway=change(self.gateway), members=members)


def member_launch_name(stack: str, member: str) -> str:
    return f"{stack}.{member}"
