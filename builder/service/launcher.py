"""The steps that start one launch. `run` takes them, and so does `up` for each of its servers."""

import random
import socket
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec import Struct, structs

from builder.build.images import image_to_launch
from builder.check.preflight import preflight
from builder.common.errors import HostError, WorkError
from builder.common.reporting import Reporter
from builder.engine import containers
from builder.engine.connection import Engine
from builder.launch.nodes import refuse_public_nodes
from builder.launch.secrets import (
    exposure,
    open_on_its_network,
    require_key,
    require_secrets,
    secret_values,
)
from builder.plan.findings import Finding, require_ok
from builder.plan.launch import Launch, LaunchPlan
from builder.service import remote
from builder.service.differences import recorded
from builder.service.instances import Instance, clear_name, find_instances, remember_engines
from builder.service.kept import describe_kept, kept_options, refuse_dropped_key
from builder.service.regressions import baseline_of
from builder.service.sharing import Allocator, held_cards, held_ports
from builder.service.supervisor import OnLine, Supervisor
from builder.service.swap import Journal, Swap, policies
from builder.service.waiting import Ready, wait_until_ready
from builder.targets.detect import detect
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_for_launch

GARBAGE = "garbage"  # for --skip-check, though no rule about a host has this kind


class RunEvents(Struct, frozen=True):
    """What a caller may want to show as a run goes along."""

    on_findings: Callable[[Sequence[Finding]], None] = lambda findings: None
    on_replan: Callable[[Launch], None] = lambda launch: None
    on_ready: Callable[[Ready], None] = lambda ready: None
    on_line: OnLine = lambda line, is_stderr: None
    on_plan: Callable[[Launch], None] = lambda launch: None  # once, with what is free at first
    on_server_line: Callable[[str], None] | None = None  # in place of the reporter's `output`


