"""Waiting until a launch has proved itself, and saying why if it does not."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct

from builder.client.garbage import GarbageAnswer
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.engine import containers
from builder.plan.launch import Endpoint
from builder.service.instances import Instance
from builder.service.observations import listening_ports, no_health_path, on_loopback
from builder.service.phases import PhaseTimer
from builder.service.reaching import facts_of, is_reachable, server_of
from builder.service.readiness import NO_SUCH_PATH, ReadinessProbe
from builder.service.supervisor import OnLine, Supervisor
from builder.workspace import Workspace

_SECONDS_TO_STAY_UP = 3
_SECONDS_BETWEEN_LOOKS = 3
_SECONDS_BETWEEN_NOTES = 60


class Ready(Struct, frozen=True):
    """A server that has answered on `path`."""

    url: str
    path: str
    model: str | None
    api_key_variable: str | None  # set if the server wants a key
    seconds: float
    context: int | None = None  # the longest request in tokens, if the server says
    phases: dict[str, float] = {}  # the seconds of each, for a start whose log imgkit followed
    adapters: tuple[str, ...] = ()  # each as a request's `model` names it


def can_be_asked(workspace: Workspace, head: Instance, endpoint: Endpoint | None) -> bool:
    can_go_inside = endpoint and endpoint.model and endpoint.tls != "mutual"
    return bool(endpoint and (can_go_inside or is_reachable(workspace, head)))


def ask_once(workspace: Workspace, head: Instance, endpoint: Endpoint, seconds: int) -> str | None:
    """Why the server gives no sound answer now, or None if it gives one."""
    probe = ReadinessProbe(server_of(workspace, head), endpoint, once=True, refuses_garbage=True)
    if not probe.done.wait(seconds):
        return f"no answer within {seconds} s"
    return str(probe.failure) if probe.failure else None


class _Lookout:
    """Tells the user what the probe gets, and sees when no wait can help."""

    def __init__(
        self,
        workspace: Workspace,
        head: Instance,
        endpoint: Endpoint,
        probe: ReadinessProbe,
        reporter: Reporter,
    ) -> None:
        self._ports = partial(listening_ports, workspace, head, endpoint)
        self._endpoint, self._probe, self._reporter = endpoint, probe, reporter
        self._started = self._looked = self._noted = time.monotonic()
        self._last_note = ""
        self._loopback_sightings = 0

    def is_over(self) -> bool:
        now, probe = time.monotonic(), self._probe
        if now - self._looked >= _SECONDS_BETWEEN_LOOKS and not probe.done.is_set():
            self._looked = now
            self._note(now)
            # Twice, since the server may have opened its port just after the probe's last try.
            self._loopback_sightings = self._loopback_sightings + 1 if self._is_on_loopback() else 0
        return probe.done.is_set() or self._loopback_sightings > 1

    def _note(self, now: float) -> None:
        problem, is_lost = self._probe.last_problem, self._probe.health_status in NO_SUCH_PATH
        note = re.sub(r"\d+(\.\d+)? ?(%|m?s)", "", problem)  # a reply may count its progress
        if note != self._last_note or now - self._noted >= _SECONDS_BETWEEN_NOTES:
            self._last_note, self._noted = note, now
            self._reporter.note(f"Not ready after {now - self._started:.0f} s: {problem}")
            if is_lost:
                self._reporter.warn("if the server has no such path, stop and set 'serve.health'")

    def _is_on_loopback(self) -> bool:
        return self._probe.is_unanswered and self._ports().get(self._endpoint.port) is False

    def fault(self) -> str | None:
        """A line for the log, if the recipe and the server disagree."""
        if (status := self._probe.health_status) in NO_SUCH_PATH:
            return no_health_path(self._endpoint.health, status)
        return on_loopback(self._endpoint.port) if self._is_on_loopback() else None

    def advice(self) -> str:
        longer = "if it only needs longer, raise 'serve.start_timeout'"
        ports = self._ports()
        others = ", ".join(str(port) for port in sorted(ports) if ports[port])
        if not others or self._endpoint.port in ports:
            return longer
        return f"it listens on {others}, and 'serve.port' is {self._endpoint.port}; or, {longer}"


def wait_until_ready(
    workspace: Workspace,
    instances: Sequence[Instance],
    endpoint: Endpoint | None,
    supervisor: Supervisor,
    reporter: Reporter,
    *,
    must_stay_up: bool = False,
    refuses_garbage: bool = False,
    on_line: OnLine | None = None,
) -> Ready | None:
    """Wait for the server's first answer. Returns None if there is no server that can be asked.

    With `must_stay_up`, the containers are then watched for a moment instead. A failure removes
    those that `supervisor` started, and leaves any others.
    """
    head, started = instances[0], time.monotonic()
    timer = PhaseTimer(facts_of(head))

    def take(line: str, is_stderr: bool) -> None:
        if on_line:
            on_line(line, is_stderr)
        else:
            reporter.output(line)
        if endpoint and (phase := timer.read(line)):
            reporter.note(f"After {time.monotonic() - started:.0f} s: {phase}")

    def watch(seconds: float, is_done: Callable[[], bool] = lambda: False) -> None:
        def is_over() -> bool:
            if not supervisor.instances:
                time.sleep(0.1)
                _require_alive(instances, is_job=endpoint is None)
            return is_done() or time.monotonic() - started > seconds

        rank = supervisor.watch(take, is_over)
        if rank is not None and ((code := supervisor.exit_code(rank)) != 0 or endpoint):
            fate = "was stopped" if code is None else f"exited with code {code}"
            name = instances[rank].container.name
            raise supervisor.failure(WorkError(f"{name} {fate} before it was ready"), rank)

    if not (endpoint and can_be_asked(workspace, head, endpoint)):
        if endpoint:
            reporter.warn(f"{head.url} cannot be reached from here, so imgkit does not wait for it")
        if must_stay_up:
            watch(_SECONDS_TO_STAY_UP)
        return None
    server = server_of(workspace, head)
    probe = ReadinessProbe(server, endpoint, refuses_garbage=refuses_garbage)
    lookout = _Lookout(workspace, head, endpoint, probe, reporter)
    try:
        awaited = "a first token from" if probe.model else "an answer from"
        place = head.name if head.is_behind_gateway else server.url
        with reporter.activity(f"Waiting for {awaited} {place}"):
            watch(endpoint.start_timeout, lookout.is_over)
        was_answered = probe.done.is_set()
    finally:
        probe.cancel()
    if isinstance(probe.failure, GarbageAnswer):
        reporter.note("If the weights are made up on purpose, add --skip-check garbage")
        raise supervisor.failure(probe.failure, seen=f"imgkit: {probe.failure.message}")
    if isinstance(probe.failure, WorkError):
        raise supervisor.failure(probe.failure, seen=lookout.fault())
    if probe.failure:
        raise probe.failure
    if not was_answered:
        waited = min(endpoint.start_timeout, round(time.monotonic() - started))
        error = WorkError(
            f"{head.container.name} was not ready after {waited} s: {probe.last_problem}",
            fix=lookout.advice(),
        )
        raise supervisor.failure(error, stalled=True, seen=lookout.fault())
    key_variable = endpoint.api_key_variable if server.api_key else None
    seconds, phases = time.monotonic() - started, timer.finish() if supervisor.instances else {}
    context = server.context() if probe.model else None
    return Ready(
        server.url, probe.path, probe.model, key_variable, seconds, context, phases, server.adapters
    )


def _require_alive(instances: Sequence[Instance], *, is_job: bool) -> None:
    """Raise if a container has ended. This is for those whose output imgkit does not follow."""
    for each in instances:
        now = containers.inspect(each.engine, each.container.id)
        is_done = now and is_job and now.state == "exited" and now.exit_code == 0
        if now is None or now.state == "restarting" or not (now.is_running or is_done):
            raise WorkError(
                f"{each.container.name} ended before it was ready",
                fix=f"see why with `imgkit diagnose {each.name}`",
            )
