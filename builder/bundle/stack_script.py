"""The script that starts a bundle's stack with no imgkit: the gateway, and then each server."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from builder.bundle.script import filled
from builder.bundle.stacks import PortableStack
from builder.export.health import health_script
from builder.export.stack import (
    endpoint_of,
    host_name,
    on_site,
    self_contained,
    stack_secrets,
)
from builder.launch.docker_run import shell_word
from builder.launch.stacking import stack_network
from builder.plan.launch import GRACE_SECONDS, STACK_LABEL, Launch
from builder.plan.routes import CERTIFICATE_PATH, PRIVATE_KEY_PATH, SERVER_KEY
from builder.plan.stack import StackMember, StackPlan
from builder.site.settings import Site

_TLS_FILES = {CERTIFICATE_PATH: "TLS_CERT", PRIVATE_KEY_PATH: "TLS_KEY"}


def plan_for_script(portable: PortableStack, images: Mapping[str, str]) -> StackPlan:
    """The plan with the bundle's `images`, by recipe, and with none of this host's folders."""

    def there(launch: Launch) -> Launch:
        launch = on_site(launch, Site(), images[portable.recipes[launch.name].name])
        (plan,) = launch.plans
        if launch.name == portable.stack.name:
            plan = replace(plan, mounts=tuple(m for m in plan.mounts if m.target not in _TLS_FILES))
        return replace(launch, plans=(plan,))

    return self_contained(portable.plan.with_launches(there))


def stack_script(stack: StackPlan, *, has_weights: bool) -> str:
    endpoint = endpoint_of(stack.gateway)
    files = _TLS_FILES.items() if endpoint.tls else ()
    mounts = [f'--mount "$(mount_of "${name}" {path})"' for path, name in files]
    starts = [_start(stack.gateway, "", *mounts)]
    for member in stack.members:
        alias = f"--network-alias {host_name(member)}"
        starts.append(_start(member.launch, _weights_folder(stack, member), alias))
    values = {
        "STACK": stack.name,
        "NETWORK": stack_network(stack.name),
        "GATEWAY": shell_word(stack.gateway.plans[0].image),
        "LABEL": STACK_LABEL,
        "DRAIN_SECONDS": str(stack.routes.drain_seconds),
        "GRACE_SECONDS": str(GRACE_SECONDS),
        "SERVER_KEY": SERVER_KEY,
        "CHECKS": "\n".join(_checks(stack, has_weights)),
        "STARTS": "\n".join(starts),
        "URL": shell_word(f"{endpoint.url()}/v1"),
    }
    return filled("stack.sh.in", values)


def _checks(stack: StackPlan, has_weights: bool) -> Iterator[str]:
    """Lines that find what is missing before anything starts."""
    for name, is_required in stack_secrets(stack).items():
        if is_required and name != SERVER_KEY:
            yield f'[ -n "${{{name}-}}" ] || fail 2 "export {name} first"'
    if endpoint_of(stack.gateway).tls:
        for name, what in zip(_TLS_FILES.values(), ("certificate", "private key"), strict=True):
            yield f'[ -f "${{{name}-}}" ] || fail 2 "set {name} to the file with the {what}"'
    models = (member for member in stack.members if member.launch.plans[0].weights)
    for name in () if has_weights else dict.fromkeys(_weights_folder(stack, m) for m in models):
        problem = f"this bundle has no weights: set WEIGHTS to a folder that holds {name}"
        yield f'[ -d "${{WEIGHTS:-/dev/null}}/{name}" ] || fail 2 "{problem}"'


def _weights_folder(stack: StackPlan, member: StackMember) -> str:
    """The name of its first replica, which serves the same models."""
    return next(each.name for each in stack.members if each.models == member.models)


def _start(launch: Launch, folder: str, *options: str) -> str:
    endpoint = endpoint_of(launch)
    names = " ".join(map(shell_word, (launch.name, launch.plans[0].name, folder)))
    lines = (f"start {names} {endpoint.start_timeout}", shell_word(health_script(endpoint)))
    return " \\\n    ".join((*lines, *options))
