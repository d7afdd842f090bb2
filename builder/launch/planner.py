"""Puts the recipe, the target and the server together, once for each node."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.hardware.devices import Hardware
from builder.launch import harmony
from builder.launch.caches import with_caches
from builder.launch.devices import (
    fabric_capabilities,
    idle_warning,
    planned_hardware,
    replicas,
    selection,
    take_devices,
)
from builder.launch.exposure import key_variable, open_address, plan_ports
from builder.launch.nodes import check_nodes, refuse_public_nodes
from builder.launch.read_only import with_scratch_space
from builder.launch.secrets import refuse_secret_flags
from builder.launch.stacking import launch_in_stack, recipe_in_stack
from builder.launch.tuning import tune
from builder.launch.weights import (
    planned_adapters,
    planned_vocabulary,
    planned_weights,
    weights_mounts,
)
from builder.plan import launch as labels
from builder.plan.launch import (
    EVERY_ADDRESS,
    GUARD_VARIABLE,
    LOOPBACK,
    Endpoint,
    Launch,
    LaunchOptions,
    LaunchPlan,
    Node,
    Weights,
)
from builder.plugin.server import Server, Serving, Start, start_as_written
from builder.plugin.target import Attachment, Placement
from builder.recipe.container import CALLER_GID, CALLER_UID
from builder.recipe.schema import Recipe
from builder.recipe.secrets import secret_warnings
from builder.recipe.source import parse_source
from builder.recipe.values import Mount
from builder.servers import find_server
from builder.servers.recognition import written_command
from builder.servers.wrapping import with_key_check
from builder.site.references import is_unchecked_tag, slug
from builder.site.settings import Site
from builder.targets import find_target


def container_name(recipe_name: str) -> str:
    return f"imgkit-{slug(recipe_name)}"


def plan_launch(
    recipe: Recipe,
    image: str,
    site: Site,
    options: LaunchOptions,
    found: Sequence[Hardware | None] = (),
    *,
    in_pod: bool = False,
    takes_key: bool = True,
) -> Launch:
    """Plan a container for each node.

    `found` is what was detected on each node; the rest is planned from a profile. `takes_key` is
    false where something else guards the server, and no key ever reaches it.
    """
    server = find_server(recipe.serve.server, recipe.where("serve.server"))
    if options.role:
        recipe = recipe_in_stack(recipe, server, options.role)
    _check_server(recipe, server, options)
    refuse_secret_flags(options.args, server.api_key_variable)
    if not takes_key:
        server = replace(server, guard=lambda serving, start: start)
    if not (in_pod or options.no_key):
        refuse_public_nodes({node.address: node.address for node in options.nodes})
    placements = _placements(recipe, server, site, options, found, in_pod)
    if options.nodes:
        counts = [len(each.ids) for each in placements if each]
        check_nodes(options.nodes, counts, recipe.serve, replicas(recipe, options.args))
    plans: list[LaunchPlan] = []
    warnings = secret_warnings(recipe)
    head = placements[0]
    if head and (idle := idle_warning(recipe, options, head.hardware.profile, len(head.ids))):
        warnings.append(idle)
    for rank, placement in enumerate(placements):
        plan, notes = _plan_node(recipe, image, site, options, server, placement, rank, in_pod)
        plans.append(plan)
        warnings += notes
    hardware = head.hardware if head else None
    launch = Launch(recipe, hardware, tuple(plans), tuple(warnings), options, site.hardware)
    if options.role:
        launch = launch_in_stack(launch, server, options.role)
    return with_caches(launch, [each.hardware if each else None for each in placements])


def _check_server(recipe: Recipe, server: Server, options: LaunchOptions) -> None:
    name = recipe.serve.server
    if recipe.container.as_is:
        _check_as_is(recipe, options)
        return
    if recipe.serve.entrypoint and not server.keeps_entrypoint:
        raise InputError(
            f"the '{name}' server has an entrypoint of its own",
            where=recipe.where("serve.entrypoint"),
            fix="remove 'serve.entrypoint'",
        )
    if server.api_key_variable and recipe.model is None:
        raise InputError(
            f"the '{name}' server needs a model",
            where=recipe.where("serve.server"),
            fix="add model: {source: hf://ORG/NAME}",
        )
    if server.api_key_variable and recipe.serve.command:
        raise InputError(
            f"the '{name}' server has a command of its own",
            where=recipe.where("serve.command"),
            fix="use 'serve.args', or set 'serve.server' to command",
        )
    if not (recipe.serve.port or server.port) and (recipe.serve.health or options.port):
        raise InputError(
            "a health check or --port needs a port to serve on",
            where=recipe.where("serve.health"),
            fix="add 'serve.port'",
        )
    if options.nodes and not server.spans_nodes:
        raise InputError(f"the '{name}' server runs on one node", fix="leave out --node")
    if options.nodes and options.devices:
        raise InputError("--devices does not go with --node", fix="give each node its devices=")


def _check_as_is(recipe: Recipe, options: LaunchOptions) -> None:
    is_fixed = recipe.container.network == "host" or recipe.serve.port is None
    refused = {
        "--node": (options.nodes, "write a recipe for each node"),
        "--devices": (options.devices, "change 'container.gpus' or 'container.devices'"),
        "--port": (is_fixed and options.port, "change the command's own port, and 'serve.port'"),
    }
    for flag, (is_given, fix) in refused.items():
        if is_given:
            message = f"{flag} cannot change a container that is run as it is written"
            raise InputError(message, where=recipe.where("container.as_is"), fix=fix)


def _placements(
    recipe: Recipe,
    server: Server,
    site: Site,
    options: LaunchOptions,
    found: Sequence[Hardware | None],
    in_pod: bool,
) -> list[Placement | None]:
    if find_target(recipe.target).attach is None:
        names_other = options.hardware not in (None, "", recipe.target)
        if options.nodes or options.devices or names_other or recipe.hardware.profile:
            raise InputError(
                f"the '{recipe.target}' target has no devices to choose",
                where=recipe.where("target"),
                fix="leave out 'hardware', --hardware, --devices and --node",
            )
        return [None]
    planned = planned_hardware(recipe, options, site.hardware)
    ranks = None
    if server.takes_exact_degree:
        ranks = recipe.serve.tensor_parallel * replicas(recipe, options.args)
    placements: list[Placement | None] = []
    for rank in range(len(options.nodes) or 1):
        hardware = (found[rank] if rank < len(found) else None) or planned
        node = options.nodes[rank] if options.nodes else None
        chosen = node.devices if node else selection(recipe, options, hardware.profile)
        hardware, chosen, ids = take_devices(recipe, options, hardware, planned.profile, chosen)
        clustered = len(options.nodes) > 1
        placements.append(
            Placement(recipe, hardware, chosen, ids, site.host_root, clustered, ranks, node, in_pod)
        )
    return placements


def _plan_node(
    recipe: Recipe,
    image: str,
    site: Site,
    options: LaunchOptions,
    server: Server,
    placement: Placement | None,
    rank: int,
    in_pod: bool,
) -> tuple[LaunchPlan, list[str]]:
    """One node's plan, and its warnings."""
    container, target = recipe.container, find_target(recipe.target)
    attached = Attachment()
    if target.attach and placement and not container.as_is:
        attached = target.attach(placement)
    node = options.nodes[rank] if options.nodes else None
    network, nodes = _network(container.network, options.nodes, in_pod)
    weights = None if container.as_is else planned_weights(recipe, site)
    model_name = _model_name(recipe)
    adapters = planned_adapters(recipe, site, model_name)
    vocabulary = planned_vocabulary(recipe, site)
    written = written_command(recipe, options.args)
    endpoint, other_ports = plan_ports(recipe, server, options, written, network, model_name)
    open_at = "the pod" if in_pod and endpoint else open_address(endpoint, other_ports, network)
    key = key_variable(recipe, server, options, written, is_open=open_at is not None)
    tuned = tune(recipe, server, placement, options.args)
    serving = Serving(
        recipe=recipe,
        target=target,
        host=(options.given_bind or LOOPBACK) if network == "host" else EVERY_ADDRESS,
        port=endpoint.port if endpoint else None,
        model_path=weights.model_path if weights else None,
        model_name=model_name,
        args=tuned.args,
        extra_args=options.args,
        device_count=len(placement.ids) if placement else 0,
        nodes=nodes,
        rank=rank,
        aliases=options.role.aliases if options.role else (),
        adapters=adapters,
        written=written,
    )
    if rank:  # only the head serves
        endpoint, open_at, other_ports = None, None, ()
    needs_key = bool(open_at) and not options.no_key
    start = _start(server, serving, key if endpoint else None, needs_key=needs_key)
    if endpoint:
        endpoint = replace(endpoint, api_key_variable=key, open_routes=start.open_routes)
    secrets = tuple(dict.fromkeys(filter(None, [key, *container.secrets, *start.shared_secrets])))
    has_entrypoint = recipe.serve.entrypoint or start.assumed_entrypoint
    keeps_entrypoint = (container.as_is or server.keeps_entrypoint) and not has_entrypoint
    env = attached.env | tuned.env | start.env | harmony.environment(vocabulary) | container.env
    devices = () if container.devices is None else (*attached.devices, *container.devices)
    groups = () if container.groups is None else (*attached.groups, *container.groups)
    plan = LaunchPlan(
        name=container_name(options.name or recipe.name) + (f"-node{rank}" if node else ""),
        image=image,
        may_pull=not is_unchecked_tag(site, image),
        command=start.command if keeps_entrypoint else (*attached.wrapper, *start.command),
        wrapper=attached.wrapper,
        env={name: value for name, value in env.items() if value is not None},
        secrets=secrets,
        labels=_labels(recipe, options.name, endpoint, node.address if node else None, secrets)
        | container.labels,
        device_ids=placement.ids if placement else (),
        network=network,
        ip=node.address if node and nodes and network != "host" else None,
        weights=weights,
        adapters=adapters,
        vocabulary=vocabulary,
        endpoint=endpoint,
        node=node,
        shared_secrets=start.shared_secrets,
        keeps_entrypoint=keeps_entrypoint,
        other_ports=other_ports,
        open_at=open_at,
        assumed_entrypoint=start.assumed_entrypoint,
        mounts=_mounts(
            recipe, attached, (weights, *(each.weights for each in adapters), vocabulary)
        ),
        driver_mounts=attached.mounts,
        devices=tuple({device.target: device for device in devices}.values()),  # the last one wins
        gpus=None if container.devices is None or container.gpus else attached.gpus,
        gpu_request=container.gpus,
        groups=tuple(dict.fromkeys(map(_with_caller, groups))),
        cap_add=_capabilities((*container.cap_add, *fabric_capabilities(recipe, devices))),
        cap_drop=_capabilities(container.cap_drop),
        ulimits=dict(sorted(container.ulimits.items())),
        user=container.user and _with_caller(container.user),
        rotates_log=not (container.log.driver or "max-size" in container.log.options),
        ipc=container.ipc,
        shm_size=container.shm_size,
        security_opt=container.security_opt,
        privileged=container.privileged,
        workdir=container.workdir,
        healthcheck=container.healthcheck,
        runtime=container.runtime,
        tmpfs=container.tmpfs,
        hosts=container.hosts,
        hostname=container.hostname,
        env_files=container.env_files,
        restart=container.restart,
        log=container.log,
        memory=container.memory,
        cpus=container.cpus,
        cpuset=container.cpuset,
        userns=container.userns,
        pid=container.pid,
        read_only=container.read_only,
    )
    # A program that imgkit does not know gets only what its recipe says, unless it has our guard.
    if plan.read_only and (server.api_key_variable or GUARD_VARIABLE in plan.env):
        plan = with_scratch_space(plan, recipe)
    return plan, [*start.warnings, *_publish_warnings(recipe, options, plan, in_pod)]


