"""A stack as a Compose file."""

from collections.abc import Iterator

from builder.export.compose import compose_service, literal, named_volumes
from builder.export.document import Export, described_weights, header, log_note, without_empty
from builder.export.health import health_script
from builder.export.kubernetes.cluster import object_name
from builder.export.stack import (
    endpoint_of,
    host_name,
    self_contained,
    stack_secrets,
)
from builder.files import dump_yaml
from builder.plan.launch import Launch
from builder.plan.routes import CERTIFICATE_PATH, CLIENT_KEYS, PRIVATE_KEY_PATH, SERVER_KEY
from builder.plan.stack import StackMember, StackPlan

_PURPOSES = {
    CLIENT_KEYS: ": the clients' keys, separated by commas",
    SERVER_KEY: ": a random value for the servers alone, as from `openssl rand -hex 32`",
}


def write_compose_stack(stack: StackPlan) -> Export:
    stack = self_contained(stack)
    # The gateway holds requests while a server loads. It stops first, and ends its streams.
    started = {host_name(member): {"condition": "service_started"} for member in stack.members}
    services = {
        object_name(stack.name): _on_own_network(stack.gateway)
        | {"depends_on": started, "stop_grace_period": f"{stack.routes.drain_seconds}s"}
    }
    for place, member in enumerate(stack.members):
        services[host_name(member)] = _server(member, stack.members[:place])
    plans = [launch.plans[0] for launch in stack.launches]
    document = without_empty({"services": services, "volumes": named_volumes(plans)})
    lines = ["The host needs:", *dict.fromkeys(_needs(stack)), *log_note(plans[0])]
    caches = tuple(plan.cache.volume for plan in plans if plan.cache)
    return Export(header(stack.gateway, lines) + dump_yaml(document), caches=caches)


def _on_own_network(launch: Launch) -> dict[str, object]:
    """The service, on the network that Compose makes for a file."""
    service = compose_service(launch, launch.plans[0])
    del service["networks"]
    return service


def _server(member: StackMember, earlier: tuple[StackMember, ...]) -> dict[str, object]:
    endpoint, claim = endpoint_of(member.launch), member.claim
    # A server measures its card's free memory as it loads, so two must not load at once.
    before = {
        host_name(each): {"condition": "service_healthy"}
        for each in earlier
        if each.claim.target == claim.target and set(each.claim.cards) & set(claim.cards)
    }
    check = {
        "test": ["CMD-SHELL", literal(health_script(endpoint))],
        "interval": "5s",
        "start_period": f"{endpoint.start_timeout}s",
    }
    return _on_own_network(member.launch) | without_empty(
        {"healthcheck": check, "depends_on": before}
    )


def _needs(stack: StackPlan) -> Iterator[str]:
    plans = [launch.plans[0] for launch in stack.launches]
    yield from (f"  the image {plan.image}" for plan in plans)
    for plan in plans:
        yield from (f"  {what} in {weights.folder}" for what, weights in described_weights(plan))
        yield from (f"  the variables in {path}" for path in plan.env_files)
    files = {CERTIFICATE_PATH: "the certificate", PRIVATE_KEY_PATH: "its private key"}
    yield from (f"  {files[m.target]} in {m.source}" for m in plans[0].mounts if m.target in files)
    for name, is_required in stack_secrets(stack).items():
        purpose = _PURPOSES.get(name, "") if is_required else ", to require a key"
        yield f"  {name} in the environment{purpose}"
