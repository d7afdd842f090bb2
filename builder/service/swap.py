"""Swapping what runs under a name, so that one server works whenever and however that ends.

The old containers are renamed and stopped, never removed. A journal says how far the swap has got,
and both `finish` and `undo` may be repeated. So the next command completes what a kill cut short.
In a stack, the gateway's traffic moves at each step, and a server is drained before it stops.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from builder.common.errors import HostError, ImgkitError, WorkError
from builder.common.reporting import Reporter
from builder.engine import containers
from builder.engine.connection import Engine, connect
from builder.files import write_atomically
from builder.launch.planner import container_name
from builder.plan.launch import GRACE_SECONDS
from builder.service.gateway import Gateway, find_gateway
from builder.service.instances import Instance, recipe_name, stop_and_remove
from builder.service.readiness import endpoint_of
from builder.service.regressions import Baseline, refuse_regressions
from builder.service.supervisor import Supervisor
from builder.service.waiting import Ready, ask_once, can_be_asked, wait_until_ready
from builder.service.weights import restore_weights
from builder.site.references import slug
from builder.workspace import Workspace
from builder.workspace.state import exclusively, is_worked_on

_SECONDS_FOR_AN_ANSWER = 30


class Journal(Struct):
    name: str
    engines: list[str]
    old: dict[str, str]  # by id, with each one's restart policy
    returning: dict[str, str]  # in a rollback, the same for those that come back
    restart: str  # the policy of new containers
    stage: Literal["begun", "stopped", "answered", "failed"] = "begun"
    baseline: Baseline | None = None  # what the new server must do as well as the old one
    stack: str | None = None
    is_beside: bool = False  # the old server serves on, until the new one has passed
    version: Literal[1] = 1


class Swap:
    """Replaces a launch's containers, or restores them. The caller holds the lock on its name."""

    def __init__(self, workspace: Workspace, journal: Journal, reporter: Reporter) -> None:
        self._workspace, self._journal, self._reporter = workspace, journal, reporter
        self._engines = [_connect(workspace, url) for url in journal.engines]
        self._file = _folder(workspace) / f"{slug(f'{journal.name} on {journal.engines[0]}')}.json"

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Free the names for a block that starts the new server, and raises unless it answers.

        The new server is then kept only if it reaches the journal's baseline.
        """
        self._reach("begun")
        try:
            for each in self._old():
                containers.mark_replaced(each.engine, each.container, self._policy(each))
            yield
            self._refuse_regressions()
        except BaseException as failure:
            try:
                self.undo()
            except ImgkitError as error:
                self._reporter.warn(f"the old {self._journal.name} is not back either: {error}")
            else:
                if isinstance(failure, ImgkitError) and self._old():
                    failure.exit_code = WorkError.exit_code
            raise
        self.finish()

    def make_room(self) -> None:
        """Stop the old server, unless the new one starts beside it."""
        if self._journal.is_beside:
            return
        if gateway := self._gateway():
            for each in self._old():
                gateway.withdraw(each)
                gateway.drain(each)
        self._reach("stopped")
        self._stop_old()

    def _stop_old(self) -> None:
        for each in (each for each in self._old() if each.container.is_running):
            with self._reporter.activity(f"Stopping the old {each.name}"):
                containers.stop(each.engine, each.container, GRACE_SECONDS)

    def finish(self) -> None:
        """Keep the new containers, and for a rollback only the ones that they replaced."""
        self._reach("answered")
        for each in self._instances():
            engine, container = each.engine, each.container
            if container.id in self._journal.old:  # or a reboot would start it too
                containers.set_restart_policy(engine, container, "no")
            elif container.replaced_as:
                containers.remove(engine, container.id)
            else:
                containers.set_restart_policy(engine, container, self._policy(each))
        if gateway := self._gateway():
            self._hand_over(gateway)
        self._stop_old()
        self._file.unlink()

    def _hand_over(self, gateway: Gateway) -> None:
        """Move the traffic to the new server, and let the old one end what it has begun."""
        journal = self._journal
        for each in self._new():
            gateway.admit(each)
            if each.is_behind_gateway and (journal.old or journal.returning):
                gateway.note_swap(each, is_rollback=bool(journal.returning))
        for each in (each for each in self._old() if each.container.is_running):
            gateway.drain(each)

    def _gateway(self) -> Gateway | None:
        stack, engine = self._journal.stack, self._engines[0]
        return find_gateway(self._workspace, engine, stack, self._reporter) if stack else None

    def undo(self) -> None:
        was_stopped = self._journal.stage != "begun"
        if was_stopped:
            self._reach("failed")
        for each in self._new():
            if each.container.id in self._journal.returning:
                containers.stop(each.engine, each.container, 5)
                containers.mark_replaced(each.engine, each.container, self._policy(each))
            elif each.container.state == "created":
                containers.remove(each.engine, each.container.id)
            else:
                log = stop_and_remove(self._workspace, each, 5, self._reporter)
                self._reporter.note(f"The new {each.name} was removed, and its log is in {log}")
        for each in self._old():
            # The engine goes on with a stop that a killed imgkit asked for.
            if was_stopped and each.container.replaced_as:
                containers.stop(each.engine, each.container, GRACE_SECONDS)
        old = self._old()
        try:
            self.start_again(old)
        except WorkError:
            self._file.unlink()  # another try would fail too, and delay every command
            raise
        if gateway := self._gateway():  # it holds requests until the server answers
            for each in old:
                gateway.admit(each)
        self._file.unlink()
        if old and was_stopped:
            self.wait_for(old)
            self._reporter.note(f"The old {self._journal.name} is running again")

    def start_again(self, instances: Sequence[Instance]) -> None:
        """Start containers under the names, and with the weights, that they had."""
        for each in instances:
            try:
                restore_weights(each, self._reporter)
            except ImgkitError as error:  # other weights are better than no server
                self._reporter.warn(str(error))
            if replaced_as := each.container.replaced_as:
                containers.rename(each.engine, each.container, replaced_as[0])
        for each in (each for each in instances if not each.container.is_running):
            containers.start(each.engine, each.container.id, each.name)

    def wait_for(self, instances: Sequence[Instance]) -> Ready | None:
        ids = {each.container.id for each in instances}
        renamed = [each for each in self._instances() if each.container.id in ids] or instances
        workspace, reporter = self._workspace, self._reporter
        endpoint, idle = endpoint_of(renamed[0]), Supervisor(workspace, reporter)
        return wait_until_ready(workspace, renamed, endpoint, idle, reporter, must_stay_up=True)

    def complete(self) -> None:
        """Finish or undo a swap that a kill cut short. The new server is kept if it passes."""
        if self._journal.old and not self._old():  # someone has stopped the launch since
            self._file.unlink()
            return
        self._reporter.note(f"A swap of {self._journal.name} was cut short; completing it")
        stage = self._journal.stage
        may_have_started = stage == "stopped" or (stage == "begun" and self._journal.is_beside)
        if stage == "answered" or (may_have_started and self._new_answers() and self._new_passes()):
            self.finish()
        else:
            self.undo()

    def _new_answers(self) -> bool:
        new = self._new()
        if not new or any(each.container.state != "running" for each in new):
            return False
        endpoint = endpoint_of(new[0])
        if not (endpoint and can_be_asked(self._workspace, new[0], endpoint)):
            return False
        return ask_once(self._workspace, new[0], endpoint, _SECONDS_FOR_AN_ANSWER) is None

    def _new_passes(self) -> bool:
        try:
            self._refuse_regressions()
        except WorkError as error:
            self._reporter.warn("\n  ".join([error.message, *error.details]))
            return False
        return True

    def _refuse_regressions(self) -> None:
        if (baseline := self._journal.baseline) is None:
            return
        if not (new := self._new()):
            raise WorkError(f"the new {self._journal.name} was stopped before it was probed")
        refuse_regressions(self._workspace, new[0], baseline, self._reporter)

    def _reach(self, stage: Literal["begun", "stopped", "answered", "failed"]) -> None:
        self._journal.stage = stage
        write_atomically(self._file, json.dumps(msgspec.to_builtins(self._journal)).encode())

    def _policy(self, instance: Instance) -> str:
        known = self._journal.old | self._journal.returning
        return known.get(instance.container.id, self._journal.restart)

    def _instances(self) -> list[Instance]:
        """The launch's containers in their present state, the head first."""
        found = {
            container.id: Instance(engine, container)
            for engine in self._engines
            for container in containers.list_ours(engine, self._journal.name)
        }
        return sorted(found.values(), key=lambda each: each.container.name)

    def _old(self) -> list[Instance]:
        """The containers that are being replaced, except those that `imgkit stop` is ending."""
        old = (each for each in self._instances() if each.container.id in self._journal.old)
        return [e for e in old if e.container.replaced_as or not e.container.is_being_stopped]

    def _new(self) -> list[Instance]:
        new = (each for each in self._instances() if each.container.id not in self._journal.old)
        return [each for each in new if not each.container.replaced_as]


