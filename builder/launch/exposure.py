"""Who can reach a server: its addresses and ports, and the variable that holds its key."""

from typing import Literal

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.plan.launch import (
    EVERY_ADDRESS,
    LOOPBACK,
    Endpoint,
    LaunchOptions,
    is_loopback,
    is_wildcard,
)
from builder.plan.scripts import flag_values, split_scripts
from builder.plugin.server import Recognised, Server, flags
from builder.recipe.container import PublishedPort
from builder.recipe.env_files import names_in_env_files
from builder.recipe.schema import Recipe
from builder.servers.recognition import recognise_server
from builder.servers.runtime import runtime_facts


def plan_ports(
    recipe: Recipe,
    server: Server,
    options: LaunchOptions,
    written: Recognised,
    network: str,
    model_name: str | None,
) -> tuple[Endpoint | None, tuple[PublishedPort, ...]]:
    """The server's own port, and the others that are published."""
    can_publish = network not in ("host", "none")
    published = [
        replace(each, address=_published_on(each.address, options.given_bind))
        for ports in (recipe.container.publish if can_publish else ())
        for each in ports
    ]
    port = recipe.serve.port or _usual_port(recipe, server, written, network, published)
    if port is None:
        return None, tuple(dict.fromkeys(published))
    own = next((each for each in published if (each.port, each.protocol) == (port, "tcp")), None)
    usual_port = own.host_port if own else port
    host_port = options.port if isinstance(options.port, int) else usual_port
    if network == "host":
        bind = _listening_address(recipe, server, options, written)
    else:
        bind = (own and own.address) or options.given_bind or LOOPBACK
    tls = _tls(recipe, server, options)
    endpoint = Endpoint(
        port=host_port if network == "host" else port,
        bind=bind,
        host_port=host_port,
        published=can_publish,
        health=None if tls == "mutual" else recipe.serve.health or server.health,
        model=model_name if server.api_key_variable else None,
        api_key_variable=None,
        start_timeout=recipe.serve.start_timeout,
        tls=tls,
    )
    return endpoint, tuple(each for each in dict.fromkeys(published) if each != own)


def _tls(
    recipe: Recipe, server: Server, options: LaunchOptions
) -> Literal["server", "mutual"] | None:
    """Whether the server's flags or variables give it TLS, and whether it checks its clients."""
    serve, container = recipe.serve, recipe.container
    words = (serve.entrypoint or "", *serve.command, *flags(serve.args), *options.args)
    if not server.api_key_variable:  # any command, which may start a server that we know
        server = recognise_server(recipe.image.base, serve.entrypoint, words[1:]).server
    settings = runtime_facts(server).tls
    if not settings.needs:
        return None
    values = recipe.image.env | container.env | flag_values(split_scripts(words))
    given = {name for name, value in values.items() if value}
    given |= {*container.secrets, *names_in_env_files(container.env_files)}
    if any(given.isdisjoint(names) for names in settings.needs):
        return None
    return "mutual" if settings.client_certificate.items() & values.items() else "server"


def _published_on(pinned: str | None, bind: str | None) -> str:
    """The address to publish on. --bind never opens a port further than its `pinned` address."""
    if pinned and (bind is None or is_loopback(pinned) or is_wildcard(bind)):
        return pinned
    return bind or LOOPBACK


def _usual_port(
    recipe: Recipe,
    server: Server,
    written: Recognised,
    network: str,
    published: list[PublishedPort],
) -> int | None:
    """The port of a recipe that names none. None if an as-is container does not publish it."""
    if not (recipe.container.as_is and server.port):
        return server.port
    port = written.number(["--port"]) or server.program.port or server.port
    return port if network == "host" or any(each.port == port for each in published) else None


def _listening_address(
    recipe: Recipe, server: Server, options: LaunchOptions, command: Recognised
) -> str:
    """The server's address on the host's network. A user's own command may choose it."""
    if recipe.container.as_is or server.keeps_entrypoint:
        address = command.address or EVERY_ADDRESS
    elif command.value(["--host"]) and command.address:
        address = command.address
    else:
        return options.given_bind or LOOPBACK
    if options.given_bind not in (None, address):
        raise InputError(
            f"--bind cannot change a command that listens on {address} of the host's network",
            where=recipe.where("serve.command"),
            fix="leave out --bind, and give the command its own --host",
        )
    return address


def open_address(
    endpoint: Endpoint | None, others: tuple[PublishedPort, ...], network: str
) -> str | None:
    """The address at which other hosts reach the server, if they can."""
    if endpoint is None or network == "none":
        return None
    addresses = [endpoint.bind, *(each.address for each in others if each.port == endpoint.port)]
    return next((each for each in addresses if each and not is_loopback(each)), None)


def key_variable(
    recipe: Recipe, server: Server, options: LaunchOptions, written: Recognised, *, is_open: bool
) -> str | None:
    """The API key's variable. An as-is container has one only if it has a key or needs one."""
    container, usual = recipe.container, server.api_key_variable
    if not (container.as_is and usual):
        return usual
    given = {*container.secrets, *names_in_env_files(container.env_files)}
    for name in (*written.key_variables, usual):
        if name in given:
            return name
    return usual if is_open and not options.no_key else None
