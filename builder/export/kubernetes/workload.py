"""The objects round the pods: a Deployment, a LeaderWorkerSet or a Job, and a Service."""

from collections.abc import Iterator, Sequence

from builder.common.errors import InputError, suggest
from builder.export.document import (
    Export,
    demanded_secrets,
    described_weights,
    header,
    is_local_image,
    without_empty,
)
from builder.export.kubernetes.cluster import Cluster, object_name, scheduling
from builder.export.kubernetes.fetching import credentials
from builder.export.kubernetes.pod import pod_spec, secret_name, start_seconds
from builder.export.kubernetes.rollout import strategy
from builder.export.kubernetes.storage import path_in_claim
from builder.files import dump_yaml
from builder.launch.secrets import exposure, required_secrets
from builder.plan.cache import VOLUME_PREFIX
from builder.plan.launch import Endpoint, Launch, LaunchPlan
from builder.site.settings import FILE_NAME, Site

_NAME = "app.kubernetes.io/name"
_COMPONENT = "app.kubernetes.io/component"
_PULL_SECONDS = 1800

Object = dict[str, object]


def write_kubernetes(launch: Launch, site: Site, cluster: Cluster) -> Export:
    """The YAML of all the objects, for a `launch` that `plan_for_pods` made."""
    check_claims(launch.plans[:1], cluster)
    needs = list(_needs(launch, site, cluster))
    name, endpoint = object_name(launch.recipe.name), launch.plans[0].endpoint
    placed = scheduling(launch, site.kubernetes)
    specs, warnings = [], [*placed.warnings, *_cluster_warnings(launch)]
    for plan in launch.plans:
        spec, left_out = pod_spec(plan, launch, cluster, placed, site)
        specs.append(spec)
        warnings += left_out

    head = launch.plans[0]
    # As annotations, since a label's value is limited to 63 plain characters.
    annotations = launch.recipe.container.labels
    if endpoint is None:
        objects = [_job(name, specs[0], annotations)]
    elif len(specs) == 1:
        objects = [
            deployment(name, launch, specs[0], cluster),
            service(name, name, endpoint, head),
        ]
    else:
        # The controller makes a Service of its own under the set's name.
        objects = [
            _leader_worker_set(name, specs, cluster.replicas, annotations),
            service(f"{name}-api", name, endpoint, head),
        ]
    opening = header(launch, needs)
    return Export(opening + "---\n".join(map(dump_yaml, objects)), tuple(warnings))


def _object(version: str, kind: str, name: str, app: str, spec: Object) -> Object:
    metadata = {"name": name, "labels": {_NAME: app}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def _labels(name: str, component: str = "server") -> dict[str, str]:
    return {_NAME: name, _COMPONENT: component}


def _template(labels: dict[str, str], pod: Object, annotations: dict[str, str]) -> Object:
    return {
        "metadata": without_empty({"labels": labels, "annotations": dict(annotations)}),
        "spec": pod,
    }


def deployment(name: str, launch: Launch, pod: Object, cluster: Cluster) -> Object:
    endpoint, annotations = launch.plans[0].endpoint, launch.recipe.container.labels
    assert endpoint
    spec: Object = {
        "replicas": cluster.replicas,
        "strategy": strategy(launch, cluster.replicas),
        "progressDeadlineSeconds": start_seconds(endpoint) + _PULL_SECONDS,
        "selector": {"matchLabels": _labels(name)},
        "template": _template(_labels(name), pod, annotations),
    }
    return _object("apps/v1", "Deployment", name, name, spec)


def _job(name: str, pod: Object, annotations: dict[str, str]) -> Object:
    template = _template(_labels(name, "job"), {"restartPolicy": "Never", **pod}, annotations)
    return _object("batch/v1", "Job", name, name, {"backoffLimit": 0, "template": template})


def _leader_worker_set(
    name: str, pods: list[Object], replicas: int, annotations: dict[str, str]
) -> Object:
    leader, *workers = pods
    if any(worker != workers[0] for worker in workers):
        raise InputError(
            "a LeaderWorkerSet has one template for its workers, but these workers differ",
            where="--node",
            fix="give every node after the first the same devices= and interface=; "
            "a node of 8 can be listed as two of 4",
        )
    group = {
        "size": len(pods),
        "restartPolicy": "RecreateGroupOnPodRestart",
        "leaderTemplate": _template(_labels(name), leader, annotations),
        "workerTemplate": _template(_labels(name, "worker"), workers[0], annotations),
    }
    # The leader is ready only once its workers have joined, so they cannot wait for that.
    spec: Object = {
        "replicas": replicas,
        "startupPolicy": "LeaderCreated",
        "leaderWorkerTemplate": group,
    }
    return _object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name, name, spec)


