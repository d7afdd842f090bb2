"""The StackPlan: a gateway, and the servers behind it."""

from collections.abc import Collection

from msgspec import Struct

from builder.plan.launch import Launch, LaunchPlan, StackRole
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
        return served_names(self.launch.plans[0], self.role)


class StackPlan(Struct, frozen=True):
    name: str
    gateway: Launch
    members: tuple[StackMember, ...]  # in the order in which they start
    routes: Routes  # with no keys and no servers yet


def served_names(plan: LaunchPlan, role: StackRole) -> tuple[str, ...]:
    """What a request may give as its `model`, to reach this server."""
    names = (
        plan.endpoint.model if plan.endpoint else None,
        *role.aliases,
        *(a.model for a in plan.adapters),
    )
    return tuple(dict.fromkeys(filter(None, names)))


def member_launch_name(stack: str, member: str) -> str:
    return f"{stack}.{member}"
