"""What the engine's containers take of the host."""

from contextlib import suppress

from msgspec.structs import replace

from builder.common.errors import ImgkitError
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
    own = {each.member_name: _measured_claim(each) for each in servers if each.stack == stack}
    return HostUse(own, tuple(claim_of(each) for each in servers if each.stack != stack))


def claim_of(server: Instance) -> Claim:
    target, cards = cards_of(server.container) or ("", ())
    role = recorded_role(server.container)
    ids = cards if isinstance(cards, tuple) else tuple(range(MAX_DEVICES))
    if role is None:
        return Claim(target, ids)
    return Claim(target, ids, role.share, role.host_bytes)


def _measured_claim(server: Instance) -> Claim:
    """Its claim. If imgkit could not estimate a server with no card, that is what it uses now."""
    claim = claim_of(server)
    if not (claim.host_bytes or claim.cards):
        with suppress(ImgkitError):  # it has just ended
            used = containers.memory_bytes(server.engine, server.container.id)
            return replace(claim, host_bytes=used)
    return claim