def require_swappable(running: Sequence[Instance]) -> None:
    for each in running:
        if each.container.is_removed_on_exit:
            raise WorkError(
                f"{each.container.name} was started with --rm, so imgkit could not go back to it",
                fix="if systemd runs it, export its unit again and restart that; or else stop it",
            )


def policies(instances: Sequence[Instance]) -> dict[str, str]:
    """Each container's restart policy by its id, as a journal holds them."""
    found = (each.container for each in instances)
    return {c.id: c.replaced_as[1] if c.replaced_as else c.restart_policy for c in found}


def recover(workspace: Workspace, reference: str | None, reporter: Reporter) -> None:
    """Complete the swaps that a kill cut short: of one launch, of one stack, or all of them."""
    name = None if reference is None else recipe_name(workspace.project, reference)
    journals = _journals(workspace, None)
    for each in {j.name for j in journals if name in (None, j.name, j.stack)}:
        if not is_worked_on(workspace, container_name(each)):
            with exclusively(workspace, container_name(each), reporter):
                recover_locked(workspace, each, reporter)


def recover_locked(workspace: Workspace, name: str, reporter: Reporter) -> None:
    for journal in _journals(workspace, name):
        try:
            Swap(workspace, journal, reporter).complete()
        except (WorkError, HostError) as error:
            reporter.warn(f"could not complete the swap of {name}: {error}")


def _connect(workspace: Workspace, url: str) -> Engine:
    """Connect to `url`. If it is the usual engine, use the Docker context's certificates."""
    with suppress(HostError):
        if (usual := connect(workspace.environ)).url == url:
            return usual
    return connect(workspace.environ, url)


def _folder(workspace: Workspace) -> Path:
    return workspace.state_dir / "swaps"


def _journals(workspace: Workspace, name: str | None) -> list[Journal]:
    journals = []
    with suppress(OSError):
        for file in _folder(workspace).glob("[!.]*.json"):
            with suppress(OSError, ValueError, msgspec.ValidationError):
                journals.append(msgspec.convert(json.loads(file.read_bytes()), Journal))
    return [each for each in journals if name in (None, each.name)]
