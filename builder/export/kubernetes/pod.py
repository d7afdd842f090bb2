"""One plan as the spec of a pod."""

import math
from collections.abc import Iterator

from builder.common.errors import InputError
from builder.export.document import caller_warnings, is_local_image, without_empty
from builder.export.kubernetes.cluster import Cluster, PodScheduling, object_name
from builder.export.kubernetes.command import pod_command, pod_environment
from builder.export.kubernetes.fetching import fetch_containers
from builder.export.kubernetes.rollout import add_drain
from builder.export.kubernetes.security import pod_security
from builder.export.kubernetes.storage import pod_storage, quantity
from builder.plan.launch import Endpoint, Launch, LaunchPlan
from builder.recipe.container import LogSettings
from builder.site.references import parse_reference
from builder.site.settings import Site

_GATEWAY = "host-gateway"
_MEMORY_FOR_A_CPU = 4 << 30  # two of each for a card, which the smallest cloud instances have
_PROBE_SECONDS = 10
# A failed start-up probe kills the server and with it a compile, so it errs on the long side.
_LEAST_START_SECONDS = 1800


def start_seconds(endpoint: Endpoint) -> int:
    return max(endpoint.start_timeout, _LEAST_START_SECONDS)


def secret_name(launch: Launch, cluster: Cluster) -> str:
    return cluster.secret or object_name(launch.recipe.name)


def uses_host_network(launch: Launch) -> bool:
    """Whether `--node` names an interface, which only the host's network has."""
    return any(plan.node and plan.node.interface for plan in launch.plans)


def pod_spec(
    plan: LaunchPlan, launch: Launch, cluster: Cluster, scheduling: PodScheduling, site: Site
) -> tuple[dict[str, object], list[str]]:
    """The spec, and warnings of what it leaves out."""
    storage, security = pod_storage(plan, launch, cluster, site.models_dir), pod_security(plan)
    command, resource = pod_command(plan, launch), scheduling.resource
    first = 0 if plan.keeps_entrypoint else 1
    limits = without_empty(
        {
            **({resource: len(plan.device_ids)} if resource else {}),
            "memory": plan.memory and quantity(plan.memory),
            "cpu": plan.cpus and f"{round(plan.cpus * 1000)}m",
        }
    )
    serving = _serving(plan.endpoint) if plan.endpoint else {}
    ports = [{"name": "http", "containerPort": plan.endpoint.port}] if plan.endpoint else []
    ports += [{"containerPort": port, "protocol": kind} for port, kind in other_ports(plan)]
    container = {
        "name": "server",
        "image": str(parse_reference(plan.image).qualified()),  # CRI-O refuses a short name
        "imagePullPolicy": "Never" if is_local_image(plan) else "IfNotPresent",
        "command": command[:first],
        "args": command[first:],
        "workingDir": plan.workdir,
        "env": pod_environment(plan, launch, secret_name(launch, cluster)),
        "resources": without_empty(
            {"requests": _requests(plan, launch, cluster), "limits": limits}
        ),
        "ports": ports,
        **serving,
        "securityContext": security.container,
        "volumeMounts": storage.mounts,
    }
    toleration = {"key": resource, "operator": "Exists", "effect": "NoSchedule"}
    placement: dict[str, object] = {
        "schedulerName": scheduling.scheduler,
        "tolerations": resource and [toleration],
        "hostNetwork": uses_host_network(launch),
        "dnsPolicy": uses_host_network(launch) and "ClusterFirstWithHostNet",
        "hostIPC": plan.ipc == "host",
        "hostPID": plan.pid == "host",
        "hostname": plan.hostname and object_name(plan.hostname),
        "hostAliases": [
            {"ip": address, "hostnames": [name]}
            for name, address in plan.hosts.items()
            if address != _GATEWAY
        ],
        "runtimeClassName": plan.runtime,
        "imagePullSecrets": [{"name": name} for name in cluster.pull_secrets],
        "securityContext": security.pod,
    }
    if cluster.fetch_weights:
        secret = secret_name(launch, cluster)
        placement["initContainers"] = fetch_containers(
            plan, launch, site, container, secret, cluster.commits
        )
    spec = {
        # A Service named `vllm` would otherwise set VLLM_PORT, which vLLM reads.
        "enableServiceLinks": False,
        "automountServiceAccountToken": False,
        # What `docker run --init` does: the pause process reaps, and the server gets signals.
        "shareProcessNamespace": plan.pid != "host",
        **without_empty(placement),
        "containers": [without_empty(container)],
        "volumes": storage.volumes,
    }
    if plan.endpoint:
        add_drain(spec, launch, plan.endpoint, cluster)
    return spec, [*storage.warnings, *security.warnings, *_left_out(plan, launch, resource)]