def service(name: str, app: str, endpoint: Endpoint, plan: LaunchPlan) -> Object:
    others = {(each.host_port, each.protocol): each for each in plan.other_ports}
    others.pop((endpoint.host_port, "tcp"), None)
    ports: list[Object] = [{"name": "http", "port": endpoint.host_port, "targetPort": "http"}]
    ports += [
        {"name": f"{each.protocol}-{each.host_port}", "protocol": each.protocol.upper()}
        | {"port": each.host_port, "targetPort": each.port}
        for each in others.values()
    ]
    return _object("v1", "Service", name, app, {"selector": _labels(app), "ports": ports})


def network_policy(name: str, client: str) -> Object:
    """Lets only the pods of the Deployment `client` reach those of `name`."""
    spec: Object = {
        "podSelector": {"matchLabels": _labels(name)},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"podSelector": {"matchLabels": _labels(client)}}]}],
    }
    return _object("networking.k8s.io/v1", "NetworkPolicy", name, name, spec)


def check_claims(plans: Sequence[LaunchPlan], cluster: Cluster) -> None:
    volumes = [mount.source for plan in plans for mount in plan.mounts if mount.is_volume]
    if any(plan.cache for plan in plans):
        volumes.append(VOLUME_PREFIX)  # a name that outlasts the image's
    for volume in cluster.volume_claims:
        if volume not in volumes:
            raise InputError(
                f"the recipe has no volume named '{volume}'",
                where="--volume-claim",
                fix=suggest(volume, volumes),
            )
    if cluster.replicas != 1 and not plans[0].endpoint:
        raise InputError(
            "a job that serves no port runs once", where="--replicas", fix="leave it out"
        )
    if cluster.models_claim and not any(plan.weights for plan in plans):
        raise InputError("the recipe has no model", where="--models-claim", fix="leave it out")


def weights_needs(launch: Launch, site: Site, cluster: Cluster) -> Iterator[str]:
    """Header lines on where the pods find their weights."""
    plan = launch.plans[0]
    if cluster.fetch_weights:
        if cluster.models_claim:
            yield f"  the claim {cluster.models_claim}, which pods can write to"
        if fetch_keys := credentials(plan, site):
            secret = secret_name(launch, cluster)
            yield f"  {' and '.join(fetch_keys)} in the Secret {secret}, if the model is private"
    for what, weights in () if cluster.fetch_weights else described_weights(plan):
        if cluster.models_claim:
            path = path_in_claim(weights, plan, site.models_dir)
            yield f"  {what} at /{path} in the claim {cluster.models_claim}"
        else:
            yield f"  {what} in {weights.folder}, on every node that may run a pod"


def _needs(launch: Launch, site: Site, cluster: Cluster) -> Iterator[str]:
    plan = launch.plans[0]
    yield "The cluster needs:"
    yield f"  the image {plan.image}"
    if len(launch.plans) > 1:
        yield "  the LeaderWorkerSet controller"
    yield from weights_needs(launch, site, cluster)
    if plan.secrets:
        yield "  a Secret:" if demanded_secrets(launch) else "  a Secret, to require a key:"
        keys = " ".join(f'--from-literal={name}="${name}"' for name in plan.secrets)
        for name in plan.shared_secrets:
            yield f"    {name}=$(openssl rand -hex 32)"
        yield f"    kubectl create secret generic {secret_name(launch, cluster)} {keys}"
    if plan.cache and cluster.volume_claims.keys().isdisjoint((VOLUME_PREFIX, plan.cache.volume)):
        yield f"Each new pod compiles again, unless you add --volume-claim {VOLUME_PREFIX}=CLAIM."


def image_warnings(plan: LaunchPlan) -> Iterator[str]:
    if is_local_image(plan) and plan.may_pull:
        yield (
            "the image is in no registry, so it must be loaded on each node; "
            f"or set 'registry' in {FILE_NAME} and run `imgkit build --push`"
        )


def _cluster_warnings(launch: Launch) -> Iterator[str]:
    yield from image_warnings(launch.plans[0])
    if warning := exposure(launch, required_secrets(launch)):
        yield warning
