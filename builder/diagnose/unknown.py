"""The error to show when no signature fits: the root one, not the wrappers printed after it."""

import re
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from builder.diagnose.advice import safe_to_show, shortened
from builder.diagnose.catalog import Catalog
from builder.diagnose.caught import is_caught
from builder.diagnose.window import Window

WORDS = (b"error", b"exception", b"fatal", b"panic", b"assert", b"fault")
# Likeliest first: Python's exceptions, then what other programs print as they give up.
_FORMS = (
    re.compile(r"(?:^|[\s\]])(?:\w+\.)*(?:[A-Z]\w*(?:Error|Exception)(?::\s|\s*$)|Exception: )"),
    re.compile(
        r"(?i:\b(?:error(?: [a-z ]{1,30})?|fatal|panic): +\S)|ASSERT\(|Assertion .* failed"
        r"|Segmentation fault"
    ),
)
_WRAPPER = len(_FORMS)
_MOST_DETAILS = 30  # lines between one of our errors and its fix
HARMLESS = re.compile(r"\b(?:WARN(?:ING)?|INFO|DEBUG)\b|Warning: |\b(?:except|raise|class) \w")
LINES_WEIGHED = 500  # for each word in a block, so that a flood of them costs little


class ErrorLine(Struct, frozen=True):
    line: str
    line_number: int
    lead_up: bytes = b""  # the line and what came just before it, in lower case
    is_own: bool = False  # imgkit printed it, so it explains itself

    def shown(self) -> "ErrorLine":
        return replace(self, line=shortened(safe_to_show(self.line), "error"))


def _is_own(line: str, window: Window, position: int) -> bool:
    """Whether a program in the image signed the line, or a `fix:` follows it, as in our errors."""
    after = window.lines_after(window.line_at(position)[1], _MOST_DETAILS)
    rest = (each for each in after if not re.search(r"(?:^| )(?:\||cause:)(?: |$)", each))
    return "imgkit: " in line or ("error: " in line and next(rest, "").startswith("fix: "))


class RootError:
    """Finds the first error of a failure, as Python prints a cause before its effects."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        # The first line of each form. A start that went on has probably recovered, but one worker
        # can also go on after another has died.
        self._since_progress: dict[int, ErrorLine] = {}
        self._since_ready: dict[int, ErrorLine] = {}

    def read(self, window: Window, ready: int | None, progress: int | None) -> None:
        for first, restart in ((self._since_ready, ready), (self._since_progress, progress)):
            if restart is not None:
                first.clear()
            if 0 not in first:
                self._add(first, window, restart or window.start)

    def _add(self, first: dict[int, ErrorLine], window: Window, start: int) -> None:
        lines = (
            each
            for word in WORDS
            if word in window.possible
            for each in islice(window.scan(word, start, window.end), LINES_WEIGHED)
        )
        for line, position in sorted(lines, key=lambda each: each[1]):
            if (form := self._form(line)) is None or form in first:
                continue
            if not is_caught(window, position, self._catalog.caught):
                lead_up = window.lowered_before(position) + line.encode().lower()
                is_own = _is_own(line, window, position)
                first[form] = ErrorLine(line, window.line_number(position), lead_up, is_own)

    def _form(self, line: str) -> int | None:
        for form, regex in enumerate(_FORMS):
            if found := regex.search(line):
                ignored = (regex.search(line) for regex in self._catalog.ignore)
                if HARMLESS.search(line, 0, found.start() + 1) or any(ignored):
                    return None
                lowered = line.encode().lower()
                return _WRAPPER if any(each in lowered for each in self._catalog.wrappers) else form
        return None

    def likeliest(self, *, or_wrapper: bool = True) -> ErrorLine | None:
        for form in range(_WRAPPER + or_wrapper):
            if found := self._since_progress.get(form) or self._since_ready.get(form):
                return found.shown()
        return None
