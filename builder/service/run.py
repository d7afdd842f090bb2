"""`imgkit run`: check, build, fetch, start or swap, and wait for an answer."""

from collections.abc import Collection, Sequence

from builder.check.preflight import preflight
from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.address import engine_url
from builder.engine.connection import Engine, connect
from builder.launch.planner import container_name
from builder.plan.launch import Launch
from builder.probes.runner import require_probes
from builder.service.differences import differences
from builder.service.instances import Instance
from builder.service.launcher import GARBAGE, Launcher, RunEvents, require_closed
from builder.service.swap import recover_locked, require_swappable
from builder.service.tokens import with_shared_secrets
from builder.service.waiting import Ready
from builder.workspace import Workspace
from builder.workspace.state import exclusively


def run(
    workspace: Workspace,
    launch: Launch,
    *,
    detach: bool = False,
    replace: bool = False,
    force: bool = False,
    skip_checks: Collection[str] = (),
    skip_probes: Collection[str] = (),
    events: RunEvents | None = None,
    reporter: Reporter = SILENT,
) -> Ready | None:
    """Check, build, fetch and start. Unless `detach` or `replace`, stay until it ends.

    With `replace`, what runs under the launch's name is swapped last, and comes back on a failure.
    """
    events, detach = events or RunEvents(), detach or replace
    require_probes(skip_probes, launch.recipe.tests)
    if not replace:  # a swap may keep --no-key, and checks once it knows
        require_closed(workspace, launch)
    waived = set(skip_checks) - {GARBAGE}
    engines = _engines(workspace, launch, waived, events)
    work = Launcher(workspace, launch, engines, events, reporter, skip=skip_checks)
    try:
        with exclusively(workspace, container_name(launch.name), reporter):
            recover_locked(workspace, launch.name, reporter)
            if replace:
                work.keep_from_old()
            work.plan()
            running = work.find_running(on_any_node=replace)
            _refuse_part_of_a_stack(running)
            if replace or not running:
                with work.timing("check"):
                    work.check(waived, running)
            with work.timing("image"):
                work.prepare()
            changes = differences(workspace, work.launch, running, with_edits=replace)
            if running and not changes:  # a live server's weights are left alone
                _refuse_running_job(work.launch, detach)
                reporter.note(f"{launch.name} is already running")
            elif running and not replace:
                raise WorkError(
                    f"'{launch.name}' is already running, with other settings, image or weights",
                    details=changes,
                    fix=f"add --replace to swap it, or end it first: imgkit stop {launch.name}",
                )
            else:
                require_swappable(running)
                with work.timing("weights"):
                    work.fetch(force=force)
                if running:
                    return work.swap(running, changes, skip_probes)
                work.create(detach=detach)
                work.supervisor.start_created()
        ready = work.put_in_service(running or work.supervisor.instances)
        if detach or running:
            work.supervisor.detach()
        elif work.supervisor.instances:
            work.follow()
        return ready
    finally:
        work.supervisor.end()


def _engines(
    workspace: Workspace, launch: Launch, skip: Collection[str], events: RunEvents
) -> list[Engine]:
    urls = [engine_url(plan) for plan in launch.plans]
    environ = with_shared_secrets(workspace, launch)
    try:
        connected = {url: connect(environ, url) for url in dict.fromkeys(urls)}
    except HostError:
        if urls == [None] and launch.hardware:  # the engine may not be all that is missing
            findings = preflight(workspace, launch, engine=None, skip=skip).findings
            events.on_findings([finding for finding in findings if finding.level == "error"])
        raise
    return [connected[url] for url in urls]


def _refuse_running_job(launch: Launch, detach: bool) -> None:
    if launch.plans[0].endpoint is None and not detach:
        raise WorkError(
            f"{launch.plans[0].name} is still running",
            fix=f"see `imgkit logs {launch.name} --follow`, or stop it",
        )


def _refuse_part_of_a_stack(running: Sequence[Instance]) -> None:
    for each in (each for each in running if each.stack):
        fix = f"change the stack's file, and run `imgkit up {each.stack}`"
        raise WorkError(f"'{each.name}' is part of the stack '{each.stack}'", fix=fix)