def _network(wanted: str, nodes: tuple[Node, ...], in_pod: bool) -> tuple[str, tuple[Node, ...]]:
    """The container's network, and the nodes that its server is told of."""
    if wanted != "bridge" or not nodes:
        return wanted, nodes
    if len(nodes) == 1 and not (in_pod or nodes[0].interface):
        return wanted, ()
    # The ports between nodes are not fixed, so they cannot be published from the default bridge.
    return "host", nodes


def _start(server: Server, serving: Serving, key: str | None, *, needs_key: bool) -> Start:
    """The server's command, guarded by the variable `key`, which `needs_key` makes required."""
    start = (start_as_written if serving.recipe.container.as_is else server.start)(serving)
    if not key:
        return start
    guarded = server.guard(serving, start)
    return with_key_check(serving, guarded, key) if needs_key else guarded


def _mounts(
    recipe: Recipe, attached: Attachment, weights: Sequence[Weights | None]
) -> tuple[Mount, ...]:
    """All mounts. The last one for a path wins, so a recipe can move one of the target's."""
    container = recipe.container
    own = () if container.mounts is None else (*attached.mounts, *container.mounts)
    mounts = (*weights_mounts(*weights), *own, *container.volumes)
    return tuple({mount.target: mount for mount in mounts}.values())