def _requests(plan: LaunchPlan, launch: Launch, cluster: Cluster) -> dict[str, object]:
    """The CPU and memory that the pod requests."""
    cpus, memory = cluster.cpu_request, cluster.memory_request
    if not ((cpus or 0) <= (plan.cpus or math.inf) and (memory or 0) <= (plan.memory or math.inf)):
        raise InputError(
            "a request is above its limit", fix="raise 'container.cpus' or 'container.memory'"
        )
    # Kubernetes takes a limit for the request, and evicts a pod with neither first.
    if launch.recipe.image.as_is:
        shares = 2 * len(plan.device_ids) or 1
        cpus = cpus or (None if plan.cpus else shares)
        memory = memory or (None if plan.memory else shares * _MEMORY_FOR_A_CPU)
    return without_empty(
        {"cpu": cpus and f"{round(cpus * 1000)}m", "memory": memory and quantity(memory)}
    )


def other_ports(plan: LaunchPlan) -> list[tuple[int, str]]:
    own = (plan.endpoint.port, "TCP") if plan.endpoint else None
    ports = dict.fromkeys((each.port, each.protocol.upper()) for each in plan.other_ports)
    return [port for port in ports if port != own]


def _left_out(plan: LaunchPlan, launch: Launch, resource: str | None) -> Iterator[str]:
    restarts = ("always", "unless-stopped") if plan.endpoint else ("no",)
    reasons = {
        "restart": plan.restart not in (None, *restarts) and "the workload decides that",
        "cpuset": plan.cpuset and "the kubelet chooses CPUs",
        "userns": plan.userns not in (None, "host") and "a pod has no field for it",
        "log": plan.log != LogSettings() and "the kubelet keeps the logs",
        "env_file": plan.env_files and "put its variables in 'env' and 'secrets'",
        "hosts": _GATEWAY in plan.hosts.values() and f"a pod has no {_GATEWAY}",
        "gpus": plan.gpu_request and not resource and "the target names no resource for it",
    }
    for key, reason in reasons.items():
        if reason:
            yield f"'container.{key}' is left out: {reason}"
    if plan.runtime:
        yield f"the cluster needs a RuntimeClass named '{plan.runtime}'"
    yield from caller_warnings(launch)


def _serving(endpoint: Endpoint) -> dict[str, object]:
    scheme = {"scheme": "HTTPS"} if endpoint.tls else {}
    check: dict[str, object] = (
        {"httpGet": {"path": endpoint.health, "port": "http", **scheme}}
        if endpoint.health
        else {"tcpSocket": {"port": "http"}}
    )

    def probe(seconds: int) -> dict[str, object]:
        failures = math.ceil(seconds / _PROBE_SECONDS)
        timing = {"periodSeconds": _PROBE_SECONDS, "timeoutSeconds": _PROBE_SECONDS}
        return {**check, **timing, "failureThreshold": failures}

    return {
        "startupProbe": probe(start_seconds(endpoint)),
        "readinessProbe": probe(30),
        "livenessProbe": probe(180),  # a long prompt can keep a healthy server from answering
    }
