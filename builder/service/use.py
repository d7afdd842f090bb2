"""What the engine's containers take of the host."""

from contextlib import suppress

from builder.common.errors import WorkError
from builder.engine import containers
from builder.engine.connection import Engine
from builder.hardware.devices import MAX_DEVICES
from builder.plan.stack import Claim
from builder.service.instances import Instance
from builder.service.record import recorded_role
from builder.service.sharing import cards_of
from builder.stack.cards import HostUse


def host_use(engine: Engine, stack: str) -> HostUse:
    found = (Instance(engine, each) for each in containers.list_ours(engine) if each.is_running)
    servers = [each for each in found if not each.is_gateway]
    own = {each.member_name: claim_of(each) for each in servers if each.stack == stack}
    return HostUse(own, tuple(claim_of(each) for each in servers if each.stack != stack))


def claim_of(server: Instance) -> Claim:
    target, cards = cards_of(server.container) or ("", ())
    role = recorded_role(server.container)
    ids = cards if isinstance(cards, tuple) else tuple(range(MAX_DEVICES))
    if role is None:
        return Claim(target, ids)
    size = role.host_bytes
    if not (size or ids) and server.container.is_running:  # imgkit could not estimate it
        with suppress(WorkError):  # it has just ended
            size = containers.memory_bytes(server.engine, server.container.id)
    return Claim(target, ids, role.share, size)
