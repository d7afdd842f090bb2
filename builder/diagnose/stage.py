"""Whether a line of a log was printed while the server started, or while it served."""

from builder.diagnose.catalog import Catalog
from builder.diagnose.window import Window


class LogStage:
    """Follows a log through its starts, since one log holds every restart of a container."""

    def __init__(self, catalog: Catalog) -> None:
        self._starting, self._serving = catalog.starting, (*catalog.ready, *catalog.serving)
        self._requests = catalog.serving
        self._so_far: bool | None = None
        self.has_served = False  # which decides for an excerpt that begins with its error

    def is_serving(self, window: Window, end: int) -> bool | None:
        """Whether the server was serving at `end`. None if nothing up to there tells."""
        started = window.last_line_with(self._starting, end)
        served = window.last_line_with(self._serving, end)
        if served is None:
            return self._so_far if started is None else False
        return started is None or served > started

    def read(self, window: Window) -> None:
        self._so_far = self.is_serving(window, window.end)
        self.has_served = self.has_served or window.last_line_with(self._requests) is not None
