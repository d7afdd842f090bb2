"""`imgkit task`: a one-off job in a recipe's image, whose output belongs to the user."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from builder.build.images import image_to_launch
from builder.check.preflight import preflight
from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine import containers
from builder.engine.adapting import adapt_for
from builder.engine.connection import Engine, connect
from builder.engine.temporary import run_once, temporary_container
from builder.files.output import clear_folder, require_replaceable
from builder.launch.secrets import require_secrets
from builder.launch.tasks import OUTPUT
from builder.plan.launch import Launch, LaunchOptions, LaunchPlan
from builder.recipe.schema import Recipe
from builder.recipe.values import Mount
from builder.service.instances import clear_name, find_instances
from builder.service.record import recorded_options
from builder.service.supervisor import OnLine, Supervisor
from builder.weights.purpose import Purpose
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_model
from builder.workspace.state import exclusively

# The other rules of `check` are about the server, which may well be running beside the task.
_RULES = ("device-missing", "device-permission", "no-gpu-runtime", "driver-too-old")
# The folder's owner as the container sees it is right under rootless Docker too.
_HAND_OVER = f'chown -hR "$(stat -c %u:%g {OUTPUT})" {OUTPUT}'
_STAGING = ".imgkit-unfinished"


def run_task(
    workspace: Workspace,
    launch: Launch,
    plan: LaunchPlan,
    inputs: Sequence[Path],
    output: Path,
    *,
    on_line: OnLine,
    force: bool = False,
    skip_checks: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> None:
    _check_inputs(inputs)
    require_replaceable(output, force=force)
    require_secrets(
        replace(launch, options=replace(launch.options, no_key=True)), workspace.environ
    )
    engine = connect(workspace.environ)
    if not engine.is_local:
        raise HostError(
            f"a task's folders are on this host, but the engine is at {engine.url}",
            fix="run the task on that host",
        )
    for finding in preflight(workspace, launch, engine=engine, skip=skip_checks).findings:
        if finding.level == "error" and finding.kind in _RULES:
            raise HostError(f"{finding.message} [{finding.kind}]", fix=finding.fix)
    plan = replace(plan, image=image_to_launch(workspace, launch.recipe, engine, reporter))
    if plan.weights:
        purpose = Purpose("transformers")  # which is what tools for tuning and quantising read
        fetch_model(
            workspace, plan.weights.source, repair=False, purpose=purpose, reporter=reporter
        )
    with exclusively(workspace, plan.name, reporter):
        if clear_name(workspace, engine, plan, reporter):
            raise WorkError(f"{plan.name} is still running", fix="see `imgkit ps`, and stop it")
        clear_folder(output, force=force, reporter=reporter)
        with _writable_output(engine, plan, output, reporter) as writable:
            _run(workspace, engine, writable, on_line, reporter)


def with_served_port(workspace: Workspace, recipe: Recipe, options: LaunchOptions) -> LaunchOptions:
    """`options`, with the --port that the recipe's server was started with."""
    with suppress(HostError):  # a wrong parameter is named first
        for each in find_instances(workspace, recipe.name)[0]:
            if started_with := recorded_options(each.container):
                return replace(options, port=started_with.port)
    return options


def _run(
    workspace: Workspace, engine: Engine, plan: LaunchPlan, on_line: OnLine, reporter: Reporter
) -> None:
    supervisor = Supervisor(workspace, reporter)
    try:
        supervisor.start(
            [adapt_for(engine, plan, workspace.site.host_root)], [engine], detach=False
        )
        supervisor.watch(on_line)
        if (code := supervisor.exit_code(0)) != 0:
            fate = "was stopped" if code is None else f"exited with code {code}"
            raise supervisor.failure(WorkError(f"{plan.name} {fate}"))
    finally:
        supervisor.end()


def _check_inputs(inputs: Sequence[Path]) -> None:
    for path in inputs:
        if not path.exists():
            raise InputError(f"there is no file or folder at {path}", fix="correct the parameter")


@contextmanager
def _writable_output(
    engine: Engine, plan: LaunchPlan, output: Path, reporter: Reporter
) -> Iterator[LaunchPlan]:
    """The plan with an output that its user can write to. What it wrote becomes the caller's.

    The mode of `output` never changes, since a kill would leave it so. A user who cannot write
    there gets an open folder inside a private one.
    """
    output.resolve().mkdir(parents=True, exist_ok=True)
    mount = own_mount = Mount(str(output), OUTPUT)
    staging = output / _STAGING / "output"
    if not _can_write(engine, plan, mount):
        staging.parent.mkdir(mode=0o700)
        staging.mkdir()
        staging.chmod(0o777)
        mount = Mount(str(staging), OUTPUT)
        reporter.note(f"Until the task ends, its files are in {staging}")
    try:
        yield replace(plan, mounts=tuple(mount if m == own_mount else m for m in plan.mounts))
    finally:
        code, said = run_once(engine, plan.image, ["sh", "-c", _HAND_OVER], mounts=[mount])
        if code:
            reporter.warn(f"the files in {output} may belong to root: {said.strip()}")
        if mount != own_mount:
            for path in staging.iterdir():
                path.rename(output / path.name)
            staging.rmdir()
            staging.parent.rmdir()


def _can_write(engine: Engine, plan: LaunchPlan, mount: Mount) -> bool:
    test = ["sh", "-c", f": > {OUTPUT}/{_STAGING} && rm {OUTPUT}/{_STAGING}"]
    with temporary_container(engine, plan.image, test, mounts=[mount], user=plan.user) as name:
        containers.start_attached(engine, name, name)
        return containers.wait(engine, name) == 0