class Launcher:
    """The steps of one start. `launch` changes as they learn what each node has, and has free."""

    def __init__(
        self,
        workspace: Workspace,
        launch: Launch,
        engines: Sequence[Engine],
        events: RunEvents,
        reporter: Reporter,
        *,
        skip: Collection[str] = (),
    ) -> None:
        self._refuses_garbage = GARBAGE not in skip
        self._phases: dict[str, float] = {}
        self._workspace, self._engines = workspace, engines
        self._events, self._reporter = events, reporter
        self._allocator = Allocator(workspace, launch, engines)
        self._images: dict[Engine, str] = {}
        self.launch = self._asked = launch
        self.supervisor = Supervisor(workspace, reporter, launch.recipe)

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self._phases[phase] = time.monotonic() - started

    def keep_from_old(self) -> None:
        """Take the flags that are not given from the server that has the name, even if it ended."""
        workspace, launch = self._workspace, self._asked
        if old := self._old_head():
            options = kept_options(launch, old)
            if kept := describe_kept(launch.options, options):
                self._reporter.note(f"Keeping {kept}")
                self._asked = workspace.launch(launch.recipe, options, [launch.hardware])
                self._allocator = Allocator(workspace, self._asked, self._engines)
            if not launch.options.no_key:  # one that was only kept allows no key to be dropped
                refuse_dropped_key(self._asked, old, workspace.environ)
        require_closed(workspace, self._asked)

    def _old_head(self) -> Instance | None:
        engine, name = self._engines[0], self._asked.name
        found = [Instance(engine, each) for each in containers.list_ours(engine, name)]
        with suppress(HostError):  # only the nodes have engines
            found += find_instances(self._workspace, name)[0]
        return next((e for e in found if e.url and not e.container.is_being_stopped), None)

    def plan(self) -> None:
        if containers.spans_hosts(self._engines[0], self._asked.plans[0].network):
            require_key(open_on_its_network(self._asked), self._workspace.environ)
        self.launch = self._allocated()
        self._events.on_plan(self.launch)

    def find_running(self, *, on_any_node: bool) -> list[Instance]:
        workspace, reporter = self._workspace, self._reporter
        names = zip(self._engines, self.launch.plans, strict=True)
        running = list(filter(None, (clear_name(workspace, *each, reporter) for each in names)))
        ids = {each.container.id for each in running}
        with suppress(HostError):  # only the nodes have engines
            for each in find_instances(workspace, self.launch.name)[0] if on_any_node else ():
                container = each.container
                if container.is_running and not (container.is_being_stopped or container.id in ids):
                    running.append(each)
        return running

    def check(self, skip: Collection[str], old: Sequence[Instance]) -> None:
        while True:
            checked = self.launch
            findings = _findings(self._workspace, checked, self._engines, skip, old)
            if any(finding.level == "error" for finding in findings):
                self._allocate()  # another launch may have just taken what was free
            if self.launch.plans == checked.plans:
                break
        self._events.on_findings(findings)
        require_ok(findings, checked.name, "here")

    def prepare(self) -> None:
        """Get the image onto every node, and fit the plan to what each one has."""
        workspace, launch, engines = self._workspace, self._asked, self._engines
        for engine in dict.fromkeys(engines):
            self._images[engine] = image_to_launch(workspace, launch.recipe, engine, self._reporter)
        root = workspace.site.host_root
        is_planned_for_here = launch.plans[0].node is None and engines[0].is_local
        if launch.hardware and not (is_planned_for_here or launch.options.hardware):
            self._allocator.use_hardware(
                [
                    detect(launch.recipe.target, root, workspace.environ)
                    if engine.is_local
                    else remote.survey(engine, self._images[engine], launch.hardware, str(root))
                    for engine in engines
                ]
            )
        self._allocate()
        if warning := exposure(self.launch, secret_values(self.launch.plans[0], workspace.environ)):
            self._reporter.warn(warning)

    def fetch(self, *, force: bool) -> None:
        workspace, launch, engines = self._workspace, self.launch, self._engines
        if any(engine.is_local for engine in engines):
            fetch_for_launch(workspace, launch, force=force, reporter=self._reporter)
        for plan, engine in zip(launch.plans, engines, strict=True):
            if not engine.is_local:
                remote.require_weights(engine, plan)

    def _allocated(self) -> Launch:
        """The allocated launch, with the images that were built, even if their files changed."""
        launch = self._allocator.allocate()
        plans = (
            structs.replace(plan, image=self._images.get(engine) or plan.image)
            for plan, engine in zip(launch.plans, self._engines, strict=True)
        )
        return structs.replace(launch, plans=tuple(plans))

    def _allocate(self) -> None:
        before, self.launch = self.launch, self._allocated()
        if self.launch.plans != before.plans:
            self._events.on_replan(self.launch)

    def create(self, *, detach: bool, replacing: Sequence[Instance] = ()) -> None:
        workspace, engines, launch = self._workspace, self._engines, self.launch
        if launch.plans[0].node:
            urls = [engine.url for engine in (*engines, *(each.engine for each in replacing))]
            remember_engines(workspace, launch.name, urls)
        while True:
            self.supervisor.create(recorded(workspace, launch, engines), engines, detach=detach)
            if self._allocated().plans == launch.plans:
                break
            self.supervisor.discard()  # another launch chose alike, and may give way too
            time.sleep(random.uniform(0, 0.3))
            launch = self._allocated()
        if launch.plans != self.launch.plans:
            self._events.on_replan(launch)
        self.launch = launch
        for warning in self._allocator.sharing_warnings(launch):
            self._reporter.warn(warning)

    def swap(
        self,
        old: Sequence[Instance],
        changes: Sequence[str],
        skip: Collection[str],
        *,
        is_beside: bool = False,
    ) -> Ready | None:
        """Start in place of the `old` containers. With none, this is a start that has a journal."""
        launch, role = self.launch, self.launch.options.role
        urls = dict.fromkeys(each.url for each in (*self._engines, *(i.engine for i in old)))
        journal = Journal(
            launch.name, list(urls), policies(old), {}, launch.plans[0].restart or "no"
        )
        journal.stack, journal.is_beside = role.stack if role else None, is_beside
        if old:
            how = ", which serves until the new one has passed" if is_beside else ""
            self._reporter.note("\n  ".join([f"Replacing {launch.name}{how}:", *changes]))
            journal.baseline = baseline_of(self._workspace, old[0], launch, skip, self._reporter)
        swap = Swap(self._workspace, journal, self._reporter)
        with swap.attempt():
            self.create(detach=True, replacing=old)
            swap.make_room()
            self.supervisor.start_created()
            ready = self._wait(self.supervisor.instances, must_stay_up=True)
            self.supervisor.detach()
        if ready:
            self._events.on_ready(ready)
        return ready

    def put_in_service(self, instances: Sequence[Instance]) -> Ready | None:
        """Wait until the containers are ready, and only then give them their restart policy."""
        policy = self.launch.plans[0].restart or "no"
        ready = self._wait(instances, must_stay_up=policy != "no")
        for each in instances:
            containers.set_restart_policy(each.engine, each.container, policy)
        if ready:
            self._events.on_ready(ready)
        return ready

    def _wait(self, instances: Sequence[Instance], *, must_stay_up: bool) -> Ready | None:
        endpoint = self.launch.plans[0].endpoint
        ready = wait_until_ready(
            self._workspace,
            instances,
            endpoint,
            self.supervisor,
            self._reporter,
            must_stay_up=must_stay_up,
            refuses_garbage=self._refuses_garbage,
            on_line=self._on_line,
        )
        if ready and ready.phases:
            return structs.replace(ready, phases=self._phases | ready.phases)
        return ready

    def _on_line(self, line: str, is_stderr: bool) -> None:
        """Pass a line on: a server's as progress, and a job's as its result."""
        if self.launch.plans[0].endpoint:
            (self._events.on_server_line or self._reporter.output)(line)
        else:
            self._events.on_line(line, is_stderr)

    def follow(self) -> None:
        supervisor, plans = self.supervisor, self.launch.plans
        while True:
            rank = supervisor.watch(self._on_line) or 0
            name, code = plans[rank].name, supervisor.exit_code(rank)
            if code is None or not supervisor.resume(rank):
                break
            self._reporter.warn(f"{name} ended, and the engine has started it again")
        if code is None or supervisor.exit_code(rank) is None:
            self._reporter.note(f"{name} was stopped")
            supervisor.detach()
        elif code or plans[0].endpoint:
            raise supervisor.failure(WorkError(f"{name} exited with code {code}"), rank)


