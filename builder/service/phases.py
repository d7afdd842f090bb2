"""How long each phase of a start takes, timed by when the server logs its milestones."""

import re
import time
from collections.abc import Callable

from builder.servers.runtime import RuntimeFacts


class PhaseTimer:
    """Shares the time since it was made among the phases, so that they add up to the whole."""

    def __init__(self, facts: RuntimeFacts, clock: Callable[[], float] = time.monotonic) -> None:
        self._milestones = [(re.compile(each.line), each) for each in facts.milestones]
        self._clock, self._since = clock, clock()
        self._current = facts.first_phase
        self._begun = {self._current}
        self._seconds: dict[str, float] = {}

    def read(self, line: str) -> str | None:
        """Take a line of the log. Returns the phase that it begins, if that is a new one."""
        milestone = next((each for pattern, each in self._milestones if pattern.search(line)), None)
        if milestone is None:
            return None
        is_new = milestone.begins not in self._begun
        self._begun.add(milestone.begins)
        self._charge(milestone.ends or self._current)
        self._current = milestone.begins
        return self._current if is_new else None

    def finish(self) -> dict[str, float]:
        self._charge(self._current)
        return dict(self._seconds)

    def _charge(self, phase: str) -> None:
        before, self._since = self._since, self._clock()
        self._seconds[phase] = self._seconds.get(phase, 0) + self._since - before
