"""A stack's keys: those that clients send, and the two that imgkit makes."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence

from builder.common.errors import InputError
from builder.plan.launch import Launch
from builder.plan.routes import CLIENT_KEYS, OWN_KEY, SERVER_KEY
from builder.service.gateway import stored_routes
from builder.service.instances import Instance
from builder.service.record import recorded_options
from builder.workspace import Workspace


def client_key_hashes(environ: Mapping[str, str]) -> tuple[str, ...]:
    """The hashes of the clients' keys. The gateway never holds the keys themselves."""
    keys = [key.strip() for key in environ.get(CLIENT_KEYS, "").split(",") if key.strip()]
    if not all(key.isascii() and key.isprintable() and " " not in key for key in keys):
        raise InputError(
            f"a key in {CLIENT_KEYS} holds a space, a line break or a letter that is not ASCII",
            fix="separate the keys with commas; `openssl rand -hex 32` makes a good one",
        )
    return tuple(sorted({hashlib.sha256(key.encode()).hexdigest() for key in keys}))


def was_opened(gateway: Instance | None) -> bool:
    """Whether the gateway was started with --no-key, which later runs of `up` keep."""
    options = gateway and recorded_options(gateway.container)
    return bool(options and options.no_key)


def require_client_key(
    workspace: Workspace, gateway: Launch, old: Instance | None, *, no_key: bool
) -> None:
    """Refuse a gateway that strangers could use, or that would lose its keys."""
    if no_key or client_key_hashes(workspace.environ):
        return
    if old and stored_routes(old).key_hashes:
        problem = f"'{gateway.name}' asks for a key, and would no longer do so"
    elif (address := gateway.plans[0].open_at) and not gateway.options.no_key:
        problem = f"other hosts could reach '{gateway.name}' at {address}, and it has no key"
    else:
        return
    raise InputError(problem, fix=f"export {CLIENT_KEYS}, or add --no-key to let anyone use it")


def inner_keys(present: Sequence[Instance]) -> dict[str, str]:
    """The keys that imgkit makes. A stack keeps them while any of its containers exists."""
    known: dict[str, str | None] = {}
    for each in sorted(present, key=lambda each: each.is_gateway):
        known |= each.container.env if each.is_gateway else {SERVER_KEY: each.api_key}
    return {name: known.get(name) or secrets.token_hex(32) for name in (OWN_KEY, SERVER_KEY)}


def environment_for(launch: Launch, inner: Mapping[str, str]) -> dict[str, str]:
    """The variables that give a launch of the stack its keys."""
    if launch.options.role and launch.options.role.is_gateway:
        return dict(inner)
    return {launch.plans[0].secrets[0]: inner[SERVER_KEY]}