def require_closed(workspace: Workspace, launch: Launch) -> None:
    """Stop a launch that lacks a secret, or that strangers could use."""
    require_secrets(launch, workspace.environ)
    for node in () if launch.options.no_key else launch.options.nodes:
        with suppress(OSError):  # a name that only the nodes know
            refuse_public_nodes({node.address: socket.gethostbyname(node.address)})


def _findings(
    workspace: Workspace,
    launch: Launch,
    engines: Sequence[Engine],
    skip: Collection[str],
    old: Sequence[Instance],
) -> list[Finding]:
    findings: dict[Finding, None] = {}
    for rank, engine in enumerate(engines):
        report = preflight(workspace, launch, engine=engine, skip=skip, node=rank)
        for finding in (each for each in report.findings if each.level in ("warn", "error")):
            if not _is_freed_by_swap(finding, launch, launch.plans[rank], old):
                findings[finding] = None
    return list(findings)


def _is_freed_by_swap(
    finding: Finding, launch: Launch, plan: LaunchPlan, old: Sequence[Instance]
) -> bool:
    """Whether a finding is about a card or a port that the `old` containers will give up."""
    holders, target = [each.container for each in old], launch.recipe.target
    if finding.kind.endswith("-busy"):
        return any(held_cards(each, target, plan.device_ids) for each in holders)
    ports = {port for each in holders for port in held_ports(each)}
    if any(each.network == "host" for each in holders):
        ports.add(launch.recipe.serve.ray.port)
    return any(f"port {port} is in use" in finding.message for port in ports)
