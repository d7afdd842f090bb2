"""Can the engine start this container: its shared memory, its limits, its ports?"""

import errno
import shutil
import socket
from collections.abc import Iterator

from builder.common.text import listed
from builder.common.units import MIB
from builder.engine.limits import UNLIMITED, grantable_limits
from builder.files import format_size
from builder.plan.findings import Finding
from builder.plugin.checks import CheckContext
from builder.targets import find_target

_DEFAULT_SHM = 64 * MIB
_ENOUGH_SHM = 1024 * MIB


def engine(ctx: CheckContext) -> Iterator[Finding]:
    yield ctx.host.engine_finding or ctx.host.unknown("engine-unreachable")


def platform(ctx: CheckContext) -> Iterator[Finding]:
    """Check the image's processor. An engine can emulate another, but the driver would not load."""
    wanted, info = ctx.launch.recipe.image.platform, ctx.host.engine
    if ctx.launch.hardware and wanted and info and info.architecture:
        message = f"the image is for {wanted}, and the engine's host is {info.architecture}"
        if wanted.split("/")[1] != info.architecture:
            fix = f"--set image.platform=linux/{info.architecture}, if its base is made for that"
            yield Finding("wrong-platform", "error", message, fix)


def shared_memory(ctx: CheckContext) -> Iterator[Finding]:
    """Check /dev/shm, through which the devices' processes pass data. One process needs none."""
    kind, host, plan = "shm-too-small", ctx.host, ctx.plan
    if (
        ctx.work.is_one_process
        or find_target(ctx.launch.recipe.target).compiles_model
        or len(plan.device_ids) < 2
    ):
        return
    size, has = plan.shm_size or _DEFAULT_SHM, "the container's /dev/shm has"
    fix = "--set container.shm_size=16g"
    if plan.ipc == "host":  # shm_size then does nothing
        if host.probe is None:
            yield host.unknown(kind)
            return
        try:
            size = shutil.disk_usage(host.probe.locate("/dev/shm")).free
        except OSError:
            yield Finding(kind, "unknown", "the host's /dev/shm could not be measured")
            return
        has = "the host's /dev/shm, which the container shares, has"
        fix = f"free some of it, or --set container.ipc=private {fix}"
    message = f"{has} {format_size(size)}"
    if size >= _ENOUGH_SHM:
        yield Finding(kind, "ok", message)
    else:
        message += f", and {len(plan.device_ids)} devices want {format_size(_ENOUGH_SHM)} or more"
        # A program that imgkit does not know may be one process too.
        is_fatal = size <= _DEFAULT_SHM and ctx.ranks > 1 and ctx.work.is_modelled
        yield Finding(kind, "error" if is_fatal else "warn", message, fix)


def ulimits(ctx: CheckContext) -> Iterator[Finding]:
    kind, host, wanted = "ulimit", ctx.host, ctx.plan.ulimits
    if not wanted:
        return
    if host.probe is None:
        yield host.unknown(kind)
        return
    granted = grantable_limits(host.probe, host.engine) if host.engine else None
    if granted is None or not granted.keys() >= wanted.keys():
        yield Finding(kind, "unknown", "the engine's own limits could not be read")
        return
    refused = {
        name: hard
        for name, (_, hard) in wanted.items()
        if granted[name] != UNLIMITED and not 0 <= hard <= granted[name]
    }
    for name, hard in refused.items():
        asked = "unlimited" if hard == UNLIMITED else f"{hard:,}"
        yield Finding(
            kind,
            "error",
            f"the recipe sets {name} to {asked}, and the engine can grant {granted[name]:,}",
            f"--set container.ulimits.{name}={granted[name]}, or raise the engine's own limit "
            f"(Limit{name.upper()}= in its systemd unit)",
        )
    if not refused:
        yield Finding(kind, "ok", f"the engine can grant {listed(wanted, 'and')}")


def user(ctx: CheckContext) -> Iterator[Finding]:
    """Warn of a numeric user with no name, which PyTorch needs, or no home for the caches."""
    plan, image = ctx.plan, ctx.launch.recipe.image
    user_id = (plan.user or image.user or "").partition(":")[0]
    if not (user_id.isdecimal() and int(user_id) and ctx.work.has_tensor_parallel):
        return
    if any(mount.target == "/etc/passwd" for mount in plan.mounts):
        return
    given = {*plan.env, *image.env}
    unless = f"unless the image has a user {user_id}"
    if given.isdisjoint(("USER", "LOGNAME")):
        message = f"{unless}, PyTorch finds no name for it and fails to load"
        yield Finding("user-unknown", "warn", message, "--set container.env.USER=app")
    if "HOME" not in given:
        message = f"{unless}, its home is /, where the server cannot write its caches"
        yield Finding("home-not-writable", "warn", message, "--set container.env.HOME=/tmp")


def ports(ctx: CheckContext) -> Iterator[Finding]:
    plan, endpoint = ctx.plan, ctx.plan.endpoint
    if endpoint is None or not (endpoint.published or plan.network == "host"):
        return
    if ctx.host.probe is None:
        yield ctx.host.unknown("port-in-use")
        return
    if ctx.launch.options.port != "auto":
        yield _port(endpoint.bind, endpoint.host_port, "add --port auto")
    if ctx.work.uses_ray and plan.network == "host":
        yield _port("0.0.0.0", ctx.launch.recipe.serve.ray.port, "change serve.ray.port")


def _bind_error(address: str, port: int) -> OSError | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
            # As servers do, so that a connection that is closing does not count.
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind((address, port))
    except OSError as error:
        return error
    return None


def is_port_in_use(address: str, port: int) -> bool:
    return getattr(_bind_error(address, port), "errno", None) == errno.EADDRINUSE


def _port(address: str, port: int, other_way: str) -> Finding:
    kind = "port-in-use"
    if error := _bind_error(address, port):
        if error.errno == errno.EADDRINUSE:
            fix = f"stop what listens there (`imgkit ps` lists imgkit's own), or {other_way}"
            return Finding(kind, "error", f"port {port} is in use on {address}", fix)
        if error.errno == errno.EADDRNOTAVAIL:
            fix = "give --bind one of this host's addresses, or 0.0.0.0"
            return Finding(kind, "error", f"{address} is not an address of this host", fix)
        return Finding(kind, "unknown", f"port {port} could not be tried: {error.strerror}")
    return Finding(kind, "ok", f"port {port} is free on {address}")


RULES = (engine, platform, shared_memory, ulimits, user, ports)
