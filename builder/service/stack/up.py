"""`imgkit up`: make the host match a stack's file, without losing a request."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack

from msgspec import Struct

from builder.common.errors import HostError
from builder.common.reporting import SILENT, Reporter
from builder.engine import containers, networks
from builder.engine.connection import Engine, connect
from builder.launch.planner import container_name
from builder.launch.secrets import require_secrets
from builder.launch.stacking import stack_network
from builder.plan.findings import require_ok
from builder.plan.launch import STACK_LABEL, Launch
from builder.probes.runner import require_probes
from builder.service.differences import differences
from builder.service.gateway import (
    Gateway,
    require_gateway,
    stack_instances,
)
from builder.service.instances import Instance
from builder.service.launcher import GARBAGE, Launcher, RunEvents
from builder.service.stack import keys
from builder.service.stack.down import remove_member
from builder.service.stack.preview import look_at, plan_beside
from builder.service.swap import recover, require_swappable
from builder.stack.checks import check_stack, read_certificate
from builder.stack.gateway import routes_volume
from builder.stack.planner import Placed
from builder.stack.schema import Stack
from builder.stack.steps import StackStep, order_steps
from builder.workspace import Workspace
from builder.workspace.state import exclusively


class UpOptions(Struct, frozen=True, kw_only=True):
    hardware: str | None = None
    no_key: bool = False
    force: bool = False
    skip_checks: Collection[str] = ()
    skip_probes: Collection[str] = ()


class UpResult(Struct, frozen=True):
    url: str
    models: tuple[str, ...]
    needs_key: bool
    changed: tuple[str, ...]  # the servers that were started, swapped or stopped


class _Prepared(Struct, frozen=True):
    """A launch whose image and weights are in place, and how it differs from what runs."""

    launcher: Launcher
    old: Sequence[Instance]
    changes: Sequence[str]

    @property
    def is_changed(self) -> bool:
        return bool(self.changes or not self.old)


def up(
    workspace: Workspace,
    stack: Stack,
    options: UpOptions | None = None,
    events: RunEvents | None = None,
    reporter: Reporter = SILENT,
) -> UpResult:
    """Check the whole stack, and build and fetch for it. Only then start, swap and stop."""
    with exclusively(workspace, f"stack-{stack.name}", reporter):
        recover(workspace, stack.name, reporter)
        return _Up(workspace, stack, options or UpOptions(), events or RunEvents(), reporter).run()


class _Up:
    def __init__(
        self,
        workspace: Workspace,
        stack: Stack,
        options: UpOptions,
        events: RunEvents,
        reporter: Reporter,
    ) -> None:
        self._workspace, self._stack, self._options = workspace, stack, options
        self._events, self._reporter = events, reporter
        self._key_hashes = keys.client_key_hashes(workspace.environ)
        self._certificate = read_certificate(stack)
        self._engine: Engine = connect(workspace.environ)
        self._present = look_at(self._engine, stack.name)
        self._inner_keys = keys.inner_keys(self._present.instances)

    def run(self) -> UpResult:
        placed = self._checked_plan()
        plan = placed.plan
        with ExitStack() as locks:
            for launch in plan.launches:
                name = container_name(launch.name)
                locks.enter_context(exclusively(self._workspace, name, self._reporter))
            front = self._prepare(plan.gateway)
            ready = {member.name: self._prepare(member.launch) for member in plan.members}
            changed = [name for name, each in ready.items() if each.is_changed]
            steps = order_steps(self._workspace, placed, self._present.use, changed)
            gateway = self._start_gateway(placed, front)
            for old in (old for each in ready.values() for old in each.old):
                gateway.admit(old)
            try:
                for place, step in enumerate(steps):
                    self._take(step, ready, steps[place + 1 :])
            finally:
                self._forget_what_is_gone(gateway)
            for each in (each for each in ready.values() if not each.is_changed):
                each.launcher.put_in_service(each.old)
            self._remove_stopped(ready.keys())
            with gateway.changing() as routes:
                routes.is_changing = False
        models = dict.fromkeys(model for member in plan.members for model in member.models)
        names = (*(["gateway"] if front.is_changed else []), *(step.name for step in steps))
        url = gateway.instance.url or ""
        return UpResult(url, tuple(models), bool(self._key_hashes), names)

    def _checked_plan(self) -> Placed:
        options, name = self._options, self._stack.name
        workspace, present, reporter = self._workspace, self._present, self._reporter
        placed = plan_beside(
            workspace, self._stack, present, options.hardware, options.no_key, reporter
        )
        gateway = placed.plan.gateway
        keys.require_client_key(workspace, gateway, present.gateway, no_key=options.no_key)
        launches = [member.launch for member in placed.plan.members]
        require_probes(options.skip_probes, [t for each in launches for t in each.recipe.tests])
        for launch in launches:
            require_secrets(launch, self._with_keys(launch).environ)
        self._refuse_other_launches(placed.plan.launches)
        report = check_stack(
            self._workspace,
            placed,
            engine=self._engine,
            use=present.use,
            held_port=present.held_port,
            skip=set(options.skip_checks) - {GARBAGE},
        )
        self._events.on_findings([f for f in report.findings if f.level in ("warn", "error")])
        require_ok(report.findings, name, "here")
        return placed

    def _refuse_other_launches(self, launches: Sequence[Launch]) -> None:
        for launch in launches:
            for container in containers.list_ours(self._engine, launch.name):
                if container.labels.get(STACK_LABEL) != self._stack.name:
                    raise HostError(
                        f"a launch named '{launch.name}' exists, and is no part of this stack",
                        fix=f"rename the stack, or run `imgkit stop {launch.name}`",
                    )

    def _with_keys(self, launch: Launch) -> Workspace:
        return self._workspace.with_variables(keys.environment_for(launch, self._inner_keys))

    def _prepare(self, launch: Launch) -> _Prepared:
        workspace, skip = self._with_keys(launch), self._options.skip_checks
        engines = [connect(workspace.environ)]
        launcher = Launcher(workspace, launch, engines, self._events, self._reporter, skip=skip)
        launcher.prepare()
        old = launcher.find_running(on_any_node=False)
        changes = differences(workspace, launcher.launch, old, with_edits=True)
        if changes or not old:
            require_swappable(old)
            launcher.fetch(force=self._options.force)
        return _Prepared(launcher, old, changes)

    def _start_gateway(self, placed: Placed, front: _Prepared) -> Gateway:
        name, labels = self._stack.name, {STACK_LABEL: self._stack.name}
        networks.make_network(self._engine, stack_network(name), labels)
        networks.make_volume(self._engine, routes_volume(name), labels)
        if front.is_changed:
            self._swap(front.launcher, front)
        gateway = require_gateway(self._workspace, self._engine, name, self._reporter)
        wanted = placed.plan.routes
        with gateway.changing() as routes:
            routes.key_hashes, routes.is_closing = self._key_hashes, False
            routes.hold, routes.drain_seconds = wanted.hold, wanted.drain_seconds
        if self._certificate:
            gateway.set_certificate(self._certificate)
        return gateway

    def _take(
        self,
        step: StackStep,
        ready: dict[str, _Prepared],
        later: Sequence[StackStep],
    ) -> None:
        if step.member is None:
            coming = {model for each in later if each.member for model in each.member.models}
            old = self._servers()[step.name]
            remove_member(self._workspace, old, self._reporter, coming=coming)
            return
        prepared = ready[step.name]
        launcher = prepared.launcher
        if step.member.claim.cards != launcher.launch.plans[0].device_ids:
            launcher = self._prepare(step.member.launch).launcher
        self._swap(launcher, prepared, is_beside=step.is_beside)

    def _swap(self, launcher: Launcher, prepared: _Prepared, *, is_beside: bool = False) -> None:
        skip = self._options.skip_probes
        try:
            launcher.swap(prepared.old, prepared.changes, skip, is_beside=is_beside)
        finally:
            launcher.supervisor.end()

    def _forget_what_is_gone(self, gateway: Gateway) -> None:
        names = {name for name, each in self._servers().items() if each.container.is_running}
        with gateway.changing() as routes:
            routes.servers = {name: to for name, to in routes.servers.items() if name in names}

    def _remove_stopped(self, wanted: Collection[str]) -> None:
        """Remove what is left of servers that the stack no longer has."""
        for name, server in self._servers().items():
            if name not in wanted:
                remove_member(self._workspace, server, self._reporter)

    def _servers(self) -> dict[str, Instance]:
        """A container for each server's name: the one that runs, if any does."""
        found = stack_instances(self._engine, self._stack.name)
        found.sort(key=lambda each: each.container.is_running)
        return {each.member_name: each for each in found if each.is_behind_gateway}
