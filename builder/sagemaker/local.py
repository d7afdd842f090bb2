"""`imgkit sagemaker local`: run the image as SageMaker would, and check its contract."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from builder import client
from builder.client import Refused, Transport, Unreachable
from builder.client.replies import DONE, event_data
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.engine import containers, creation
from builder.engine.adapting import adapt_for
from builder.engine.connection import Engine
from builder.launch.weights import weight_formats, weights_mounts
from builder.plan.launch import GRACE_SECONDS, LOOPBACK, LaunchPlan, http_url
from builder.recipe.container import PublishedPort
from builder.sagemaker.container import PORT, Adapted, build
from builder.weights.purpose import Purpose
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_model

_PING_SECONDS = 2
_ANSWER_SECONDS = 60
_LINES_SHOWN = 25
_LINES_DIAGNOSED = 20_000


class Passed(Struct, frozen=True):
    check: str
    seconds: float
    limit_seconds: int


def check_locally(
    workspace: Workspace, adapted: Adapted, engine: Engine, reporter: Reporter
) -> list[Passed]:
    """Start the image, run each check, and remove the container. Raises at the first failure."""
    build(workspace, adapted, engine, reporter)
    if weights := adapted.plan.weights:
        purpose = Purpose(weight_formats(adapted.launch.recipe, adapted.launch.options.args)[0])
        fetch_model(workspace, weights.source, repair=False, purpose=purpose, reporter=reporter)
    with socket.create_server((LOOPBACK, 0)) as listener:
        port = listener.getsockname()[1]
    plan = adapt_for(engine, _as_sagemaker_starts_it(adapted, port), workspace.site.host_root)
    try:
        creation.create(engine, plan, detach=True, with_init=False)
        containers.start(engine, plan.name, plan.name)
        contract = _Contract(
            engine, plan.name, client.http_transport(http_url(LOOPBACK, port), None)
        )
        with reporter.activity(f"Checking {plan.name}"):
            return list(contract.checks(adapted.launch.recipe.serve.start_timeout))
    except WorkError as error:
        log: list[str] = []
        with suppress(WorkError):  # it was never made
            log += containers.log_lines(engine, plan.name, tail=_LINES_DIAGNOSED)
        error.details = tuple(log[-_LINES_SHOWN:])
        setup = Setup(adapted.launch.recipe, engine.client)
        raise explained(workspace, error, log, setup=setup) from error.__cause__
    finally:
        containers.remove(engine, plan.name)


def _as_sagemaker_starts_it(adapted: Adapted, port: int) -> LaunchPlan:
    """The plan with only what SageMaker passes on: devices, variables and weights."""
    plan = adapted.plan
    return replace(
        plan,
        name=f"{plan.name}-sagemaker-{port}",
        image=adapted.image,
        command=("serve",),
        keeps_entrypoint=True,
        labels={},
        network="bridge",
        endpoint=None,
        other_ports=(PublishedPort(LOOPBACK, port, PORT),),
        mounts=(*weights_mounts(plan.weights), *plan.driver_mounts),
        secrets=(),
        env_files=(),
        tmpfs=(),
        hosts={},
        cap_add=(),
        privileged=False,
        read_only=False,
        ulimits={},
        user=None,
        workdir=None,
        restart=None,
    )


class _Contract:
    def __init__(self, engine: Engine, name: str, transport: Transport) -> None:
        self._engine, self._name, self._transport = engine, name, transport
        self._route = ""

    def checks(self, start_timeout: int) -> Iterator[Passed]:
        yield _timed("it starts with `serve`", start_timeout, lambda: self._start(start_timeout))
        yield _timed("/ping answers", _PING_SECONDS, self._ping)
        yield _timed("/invocations answers", _ANSWER_SECONDS, self._invoke)
        if self._route not in client.SCORING_PATHS:
            yield _timed("/invocations streams", _ANSWER_SECONDS, self._stream)
        yield _timed("it ends on SIGTERM", GRACE_SECONDS, self._stop)

    def _start(self, seconds: int) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self._ping()
            except (Unreachable, Refused) as error:
                container = self._container()
                if not container.is_running:
                    message = f"it exited with code {container.exit_code} before /ping passed"
                    raise WorkError(message) from error
                if time.monotonic() > deadline:
                    fix = "if it only needs longer, raise 'serve.start_timeout'"
                    raise WorkError(f"after {seconds} s, {error.message}", fix=fix) from error
            time.sleep(0.25)

    def _ping(self) -> None:
        client.require_healthy(self._transport, "/ping")

    def _invocations(self, _: str, body: Mapping[str, Any] | None) -> tuple[int, Iterator[str]]:
        """A transport to /invocations. The body chooses the route; the adapter names the model."""
        unnamed = {key: value for key, value in (body or {}).items() if key != "model"}
        return self._transport("/invocations", unnamed)

    def _invoke(self) -> None:
        self._route = client.first_answer(self._invocations, "")

    def _stream(self) -> None:
        question = {**client.QUESTIONS[self._route], "max_tokens": 4, "stream": True}
        status, lines = self._invocations(self._route, question)
        events = list(filter(None, (event_data(line.encode()) for line in lines)))
        if status != 200 or len(events) < 2 or events[-1] != DONE:
            raise WorkError(f"/invocations answered HTTP {status}, with no whole stream of events")

    def _stop(self) -> None:
        containers.stop(self._engine, self._container(), GRACE_SECONDS)
        if code := self._container().exit_code:
            raise WorkError(f"it exited with code {code} after SIGTERM")

    def _container(self) -> containers.Container:
        if found := containers.inspect(self._engine, self._name):
            return found
        raise WorkError(f"someone removed {self._name}")


def _timed(check: str, limit: int, work: Callable[[], None]) -> Passed:
    started = time.monotonic()
    work()
    if (seconds := time.monotonic() - started) > limit:
        raise WorkError(f"{check}, but after {seconds:.1f} s, and SageMaker waits only {limit} s")
    return Passed(check, round(seconds, 2), limit)
