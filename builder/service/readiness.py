"""Probing a server until it is ready: until it generates a token, as `/health` can be wrong."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec

from builder.client import (
    BUSY,
    SCORING_PATHS,
    Refused,
    Silent,
    Unreachable,
    first_answer,
    require_healthy,
)
from builder.client.garbage import require_sense
from builder.common.errors import WorkError
from builder.plan.launch import LOOPBACK, MODEL_LABEL, Endpoint
from builder.recipe.schema import Serve
from builder.service.instances import Instance
from builder.service.reaching import RunningServer
from builder.service.record import recorded_plan

NO_SUCH_PATH = (404, 405)
_REFUSALS_BELIEVED = 3


def endpoint_of(instance: Instance) -> Endpoint | None:
    """How to ask a container that another command started."""
    if recorded := recorded_plan(instance.container).get("endpoint"):
        return msgspec.convert(recorded, Endpoint)
    if instance.url is None:
        return None
    model = instance.container.labels.get(MODEL_LABEL)
    key, timeout = next(iter(instance.secret_names), None), Serve(server="").start_timeout
    # Its address is in its labels, and every server of a model lists that model.
    return Endpoint(0, LOOPBACK, 0, False, model and "/v1/models", model, model and key, timeout)


class ReadinessProbe:
    """Asks again and again, in a thread of its own, until the server answers or refuses.

    With `once`, it asks no adapter, and the first problem is its `failure`.
    """

    def __init__(
        self,
        server: RunningServer,
        endpoint: Endpoint,
        *,
        once: bool = False,
        refuses_garbage: bool = False,
    ) -> None:
        self._server, self._endpoint = server, endpoint
        self._once, self._refuses_garbage = once, refuses_garbage
        self.model = None if endpoint.tls == "mutual" else server.model  # we have no certificate
        self.is_healthy = False
        self._cancelled = threading.Event()
        self.done = threading.Event()
        self.path = ""  # the path that answered
        self.last_problem = "it has not answered yet"
        self.health_status: int | None = None  # while the health path refuses
        self.is_unanswered = False  # the last try got no reply, and did not wait for one
        self.failure: Exception | None = None
        threading.Thread(target=self._keep_asking, daemon=True).start()

    @property
    def was_turned_away(self) -> bool:
        """Whether it failed because a healthy server said that it is full."""
        return self.is_healthy and isinstance(self.failure, Refused) and self.failure.status in BUSY

    def cancel(self) -> None:
        self._cancelled.set()

    def _keep_asking(self) -> None:
        try:
            if self._once:
                self._ask()
            else:
                self._wait_until_ready()
        except Exception as error:  # handed to the thread that waits for us
            self.failure = error
        self.done.set()

    def _wait_until_ready(self) -> None:
        refusals, pause = 0, 0.05
        while not self._cancelled.wait(pause):
            pause = min(pause * 1.5, 1.0)
            try:
                self._ask()
                return
            except Unreachable as error:
                self.last_problem, self.health_status = error.message, None
                self.is_unanswered = not isinstance(error, Silent)
            except Refused as error:
                self.last_problem, self.is_unanswered = error.message, False
                self.health_status = None if self.is_healthy else error.status
                if self.health_status in NO_SUCH_PATH and self._model_answers():
                    raise WorkError(f"the model answers, but {error.message}") from error
                refusals += self.is_healthy and error.status not in BUSY
                if refusals == _REFUSALS_BELIEVED:
                    message = f"the server is up but generates nothing: {error.message}"
                    raise WorkError(message, fix=error.fix) from error

    def _ask(self) -> None:
        self.is_healthy = False
        self._require_listening()
        self.is_healthy, self.is_unanswered, self.health_status = True, False, None
        if not self.model:
            return
        transport = self._server.transport
        self.path = first_answer(transport, self.model)
        adapters = () if self._once else self._server.adapters
        for adapter in adapters:
            first_answer(transport, adapter)
        if self._refuses_garbage and self.path not in SCORING_PATHS:
            for model in (self.model, *adapters):
                require_sense(transport, model)

    def _model_answers(self) -> bool:
        """Whether the model answers while the health path is still missing.

        Some servers add their routes only once loaded, so a 404 alone proves nothing.
        """
        with suppress(Refused, Unreachable):
            if self.model and first_answer(self._server.transport, self.model):
                try:
                    self._require_listening()
                except Refused as error:
                    return error.status in NO_SUCH_PATH
        return False

    def _require_listening(self) -> None:
        if self._endpoint.health:
            require_healthy(self._server.transport, self._endpoint.health)
            self.path = self._endpoint.health
            return
        # Docker's proxy accepts any connection, and closes it at once if nothing is behind it.
        address = urlsplit(self._server.url)
        try:
            with socket.create_connection((address.hostname, address.port or 80), 5) as connection:
                connection.settimeout(0.5)
                try:
                    if connection.recv(1):
                        return
                except TimeoutError:
                    return
        except OSError:
            pass
        raise Unreachable(f"nothing listens at {address.netloc}")
