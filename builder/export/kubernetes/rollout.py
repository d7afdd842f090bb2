"""How a Deployment's pods are replaced, and how a pod that ends finishes its requests."""

from builder.export.kubernetes.cluster import Cluster
from builder.plan.launch import GRACE_SECONDS, Launch
from builder.plan.routes import Routes

# Kubernetes ends a pod while the nodes still send it requests, until each has heard of that.
_NOTICE_SECONDS = 5


def strategy(launch: Launch, replicas: int) -> dict[str, object]:
    """A server never waits for room beside the old pod, whose cards may be the only ones."""
    if _is_gateway(launch):
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    if replicas > 1:
        return {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
    return {"type": "Recreate"}


def drain_seconds(cluster: Cluster) -> int | None:
    """How long a pod that ends may serve on. None where nothing takes new requests meanwhile."""
    if cluster.drain_seconds is None and cluster.replicas > 1:
        return Routes().drain_seconds
    return cluster.drain_seconds


def grace_seconds(drain: int) -> int:
    return _NOTICE_SECONDS + drain + GRACE_SECONDS


def drain_hook(launch: Launch, port: int, seconds: int) -> dict[str, object]:
    """Holds SIGTERM back while `port` has connections, since a server cuts its streams on it."""
    script = f"sleep {_NOTICE_SECONDS}"
    if not _is_gateway(launch):  # which finishes them itself, and closes the idle ones
        is_in_use = f"grep -qs ':{port:04X} [0-9A-F:]* 01 ' /proc/net/tcp /proc/net/tcp6"
        script += f"; n={seconds}; while [ $((n -= 1)) -ge 0 ] && {is_in_use}; do sleep 1; done"
    return {"preStop": {"exec": {"command": ["sh", "-c", script]}}}


def _is_gateway(launch: Launch) -> bool:
    return bool(launch.options.role and launch.options.role.is_gateway)
