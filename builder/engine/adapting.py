"""Finds out what an engine would do differently, and adapts a plan to it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from builder.engine.address import DOCKER_SOCKET, client_name, engine_address
from builder.engine.info import STOCK_LOG_DRIVER
from builder.hardware.probe import Probe
from builder.launch.adapting import adapt_plan
from builder.plan.engine import EngineInfo
from builder.plan.launch import Launch, LaunchPlan

if TYPE_CHECKING:
    from builder.engine.connection import Engine


def adapt_for(engine: "Engine", plan: LaunchPlan, root: Path) -> LaunchPlan:
    """The plan, adapted to what this engine reports. `root` is where this host's files are."""
    from builder.engine.caches import fit_cache  # loads the Docker SDK

    host = Probe(root, engine.environ) if engine.is_local else None
    plan = adapt_plan(plan, engine.describe(), host)
    if plan.rotates_log and (
        docker_limits_logs({"DOCKER_HOST": engine.url})  # known before there is an image
        or "max-size" in engine.log_defaults(plan.image)
    ):
        plan = replace(plan, rotates_log=False)
    if plan.assumed_entrypoint and (real := engine.entrypoint_of(plan.image)) is not None:
        plan = _with_entrypoint(plan, real)
    return fit_cache(engine, plan)


def _with_entrypoint(plan: LaunchPlan, real: tuple[str, ...]) -> LaunchPlan:
    """The plan with the image's real ENTRYPOINT in place of the one that its name suggested."""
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
    if engine_address(environ) != f"unix://{DOCKER_SOCKET}":
        return False
    settings: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        settings = dict(json.loads(Probe(Path("/"), environ).read("/etc/docker/daemon.json")))
    is_stock_driver = settings.get("log-driver", STOCK_LOG_DRIVER) == STOCK_LOG_DRIVER
    return not is_stock_driver or "max-size" in (settings.get("log-opts") or ())
