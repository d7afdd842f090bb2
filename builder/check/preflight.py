"""`imgkit check`, and the same check before a `run`: gather the facts, then run the rules."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from builder.check.runner import require_kinds, run_checks
from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.address import engine_address, engine_url, is_local_address
from builder.fit.adapters import read_adapters
from builder.fit.sources import config_at_hand, read_stored
from builder.fit.workload import read_workload
from builder.hardware.probe import Probe
from builder.launch.weights import planned_weights
from builder.memory.search import with_likely_context
from builder.model.adapter import AdapterFacts
from builder.model.config import Config
from builder.plan.findings import CheckReport, Finding, make_report
from builder.plan.launch import Launch, LaunchOptions, LaunchPlan
from builder.plugin.checks import CheckContext, Host
from builder.recipe.profile import Profile
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.servers import find_server
from builder.targets.detect import detect
from builder.targets.images import images_for
from builder.targets.profiles import recipe_profile
from builder.weights.manifest import state
from builder.workspace import Workspace

if TYPE_CHECKING:
    from builder.engine.connection import Engine

_ENGINE = "engine-unreachable"


def check(
    workspace: Workspace,
    recipe: Recipe,
    options: LaunchOptions | None = None,
    *,
    skip: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> CheckReport:
    """Check a launch on every node. With `options.hardware`, no host and no engine is looked at."""
    require_kinds(skip)
    options = options or LaunchOptions()
    launch = workspace.launch_here(recipe, options)
    if options.hardware and launch.hardware:
        planned = Host(unseen="no host is looked at with --hardware", is_planned=True)
        hosts = [planned] * len(launch.plans)
    else:
        hosts = [_connect_and_survey(workspace, launch, plan) for plan in launch.plans]
    config, no_config = _model_config(workspace, launch, reporter, may_download=True)
    adapters = read_adapters(workspace.fit_inputs, launch)
    contexts = [
        _context(launch, plan, host, config, no_config, adapters)
        for plan, host in zip(launch.plans, hosts, strict=True)
    ]
    if contexts[0].work.assumes_newest and config and launch.hardware:
        reporter.note(
            f"The image names no version, so the newest {recipe.serve.server} is assumed. An older "
            "one may have a smaller cache: set 'image.supports.version'."
        )
    reports = [run_checks(context, skip) for context in contexts]
    findings = dict.fromkeys(finding for report in reports for finding in report.findings)
    return make_report(reports[0].memory, findings)


def preflight(
    workspace: Workspace,
    launch: Launch,
    *,
    engine: "Engine | None",
    skip: Collection[str] = (),
    node: int = 0,
) -> CheckReport:
    """Check one node before its image is built and its weights are fetched.

    Without an `engine`, what only an engine could tell is unknown; the caller reports its absence.
    """
    require_kinds(skip)
    plan = launch.plans[node]
    host = _survey(workspace, launch, plan, engine)
    lacks_devices = host.probe and launch.hardware and not host.hardware
    may_download = host.weights is not None and engine is not None and not lacks_devices
    config, no_config = _model_config(workspace, launch, SILENT, may_download=may_download)
    adapters = read_adapters(workspace.fit_inputs, launch, may_download=may_download)
    context = _context(launch, plan, host, config, no_config, adapters)
    return run_checks(replace(context, will_fetch=True), skip)


def planned_context(workspace: Workspace, launch: Launch, reporter: Reporter) -> CheckContext:
    """What is known of a launch on one node, with no look at an engine."""
    config, no_config = _model_config(workspace, launch, reporter, may_download=True)
    adapters = read_adapters(workspace.fit_inputs, launch)
    host = Host(probe=Probe(workspace.site.host_root, workspace.environ), hardware=launch.hardware)
    return _context(launch, launch.plans[0], host, config, no_config, adapters)


def _context(
    launch: Launch,
    plan: LaunchPlan,
    host: Host,
    config: Config | None,
    no_config: str,
    adapters: dict[str, AdapterFacts],
) -> CheckContext:
    profile = _profile(launch, plan, host)
    return CheckContext(
        launch=launch,
        plan=plan,
        host=host,
        work=with_likely_context(read_workload(launch, config, adapters), profile),
        profile=profile,
        images=images_for(launch.recipe.target),
        config=config,
        no_model=no_config,
    )


def _profile(launch: Launch, plan: LaunchPlan, host: Host) -> Profile:
    hardware = host.hardware or launch.hardware
    if hardware is None:
        return Profile("the host", launch.recipe.target, memory_mib=host.memory_mib())
    if hardware.detected and host.probe is None:  # found here, but the engine is elsewhere
        return recipe_profile(launch.recipe, launch.profiles)
    return hardware.smallest_of(plan.device_ids)


def _model_config(
    workspace: Workspace, launch: Launch, reporter: Reporter, *, may_download: bool
) -> tuple[Config | None, str]:
    """The config, or else why there is none."""
    weights = planned_weights(launch.recipe, workspace.site)  # though the server may fetch its own
    if weights is None:
        return None, "the recipe has no model"
    if config := config_at_hand(launch.recipe, weights):
        return config, ""
    source = parse_source(weights.source)
    is_known_program = find_server(launch.recipe.serve.server).api_key_variable is not None
    if source.scheme == "local" or not may_download or not is_known_program:
        return None, f"there is no {weights.folder / 'config.json'}"
    try:
        return read_stored(workspace.fit_inputs, source, reporter), ""
    except (WorkError, HostError) as error:
        return None, str(error)


def _connect_and_survey(workspace: Workspace, launch: Launch, plan: LaunchPlan) -> Host:
    # The Docker SDK is slow to import, and a check with --hardware does without it.
    from builder.engine.connection import connect

    try:
        return _survey(workspace, launch, plan, connect(workspace.environ, engine_url(plan)))
    except (HostError, WorkError) as error:
        failure = Finding(_ENGINE, "error", error.message, error.fix)
        return replace(_survey(workspace, launch, plan, None), engine_finding=failure)


def _survey(
    workspace: Workspace, launch: Launch, plan: LaunchPlan, engine: "Engine | None"
) -> Host:
    from builder.engine.images import find_image

    if engine is None:
        host = Host(engine_finding=Finding(_ENGINE, "unknown", "no engine was reached"))
        is_local = is_local_address(engine_url(plan) or engine_address(workspace.environ))
    else:
        info = engine.describe()
        answer = f"the engine answers, and is version {info.version}"
        host = Host(
            engine=info,
            engine_finding=Finding(_ENGINE, "ok", answer),
            has_image=find_image(engine, plan.image) is not None,
        )
        is_local = engine.is_local
    if not is_local:
        return replace(host, unseen="the engine is on another host, which is not checked from here")
    site, hardware = workspace.site, launch.hardware
    if hardware and not (hardware.detected and plan.node is None):
        hardware = detect(launch.recipe.target, site.host_root, workspace.environ)
    return replace(
        host,
        probe=Probe(site.host_root, workspace.environ),
        hardware=hardware,
        weights=state(parse_source(plan.weights.source), site.models_dir) if plan.weights else None,
        adapters={
            each.name: state(parse_source(each.weights.source), site.models_dir, is_adapter=True)
            for each in plan.adapters
        },
    )
