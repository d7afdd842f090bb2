"""A plan, changed where an engine would not do what it says. This does not import the SDK."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from builder.engine.address import DOCKER_SOCKET, client_name
from builder.engine.info import STOCK_LOG_DRIVER, EngineInfo
from builder.launch.plan import Launch, LaunchPlan
from builder.targets.probe import Probe

if TYPE_CHECKING:
    from builder.engine.connection import Engine

NO_SELINUX_LABEL = "label=disable"


def adapt_plan(plan: LaunchPlan, engine: EngineInfo, host: Probe | None = None) -> LaunchPlan:
    """`host` is the engine's own, if it is this one."""
    if plan.gpus and (engine.needs_cdi or engine.has_cdi_kind(plan.gpus.cdi_kind, host)):
        plan = replace(plan, gpus=replace(plan.gpus, cdi=True))
    # SELinux keeps a container from the host's files and devices. Relabelling them instead would
    # change the user's folders and the driver's, and cannot be done on NFS.
    unlabelled = [m for m in plan.mounts if not (m.is_volume or {"z", "Z"} & set(m.options))]
    uses_host = plan.devices or plan.gpus or unlabelled
    is_decided = plan.privileged or any(each.startswith("label") for each in plan.security_opt)
    if engine.uses_selinux and uses_host and not is_decided:
        plan = replace(plan, security_opt=(*plan.security_opt, NO_SELINUX_LABEL))
    return replace(plan, rotates_log=False) if engine.limits_logs else plan


def adapt_for(engine: "Engine", plan: LaunchPlan, root: Path) -> LaunchPlan:
    """`root` is where this host's files are."""
    host = Probe(root, engine.environ) if engine.is_local else None
    plan = adapt_plan(plan, engine.describe(), host)
    if plan.rotates_log and (
        docker_limits_logs({"DOCKER_HOST": engine.url})  # known before there is an image
        or "max-size" in engine.log_defaults(plan.image)
    ):
        plan = replace(plan, rotates_log=False)
    if plan.assumed_entrypoint and (real := engine.entrypoint_of(plan.image)) is not None:
        plan = _with_entrypoint(plan, real)
    return plan


def _with_entrypoint(plan: LaunchPlan, real: tuple[str, ...]) -> LaunchPlan:
    """With the image's real ENTRYPOINT in place of the one that its name suggested."""
    words, assumed = plan.command, plan.assumed_entrypoint
    for at in range(len(words)):
        if words[at : at + len(assumed)] == assumed:
            return replace(plan, command=(*words[:at], *real, *words[at + len(assumed) :]))
    return plan


def adapt_offline(launch: Launch, environ: Mapping[str, str], root: Path) -> tuple[Launch, str]:
    """The launch for this host's engine, and that engine's command, without asking the engine."""
    if launch.plans[0].node:
        return launch, "docker"
    client = client_name(environ)
    if client == "docker":
        engine = EngineInfo(limits_logs=docker_limits_logs(environ))
    else:
        is_enforced = Probe(root, environ).read("/sys/fs/selinux/enforce") == "1"
        engine = EngineInfo(needs_cdi=True, uses_selinux=is_enforced, limits_logs=True)
    return replace(launch, plans=tuple(adapt_plan(each, engine) for each in launch.plans)), client


def docker_limits_logs(environ: Mapping[str, str]) -> bool:
    """Whether the engine is this host's Docker, and its settings choose how logs are kept."""
    if environ.get("DOCKER_HOST") not in (None, "", f"unix://{DOCKER_SOCKET}"):
        return False
    settings: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        settings = dict(json.loads(Probe(Path("/"), environ).read("/etc/docker/daemon.json")))
    is_stock_driver = settings.get("log-driver", STOCK_LOG_DRIVER) == STOCK_LOG_DRIVER
    return not is_stock_driver or "max-size" in (settings.get("log-opts") or ())
