"""What a stack changes in a launch: its network, its labels, and who can reach it."""

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.plan.launch import (
    KEYLESS_LABEL,
    MODEL_LABEL,
    STACK_LABEL,
    URL_LABEL,
    Launch,
    StackRole,
    is_loopback,
)
from builder.plan.routes import MAY_BE_OPEN, OWN_KEY, SERVER_KEY
from builder.plan.scripts import split_scripts
from builder.plugin.server import Server
from builder.recipe.schema import Recipe
from builder.servers.recognition import written_command
from builder.site.references import slug

_RESTART = "always"  # the only policy that every Podman honours after a reboot
_ANY_KEY = "IMGKIT_API_KEY"  # for a program of the user's own


def stack_network(stack: str) -> str:
    return f"imgkit-stack-{slug(stack)}"


def recipe_in_stack(recipe: Recipe, server: Server, role: StackRole) -> Recipe:
    """The recipe on its stack's network, with a restart policy, and with no port of its own.

    The first of its secrets then holds the key that the gateway sends.
    """
    container, serve = recipe.container, recipe.serve
    secrets: tuple[str, ...]
    secrets = (OWN_KEY, SERVER_KEY) if role.is_gateway else (server.api_key_variable or _ANY_KEY,)
    if (metrics := server.flag_names.get("metrics")) and not container.as_is:
        serve = replace(serve, args={metrics: True, **serve.args})
    if container.as_is and not role.is_gateway:
        written = written_command(recipe, ())
        if written.address and is_loopback(written.address):
            raise InputError(
                f"its command listens on {written.address}, where a gateway cannot reach it",
                where=recipe.where("serve.command"),
                fix="give the command --host 0.0.0.0",
            )
        port = serve.port or written.number(["--port"]) or server.program.port or server.port
        serve = replace(serve, port=port)
        secrets = written.key_variables[:1] or secrets
    container = replace(
        container,
        network=stack_network(role.stack),
        publish=container.publish if role.is_gateway else (),
        restart=container.restart or _RESTART,
        secrets=tuple(dict.fromkeys((*secrets, *container.secrets))),
    )
    return replace(recipe, container=container, serve=serve)


def launch_in_stack(launch: Launch, server: Server, role: StackRole) -> Launch:
    """The launch with its stack's label. Only a gateway's port is published."""
    recipe, (plan,) = launch.recipe, launch.plans
    if plan.endpoint is None:
        raise InputError(
            f"'{recipe.name}' serves no port",
            where=recipe.where("serve.port"),
            fix="add 'serve.port', or take it out of the stack",
        )
    endpoint, labels, env = plan.endpoint, plan.labels | {STACK_LABEL: role.stack}, plan.env
    if role.is_gateway:
        endpoint = replace(endpoint, tls="server" if role.has_tls else None)
        labels[URL_LABEL] = endpoint.url(endpoint.bind)
        if plan.open_at is None or launch.options.no_key:
            env = env | {MAY_BE_OPEN: "1"}
    else:
        _require_routable(launch, server, role)
        if not endpoint.model:  # a program of the user's own
            labels |= {MODEL_LABEL: str(recipe.serve.name), KEYLESS_LABEL: "true"}
        endpoint = replace(endpoint, published=False, model=endpoint.model or recipe.serve.name)
    return replace(launch, plans=(replace(plan, endpoint=endpoint, labels=labels, env=env),))


def _require_routable(launch: Launch, server: Server, role: StackRole) -> None:
    recipe, (plan,) = launch.recipe, launch.plans
    assert plan.endpoint
    if not (plan.endpoint.model or recipe.serve.name):
        raise InputError(
            f"imgkit does not know which model '{recipe.name}' serves",
            where=recipe.where("serve.name"),
            fix="set 'serve.name' to the name that requests give as `model`",
        )
    if plan.endpoint.tls:
        raise InputError(
            f"'{recipe.name}' has TLS of its own, and a gateway speaks plain HTTP to its servers",
            where=recipe.where("serve.args"),
            fix="move the certificate to 'gateway.tls' in the stack",
        )
    words = split_scripts(plan.command)
    for alias in role.aliases if server.checks_model_name else ():
        if alias not in words:
            raise InputError(
                f"'{recipe.name}' would refuse requests for the alias '{alias}'",
                where=recipe.where("serve.server"),
                fix="add it to the served names in the server's command, or leave it out",
            )
