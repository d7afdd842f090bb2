"""A stack that runs with no imgkit: its gateway gets its routes and keys from variables."""

import json
from collections.abc import Iterator, Mapping

import msgspec
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.export.document import caller_warnings, demanded_secrets, secret_source
from builder.export.kubernetes.cluster import object_name
from builder.launch.planner import plan_launch
from builder.launch.secrets import exposure
from builder.plan.launch import SECRETS_LABEL, Endpoint, Launch
from builder.plan.routes import (
    CLIENT_KEYS,
    FIXED_ROUTES,
    MAY_BE_OPEN,
    OWN_KEY,
    ROUTES_FOLDER,
    Route,
)
from builder.plan.stack import StackMember, StackPlan
from builder.site.settings import Site


def endpoint_of(launch: Launch) -> Endpoint:
    assert launch.plans[0].endpoint
    return launch.plans[0].endpoint


def host_name(member: StackMember) -> str:
    """Its name on the stack's network. One with a dot could be a stranger's while it is down."""
    return object_name(f"{member.role.stack}-{member.name}")


def on_site(launch: Launch, site: Site, image: str | None = None) -> Launch:
    """The launch with a site's folders, and with nothing of this host but where its cards are."""
    cards = launch.hardware.layout() if launch.hardware and launch.hardware.detected else None
    return plan_launch(launch.recipe, image or launch.plans[0].image, site, launch.options, [cards])


def self_contained(stack: StackPlan, domain: str = "") -> StackPlan:
    """The stack, with a gateway that finds each server at its `host_name` in `domain`."""
    _refuse_same_hosts(stack)
    servers = {}
    for member in stack.members:
        endpoint = endpoint_of(member.launch)
        address = f"{host_name(member)}{domain}:{endpoint.port}"
        servers[member.name] = Route(member.models, address, endpoint.health)
    routes = {"version": stack.routes.version, "hold": stack.routes.hold, "servers": servers}
    text = json.dumps(msgspec.to_builtins(routes), ensure_ascii=False)

    recipe, (plan,) = stack.gateway.recipe, stack.gateway.plans
    inner = tuple(name for name in plan.secrets if name != OWN_KEY)
    secrets = (CLIENT_KEYS, *inner)
    plan = replace(
        plan,
        env=plan.env | {FIXED_ROUTES: text},
        secrets=secrets,
        labels=plan.labels | {SECRETS_LABEL: " ".join(secrets)},
        # That volume is `up`'s, and holds the hashes of its keys.
        mounts=tuple(mount for mount in plan.mounts if mount.target != ROUTES_FOLDER),
        tmpfs=(*plan.tmpfs, ROUTES_FOLDER),
    )
    container = replace(recipe.container, secrets=inner if MAY_BE_OPEN in plan.env else secrets)
    gateway = replace(stack.gateway, recipe=replace(recipe, container=container), plans=(plan,))
    return replace(stack, gateway=gateway)


def _refuse_same_hosts(stack: StackPlan) -> None:
    names = {object_name(stack.name): "the gateway"}
    for member in stack.members:
        if (other := names.setdefault(host_name(member), member.name)) != member.name:
            raise InputError(
                f"{other} and {member.name} would both be the host '{host_name(member)}'",
                fix="give a server another 'name' in the stack",
            )


def stack_secrets(stack: StackPlan) -> Mapping[str, bool]:
    """Each variable that the stack reads, and whether it must be set."""
    found: dict[str, bool] = {}
    for launch in stack.launches:
        for name in launch.plans[0].secrets:
            source = secret_source(launch, name)
            found[source] = found.get(source) or name in demanded_secrets(launch)
    return found


def gateway_warnings(stack: StackPlan) -> Iterator[str]:
    if warning := exposure(stack.gateway, given=()):
        yield warning


def stack_warnings(stack: StackPlan) -> Iterator[str]:
    yield from gateway_warnings(stack)
    for launch in stack.launches:
        yield from (f"{launch.name}: {each}" for each in launch.warnings)
        yield from (f"{launch.name}: {each}" for each in caller_warnings(launch))
