"""A launch's secrets and API key. A plan holds their names, and the environment their values."""

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from builder.common.credentials import find_in_command
from builder.common.errors import InputError
from builder.plan.launch import Launch, LaunchPlan
from builder.recipe.env_files import read_env_files
from builder.recipe.secrets import key_advice
from builder.servers import find_server


def refuse_secret_flags(extra_args: Sequence[str], api_key_variable: str | None) -> None:
    if names := [secret.name for secrets in find_in_command(extra_args) for secret in secrets]:
        what = f"'{names[0]}'" if names[0] else "an argument"
        raise InputError(
            f"{what} would put a secret on a command line", fix=key_advice(api_key_variable)
        )


def secret_values(plan: LaunchPlan, environ: Mapping[str, str]) -> dict[str, str]:
    """The plan's secrets that have a value: from the environment, or else from an env file."""
    known = {**read_env_files(plan.env_files if plan.secrets else (), environ), **environ}
    return {name: known[name] for name in plan.secrets if known.get(name, "").strip(" ,")}


def required_secrets(launch: Launch) -> tuple[str, ...]:
    """The variables that a launch needs to start, with its key if other hosts can reach it."""
    plan = launch.plans[0]
    key = plan.endpoint and plan.endpoint.api_key_variable
    listed = tuple(name for name in launch.recipe.container.secrets if name != key)
    return (key, *listed) if key and _needs_key(launch) else listed


def _needs_key(launch: Launch) -> bool:
    return launch.plans[0].open_at is not None and not launch.options.no_key


def require_secrets(launch: Launch, environ: Mapping[str, str]) -> None:
    require_key(launch, environ)
    for name in required_secrets(launch):
        if name not in secret_values(launch.plans[0], environ):
            raise InputError(
                f"the secret {name} is not set",
                where=launch.recipe.where("container.secrets"),
                fix=f"export {name} before the run",
            )


def require_key(launch: Launch, environ: Mapping[str, str]) -> None:
    """Refuse a server that strangers could use, unless its user said --no-key."""
    require_guardable(launch)
    plan = launch.plans[0]
    usual = find_server(launch.recipe.serve.server).api_key_variable
    key = (plan.endpoint and plan.endpoint.api_key_variable) or usual
    if key and _needs_key(launch) and key not in secret_values(plan, environ):
        raise InputError(
            f"other hosts could reach '{launch.name}' at {plan.open_at}, and it has no API key",
            fix=f"{how_to_give(key, plan)}, or add --no-key to let anyone use it",
        )


def how_to_give(name: str | None, plan: LaunchPlan) -> str:
    listing = "" if name in plan.secrets else f"list {name} under 'container.secrets' and "
    return f"{listing}export {name}"


def open_on_its_network(launch: Launch) -> Launch:
    """The launch, marked as open: a network that spans hosts needs no published port."""
    head, *workers = launch.plans
    if head.endpoint and not head.open_at:
        head = replace(head, open_at=head.ip or f"its address on '{head.network}'")
    return replace(launch, plans=(head, *workers))


def require_guardable(launch: Launch) -> None:
    """Refuse an open server with routes that no key guards, unless its user said --no-key."""
    plan = launch.plans[0]
    if plan.endpoint and plan.endpoint.open_routes and _needs_key(launch):
        raise InputError(
            f"other hosts could reach '{launch.name}', and no key guards "
            f"{plan.endpoint.open_routes}",
            where=launch.recipe.where("serve.server"),
            fix="keep it on loopback, behind a proxy that passes only /v1; "
            "or add --no-key to open it as it is",
        )


def exposure(launch: Launch, given: Collection[str]) -> str | None:
    """The warning for a server that is open with no key. `given` names the secrets that are set."""
    plan = launch.plans[0]
    if not (plan.endpoint and plan.open_at):
        return None
    key, anyone = plan.endpoint.api_key_variable, f"anyone who can reach {plan.open_at}"
    if launch.options.role:  # a stack's gateway
        if launch.options.no_key:
            return f"{anyone} can use this stack while it has no key, as --no-key allows"
        return None if plan.endpoint.tls else "without 'gateway.tls', keys travel as plain text"
    if find_server(launch.recipe.serve.server).api_key_variable is None:
        return f"{anyone} reaches this program, and guarding it with a key is the program's job"
    if key not in given:
        return f"{anyone} can use this server, as --no-key allows"
    routes = plan.endpoint.open_routes
    return f"{anyone} can use {routes}, as --no-key allows" if routes else None
