"""Plans a launch as a pod sees it: on its own network, with devices numbered from 0."""

from msgspec.structs import replace

from builder.export.kubernetes.pod import uses_host_network
from builder.launch.planner import plan_launch
from builder.plan.launch import EVERY_ADDRESS, LOOPBACK, Launch, LaunchOptions, is_loopback
from builder.recipe.schema import Recipe
from builder.recipe.values import Selection
from builder.site.settings import Site

_CARDS_IN_A_NODE = 8  # more are rare


def plan_for_pods(recipe: Recipe, image: str, site: Site, options: LaunchOptions) -> Launch:
    """Plan the launch for pods, with a warning for each setting that a pod cannot keep."""
    declared = recipe.hardware.devices
    chosen = None if options.nodes else options.devices or declared
    launch = plan_launch(
        replace(
            recipe,
            container=replace(recipe.container, network="bridge"),
            hardware=replace(recipe.hardware, devices=declared and _count(declared)),
        ),
        image,
        site,
        replace(
            options,
            bind=EVERY_ADDRESS,
            devices=options.devices and _count(options.devices),
            nodes=tuple(replace(node, devices=_count(node.devices)) for node in options.nodes),
        ),
        in_pod=True,
    )

    warnings = list(launch.warnings)
    selections = [chosen, *(node.devices for node in options.nodes)]
    if any(isinstance(selection, tuple) for selection in selections):
        warnings.append("device ids became a count: the device plugin chooses the devices")
    if "all" in selections:
        counts = " + ".join(str(len(plan.device_ids)) for plan in launch.plans)
        warnings.append(f"a pod cannot ask for all of a node's devices, so it asks for {counts}")
    asked, hardware = len(launch.plans[0].device_ids), launch.hardware
    if hardware and not options.nodes and asked > (hardware.profile.devices or _CARDS_IN_A_NODE):
        warnings.append(
            f"one pod asks for {asked} devices, and waits for ever unless one node has them all: "
            "give a --node ADDRESS,devices=N for each pod"
        )
    if options.given_bind not in (None, LOOPBACK, EVERY_ADDRESS):
        warnings.append("--bind is left out: the Service has an address of its own")
    if options.nodes:
        warnings.append("the nodes' addresses and engines are left out: the scheduler places pods")
    if uses_host_network(launch):
        warnings.append("interface= puts the pods, and so the server, on their nodes' networks")
    elif recipe.container.network != "bridge" and not options.role:
        warnings.append(f"the pod's own network takes the place of '{recipe.container.network}'")
    head, *workers = launch.plans
    ports = [each for each in head.other_ports if not is_loopback(each.address or "")]
    if len(ports) < len(head.other_ports):
        warnings.append(
            "the ports that 'container.publish' keeps on loopback are not in the Service"
        )
    head = replace(head, other_ports=tuple(ports))
    return replace(launch, plans=(head, *workers), warnings=tuple(warnings))


def _count(selection: Selection) -> Selection:
    return len(selection) if isinstance(selection, tuple) else selection
