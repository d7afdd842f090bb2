"""Whether a server answers now. One that is slow to answer is busy if it shows that it works."""

import threading
import time
from contextlib import suppress

from msgspec import Struct

from builder.client import Refused
from builder.common.errors import ImgkitError
from builder.engine import containers
from builder.plan.launch import Endpoint
from builder.service.instances import Instance
from builder.service.reaching import RunningServer
from builder.service.readiness import ReadinessProbe
from builder.service.sharing import cards_of

_SECONDS_FOR_AN_ANSWER = 5
_SECONDS_FOR_A_SIGN = 10
_SECONDS_BETWEEN_READINGS = 0.5
_WORKING_CORES = 0.15  # an idle server uses a few hundredths


class Liveness(Struct, frozen=True):
    answers: bool | None  # None if imgkit cannot tell
    problem: str | None = None
    is_busy: bool = False


_ANSWERS, _BUSY = Liveness(True), Liveness(True, is_busy=True)


def liveness(server: RunningServer, instance: Instance, endpoint: Endpoint) -> Liveness:
    probe = ReadinessProbe(server, endpoint, once=True)
    try:
        if probe.done.wait(_SECONDS_FOR_AN_ANSWER) and not probe.was_turned_away:
            return _outcome(probe)
        return _look_for_work(server, instance, probe)
    finally:
        probe.cancel()


def _outcome(probe: ReadinessProbe) -> Liveness:
    return Liveness(False, str(probe.failure)) if probe.failure else _ANSWERS


def _look_for_work(server: RunningServer, instance: Instance, probe: ReadinessProbe) -> Liveness:
    signs, used = _Signs(server), _processor_seconds(instance)
    deadline = time.monotonic() + _SECONDS_FOR_A_SIGN
    try:
        while time.monotonic() < deadline:
            if signs.seen.wait(0.05):
                return _BUSY
            if probe.was_turned_away:
                if not signs.could_show:
                    return _BUSY
            elif probe.done.is_set() and (probe.is_healthy or isinstance(probe.failure, Refused)):
                return _outcome(probe)
    finally:
        signs.cancelled.set()
    # On a CPU, one batch of a long prompt can outlast the wait. With cards, a stuck server spins.
    if used and _processor_seconds(instance) - used > _WORKING_CORES * _SECONDS_FOR_A_SIGN:
        return _BUSY
    waited = _SECONDS_FOR_AN_ANSWER + _SECONDS_FOR_A_SIGN
    if not probe.is_healthy:
        return Liveness(False, f"no answer within {waited} s")
    if signs.could_show:
        problem = probe.failure or f"no token within {waited} s"
        return Liveness(False, f"{problem}, and no other request makes progress")
    return Liveness(None, f"no token within {waited} s, and it does not say whether it is busy")


def _processor_seconds(instance: Instance) -> float:
    """The processor time of a container that has no card. Otherwise, or if unknown, 0."""
    with suppress(ImgkitError):
        if not cards_of(instance.container):
            return containers.processor_seconds(instance.engine, instance.container.id)
    return 0


class _Signs:
    """Reads a server's heartbeat and counters in a thread, since a hung server never replies."""

    def __init__(self, server: RunningServer) -> None:
        self._server = server
        self.seen, self.cancelled = threading.Event(), threading.Event()
        self.could_show = True  # until the server turns out to have neither
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def _keep_reading(self) -> None:
        server, before = self._server, None
        while True:
            with suppress(ImgkitError):
                beat = server.read(server.facts.heartbeat)
                counts = server.read(server.facts.counters)
                self.could_show = beat is not None or bool(counts)
                if beat or (before and counts and counts != before):
                    self.seen.set()
                    return
                before = counts
            if self.cancelled.wait(_SECONDS_BETWEEN_READINGS):
                return
