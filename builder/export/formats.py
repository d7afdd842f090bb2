"""From a recipe and its launch flags, or from a stack, to a file, with no look at any host."""

from typing import Literal

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.export.compose import write_compose
from builder.export.compose_stack import write_compose_stack
from builder.export.document import Export
from builder.export.kubernetes.cluster import Cluster
from builder.export.kubernetes.planning import plan_for_pods
from builder.export.kubernetes.workload import write_kubernetes
from builder.export.kubernetes_stack import write_kubernetes_stack
from builder.export.quadlet import write_quadlet
from builder.export.script import write_script
from builder.export.stack import on_site, stack_warnings
from builder.export.systemd import write_systemd
from builder.hardware.devices import Hardware
from builder.launch.planner import plan_launch
from builder.launch.secrets import open_on_its_network, require_guardable
from builder.plan.launch import Launch, LaunchOptions, LaunchPlan
from builder.plan.stack import StackPlan
from builder.recipe.schema import Recipe
from builder.recipe.secrets import refuse_copied_secrets
from builder.site.settings import Site

Format = Literal["script", "compose", "k8s", "systemd", "quadlet"]

_UNITS = {"systemd": write_systemd, "quadlet": write_quadlet}


def export_recipe(
    format: Format,
    recipe: Recipe,
    image: str,
    site: Site,
    options: LaunchOptions,
    cluster: Cluster | None = None,
    for_node: str | None = None,
    *,
    engine_limits_logs: bool = False,
    hardware: Hardware | None = None,
) -> Export:
    """Plan the recipe's launch, and write it in `format`.

    `engine_limits_logs` is for the formats that cannot ask the engine as they start. `hardware`
    says where a host's devices are. A pod leaves that to its device plugin.
    """
    if options.port == "auto":
        raise InputError("export looks at no host", where="--port auto", fix="give a number")
    if for_node and not (format in _UNITS and options.nodes):
        raise InputError(
            "--for-node is for a systemd or quadlet unit, with --node", fix="leave it out"
        )
    if format != "script":  # which asks for a variable in its place
        refuse_copied_secrets(recipe, "the file")
    if format == "k8s":
        launch = plan_for_pods(recipe, image, site, options)
    else:
        launch = plan_launch(recipe, image, site, options, [hardware])
    if len(launch.plans) > 1 and launch.plans[0].ip and format != "k8s":
        launch = open_on_its_network(launch)
    require_guardable(launch)
    if engine_limits_logs and format != "script":
        launch = _without_rotation(launch)
    if format == "script":
        written = write_script(launch)
    elif format in _UNITS:
        _refuse_raw_bytes(launch, "a unit")
        written = _UNITS[format](launch, _plan_for(launch, for_node))
    else:
        _refuse_raw_bytes(launch, "YAML")
        written = (
            write_compose(launch)
            if format == "compose"
            else write_kubernetes(launch, site, cluster or Cluster())
        )
    warnings = [*launch.warnings, *written.warnings]
    if len(launch.plans) > 1 and not any("infiniband" in d.source for d in launch.plans[0].devices):
        warnings.append(
            "export looks at no host, so InfiniBand is left out; "
            "pass it with --set 'container.devices+=[/dev/infiniband]'"
        )
    caches = (plan.cache.volume for plan in launch.plans if plan.cache and format != "k8s")
    return Export(written.text, tuple(dict.fromkeys(warnings)), tuple(caches))


def export_stack(
    format: Literal["compose", "k8s"],
    stack: StackPlan,
    site: Site,
    cluster: Cluster | None = None,
    *,
    engine_limits_logs: bool = False,
) -> Export:
    """Write a stack with its gateway. For Kubernetes, its servers must not share cards."""

    def on_host(launch: Launch) -> Launch:
        launch = on_site(launch, site)
        return _without_rotation(launch) if engine_limits_logs else launch

    for launch in stack.launches:
        refuse_copied_secrets(launch.recipe, "the file")
        _refuse_raw_bytes(launch, "YAML")
    if format == "k8s":
        written = write_kubernetes_stack(stack, site, cluster or Cluster())
    else:
        stack = stack.with_launches(on_host)
        written = replace(write_compose_stack(stack), warnings=tuple(stack_warnings(stack)))
    return replace(written, warnings=tuple(dict.fromkeys(written.warnings)))


def _without_rotation(launch: Launch) -> Launch:
    return replace(launch, plans=tuple(replace(p, rotates_log=False) for p in launch.plans))


def _plan_for(launch: Launch, address: str | None) -> LaunchPlan:
    by_address = {plan.node.address: plan for plan in launch.plans if plan.node}
    if address in by_address:
        return by_address[address]
    if address or len(launch.plans) > 1:
        raise InputError(
            f"no --node has the address {address}" if address else "a unit starts one node",
            fix=f"export one for each node, with --for-node {'|'.join(by_address)}",
        )
    return launch.plans[0]


def _refuse_raw_bytes(launch: Launch, holder: str) -> None:
    """Refuse text that is not UTF-8, such as an argument or a path from a terminal in GBK."""
    for plan in launch.plans:
        for text in (*plan.command, *plan.env.values(), *(mount.source for mount in plan.mounts)):
            if any("\ud800" <= character <= "\udfff" for character in text):
                raise InputError(
                    f"{holder} cannot hold {text!a}, which is not UTF-8", fix="use --format script"
                )
