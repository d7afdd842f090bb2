"""How a Deployment's pods are replaced, and how a pod that ends finishes its requests."""

from typing import Any

from builder.export.health import health_script
from builder.export.kubernetes.cluster import Cluster
from builder.plan.launch import GRACE_SECONDS, Endpoint, Launch
from builder.plan.routes import Routes

# Kubernetes ends a pod while the nodes still send it requests, until each has heard of that.
_NOTICE_SECONDS = 5
_READINESS = {"periodSeconds": 5, "timeoutSeconds": 10, "failureThreshold": 3}
_HOOK_NAME = "imgkit-drain"


def strategy(launch: Launch, replicas: int) -> dict[str, object]:
    """A server never waits for room beside the old pod, whose cards may be the only ones."""
    if _is_gateway(launch):
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    if replicas > 1:
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    return {"type": "Recreate"}


def add_drain(pod: dict[str, Any], launch: Launch, endpoint: Endpoint, cluster: Cluster) -> None:
    """Hold SIGTERM back while the port has connections, since a server cuts its streams on it.

    With one replica and no gateway, that would only make the outage longer.
    """
    if cluster.drain_seconds is None and cluster.replicas <= 1:
        return
    seconds = Routes().drain_seconds if cluster.drain_seconds is None else cluster.drain_seconds
    container, notice = pod["containers"][0], _NOTICE_SECONDS
    in_use = f"grep -qs ':{endpoint.port:04X} [0-9A-F:]* 01 ' /proc/net/tcp /proc/net/tcp6"
    wait = f"; n={seconds}; while [ $((n -= 1)) -ge 0 ] && {in_use}; do sleep 1; done"
    if _is_gateway(launch):  # which finishes its streams itself, and closes idle connections
        wait = ""
    elif cluster.replicas == 1:
        # A Service with no other pod keeps using one that is ending, for as long as it is ready.
        is_ending = f"grep -qs '[{_HOOK_NAME[0]}]{_HOOK_NAME[1:]}' /proc/[0-9]*/cmdline"
        check = ["sh", "-c", f"! {is_ending} && {health_script(endpoint)}"]
        container["readinessProbe"] = {"exec": {"command": check}, **_READINESS}
        notice += _READINESS["periodSeconds"] * _READINESS["failureThreshold"]
    hook = ["sh", "-c", f"sleep {notice}{wait}", _HOOK_NAME]
    container["lifecycle"] = {"preStop": {"exec": {"command": hook}}}
    # The connections of a server that hangs never end.
    container["livenessProbe"]["terminationGracePeriodSeconds"] = GRACE_SECONDS
    pod["terminationGracePeriodSeconds"] = notice + seconds + GRACE_SECONDS


def _is_gateway(launch: Launch) -> bool:
    return bool(launch.options.role and launch.options.role.is_gateway)
