"""The launch of a stack's gateway, from the recipe `gateway` and the stack's own keys."""

import ipaddress

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.plan.launch import LOOPBACK, Launch, LaunchOptions, StackRole
from builder.plan.routes import (
    CERTIFICATE_PATH,
    PRIVATE_KEY_PATH,
    ROUTES_FOLDER,
    HoldLimits,
    Routes,
)
from builder.recipe.values import Mount
from builder.site.references import slug
from builder.stack.schema import Stack
from builder.workspace import Workspace

RECIPE = "gateway"


def routes_volume(stack: str) -> str:
    return f"imgkit-routes-{slug(stack)}"


def empty_routes(stack: Stack) -> Routes:
    """The stack's limits, with no keys and no servers yet."""
    keys = stack.gateway
    hold = HoldLimits(keys.hold.seconds, keys.hold.requests)
    return Routes(hold=hold, drain_seconds=keys.drain_seconds)


def plan_gateway(workspace: Workspace, stack: Stack, *, no_key: bool) -> Launch:
    keys, recipe = stack.gateway, workspace.recipe(RECIPE)
    container = recipe.container
    files = {CERTIFICATE_PATH: keys.tls.cert, PRIVATE_KEY_PATH: keys.tls.key} if keys.tls else {}
    mounts = [Mount(str(path), target, read_only=True) for target, path in files.items()]
    volume = Mount(routes_volume(stack.name), ROUTES_FOLDER)
    limit = {"IMGKIT_MAX_BODY": str(keys.max_body)} if keys.max_body else {}
    container = replace(
        container,
        mounts=(*(container.mounts or ()), *mounts),
        volumes=(*container.volumes, volume),
        env=container.env | limit,
    )
    role = StackRole(stack.name, is_gateway=True, has_tls=keys.tls is not None)
    options = LaunchOptions(_address(stack), keys.port, name=stack.name, no_key=no_key, role=role)
    return workspace.launch(replace(recipe, container=container), options)


def _address(stack: Stack) -> str:
    text = stack.gateway.bind
    try:
        return LOOPBACK if text == "localhost" else str(ipaddress.ip_address(text.strip("[]")))
    except ValueError:
        raise InputError(
            f"'{text}' is not an IP address",
            where=stack.where("gateway.bind"),
            fix="give one of the host's addresses, or 0.0.0.0 for all of them",
        ) from None