def _publish_warnings(
    recipe: Recipe, options: LaunchOptions, plan: LaunchPlan, in_pod: bool
) -> Iterator[str]:
    if recipe.container.publish and plan.network in ("host", "none"):
        yield f"'container.publish' does nothing on the network '{plan.network}'"
    endpoint = None if in_pod else plan.endpoint
    if endpoint and endpoint.published and options.given_bind not in (None, endpoint.bind):
        yield f"'container.publish' keeps the server on {endpoint.bind}, despite --bind"


def _capabilities(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({name.upper().removeprefix("CAP_") for name in names}))


def _with_caller(ids: str) -> str:
    return ids.replace(CALLER_UID, str(os.getuid())).replace(CALLER_GID, str(os.getgid()))


def _model_name(recipe: Recipe) -> str | None:
    if recipe.serve.name or recipe.model is None:
        return recipe.serve.name
    source = parse_source(recipe.model.source)
    # A server that downloads its own model knows it by the repository's whole name.
    return source.location if recipe.container.as_is else source.name


def _labels(
    recipe: Recipe,
    name: str | None,
    endpoint: Endpoint | None,
    address: str | None,
    secrets: tuple[str, ...],
) -> dict[str, str]:
    is_keyless = endpoint and endpoint.model and not endpoint.api_key_variable
    values = {
        labels.RECIPE_LABEL: recipe.name,
        labels.NAME_LABEL: None if name == recipe.name else name,
        labels.URL_LABEL: endpoint and endpoint.url(endpoint.bind),
        labels.MODEL_LABEL: endpoint and endpoint.model,
        labels.NODE_LABEL: address,
        labels.SECRETS_LABEL: " ".join(secrets),
        labels.KEYLESS_LABEL: "true" if is_keyless else None,
    }
    return {label: value for label, value in values.items() if value}
