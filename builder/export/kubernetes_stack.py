"""A stack as Kubernetes objects: a Deployment and a Service for its gateway and for each server."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.export.document import Export, header
from builder.export.kubernetes.cluster import Cluster, object_name, scheduling
from builder.export.kubernetes.planning import plan_for_pods
from builder.export.kubernetes.pod import pod_spec
from builder.export.kubernetes.storage import path_in_claim
from builder.export.kubernetes.workload import (
    check_claims,
    deployment,
    image_warnings,
    network_policy,
    service,
    weights_needs,
)
from builder.export.stack import (
    endpoint_of,
    host_name,
    self_contained,
    stack_secrets,
    stack_warnings,
)
from builder.files import dump_yaml
from builder.plan.launch import DEFAULT_BIND, Launch
from builder.plan.routes import CERTIFICATE_PATH, PRIVATE_KEY_PATH, SERVER_KEY
from builder.plan.stack import StackPlan
from builder.site.settings import Site

_TLS_FILES = {CERTIFICATE_PATH: "tls.crt", PRIVATE_KEY_PATH: "tls.key"}
_PART_OF = "app.kubernetes.io/part-of"


def write_kubernetes_stack(stack: StackPlan, site: Site, cluster: Cluster) -> Export:
    """The YAML, for a stack in which each replica is the same member once more."""
    replicas = Counter(member.name for member in stack.members)
    stack, front = self_contained(_in_pods(stack, site), ".svc"), object_name(stack.name)
    _check(stack, site, cluster)
    cluster = replace(
        cluster, secret=cluster.secret or front, drain_seconds=stack.routes.drain_seconds
    )
    own = replace(cluster, fetch_weights=False, cpu_request=None, memory_request=None)
    objects, left_out = _workload(front, stack.gateway, site, own)
    warnings = [*stack_warnings(stack), *left_out]
    for member in stack.members:
        name, copies = host_name(member), replace(cluster, replicas=replicas[member.name])
        more, left_out = _workload(name, member.launch, site, copies)
        objects += [network_policy(name, front), *more]
        warnings += left_out
    for each in objects:
        each["metadata"]["labels"][_PART_OF] = front
    opening = header(stack.gateway, dict.fromkeys(_needs(stack, site, cluster)))
    return Export(opening + "---\n".join(map(dump_yaml, objects)), tuple(warnings))


def _in_pods(stack: StackPlan, site: Site) -> StackPlan:
    def in_pod(launch: Launch) -> Launch:
        options = replace(launch.options, bind=DEFAULT_BIND)
        return plan_for_pods(launch.recipe, launch.plans[0].image, site, options)

    members = {each.name: each for each in stack.members}.values()
    return replace(stack, members=tuple(members)).with_launches(in_pod)


def _workload(
    name: str, launch: Launch, site: Site, cluster: Cluster
) -> tuple[list[dict[str, Any]], list[str]]:
    """A Deployment and its Service, and warnings of what they leave out."""
    (plan,), endpoint = launch.plans, endpoint_of(launch)
    if endpoint.tls:
        plan = replace(plan, mounts=tuple(m for m in plan.mounts if m.target not in _TLS_FILES))
    cluster = replace(cluster, fetch_weights=cluster.fetch_weights and bool(plan.all_weights))
    placed = scheduling(launch, site.kubernetes)
    spec, left_out = pod_spec(plan, launch, cluster, placed, site)
    if endpoint.tls:
        _mount_certificate(spec, f"{name}-tls")
    if endpoint.open_routes:
        left_out.append(f"only the NetworkPolicy guards {endpoint.open_routes}")
    objects = [deployment(name, launch, spec, cluster), service(name, name, endpoint, plan)]
    warnings = [f"{launch.name}: {each}" for each in left_out]
    return objects, [*placed.warnings, *image_warnings(plan), *warnings]


def _mount_certificate(spec: dict[str, Any], secret: str) -> None:
    items = [{"key": key, "path": Path(path).name} for path, key in _TLS_FILES.items()]
    source = {"secretName": secret, "items": items, "defaultMode": 0o400}
    spec["volumes"].append({"name": "tls", "secret": source})
    mount = {"name": "tls", "mountPath": str(Path(CERTIFICATE_PATH).parent), "readOnly": True}
    spec["containers"][0]["volumeMounts"].append(mount)


def _check(stack: StackPlan, site: Site, cluster: Cluster) -> None:
    if cluster.replicas != 1:
        fix = "give a server 'replicas' in the stack's file"
        raise InputError("a stack takes no --replicas", fix=fix)
    plans = [member.launch.plans[0] for member in stack.members]
    check_claims(plans, cluster)
    folders: dict[str, Path] = {}
    for plan in plans if cluster.models_claim else ():
        for weights in plan.all_weights:
            path = path_in_claim(weights, plan, site.models_dir)
            if (other := folders.setdefault(path, weights.folder)) != weights.folder:
                raise InputError(
                    f"{other} and {weights.folder} would both be at /{path} in the claim",
                    where="--models-claim",
                    fix="move them into one folder, and name it with --models-dir",
                )


def _needs(stack: StackPlan, site: Site, cluster: Cluster) -> Iterator[str]:
    yield "The cluster needs:"
    yield "  a network plugin that enforces a NetworkPolicy"
    yield from (f"  the image {launch.plans[0].image}" for launch in stack.launches)
    for member in stack.members:
        if member.launch.plans[0].all_weights:
            yield from weights_needs(member.launch, site, cluster)
    keys = " ".join(f'--from-literal={name}="${name}"' for name in stack_secrets(stack))
    yield "  a Secret, with the clients' keys and another for the servers:"
    yield f"    {SERVER_KEY}=$(openssl rand -hex 32)"
    yield f"    kubectl create secret generic {cluster.secret} {keys}"
    if endpoint_of(stack.gateway).tls:
        yield "  a Secret with the certificate:"
        yield f"    kubectl create secret tls {object_name(stack.name)}-tls --cert=FILE --key=FILE"
