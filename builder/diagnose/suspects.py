"""Lines that only look like an error: an error's body, a status, a level or a word.

They name no cause, but a log that holds one is not a log with no error.
"""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from builder.diagnose.catalog import Catalog
from builder.diagnose.unknown import HARMLESS, LINES_WEIGHED, ErrorLine
from builder.diagnose.unknown import WORDS as ERROR_WORDS
from builder.diagnose.window import Window

_TROUBLE = (
    "failed", "failure", "refused", "denied", "timed out", "aborted", "core dumped", "unauthorized",
    "forbidden", "not found", "bad request", "bad gateway", "unavailable", "too many requests",
)  # fmt: skip
_SIGNS = ("traceback", "critical", "curl: (", "detail", "错误", "失败", "异常")
WORDS = (*ERROR_WORDS, *(word.encode() for word in (*_TROUBLE, *_SIGNS)))

# A word cannot find these, since the good lines of an access log have the same words.
_BY_SHAPE = tuple(
    re.compile(pattern)
    for pattern in (
        rb'HTTP[/\d.]*"?:? [45]\d\d\b',
        rb"request: [A-Z]+ /\S* \S+ [45]\d\d\b",
        rb"tatus(?:[ _]?[Cc]ode)?[\"':= ]{1,4}[45]\d\d\b",
        rb"\n(?:E\d{4} \d\d:|[\d.]{12,} E )",
    )
)
_BODY = re.compile(
    r"""["'](?:error|detail)\\?["']: ?(?!""|'')\\?[{\["']|["']object["']: ?["']error"""
)
_LOGGED = re.compile(
    r"\b(?:ERROR|CRITICAL|FATAL)\b|(?i:\[error\]|\blevel\W{1,4}(?:error|fatal)\b)|^E\d{4} \d"
    r"|^[\d.]{12,} E |Traceback \(most|\b\w+(?:Error|Exception)(?:[:(]|\s*$)|curl: \(\d"
)
_STATUS = re.compile("|".join(each.pattern.decode() for each in _BY_SHAPE[:3]))
_WORD = re.compile(
    rf"(?<![\w'\"=/.-])(?:error|exception|fatal|{'|'.join(_TROUBLE)})(?![\w'\"=/-])|错误|失败|异常",
    re.IGNORECASE,
)
_FORMS = (_BODY, _LOGGED, _STATUS, _WORD)  # the most telling first
_BODY_LINES = 6  # of JSON that is indented


class Suspect(Struct, frozen=True):
    error: ErrorLine
    was_survived: bool  # the server became ready after it


class Suspects:
    """Finds the most telling such line since the server became ready, or else before."""

    def __init__(self, catalog: Catalog) -> None:
        self._ignore = catalog.ignore
        self._since_ready: dict[re.Pattern[str], ErrorLine] = {}
        self._survived: ErrorLine | None = None

    def read(self, window: Window, ready: int | None) -> None:
        if ready is not None:
            self._add(window, window.start, ready)
            self._survived = self._survived or self._since_ready.get(_LOGGED)
            self._since_ready = {}
        self._add(window, ready or window.start, window.end)

    def _add(self, window: Window, start: int, end: int) -> None:
        if _BODY in self._since_ready and _LOGGED in self._since_ready:
            return
        for position in sorted(_candidates(window, start, end)):
            line_start, line_end = window.line_at(position)
            line = window.text[line_start:line_end].decode(errors="replace")
            form = _form(line)
            if not form or form in self._since_ready or any(r.search(line) for r in self._ignore):
                continue
            if form is _BODY and line.rstrip().endswith(("{", "[")):
                line = " ".join([line, *window.lines_after(line_end, _BODY_LINES)])
            self._since_ready[form] = ErrorLine(line, window.line_number(position))

    def likeliest(self) -> Suspect | None:
        lines = (self._since_ready[form] for form in _FORMS if form in self._since_ready)
        found = next(lines, self._survived)
        return Suspect(found.shown(), not self._since_ready) if found else None


def _candidates(window: Window, start: int, end: int) -> Iterator[int]:
    yield start  # no line feed comes before the first line
    for word in window.possible.intersection(WORDS):
        yield from (at for _, at in islice(window.scan(word, start, end), LINES_WEIGHED))
    for regex in _BY_SHAPE:
        yield from (hit.end() - 1 for hit in islice(regex.finditer(window.text, start, end), 16))


def _form(line: str) -> re.Pattern[str] | None:
    for form in _FORMS:
        if not (found := form.search(line)):
            continue
        if form in (_BODY, _STATUS) or not HARMLESS.search(line, 0, found.start() + 1):
            return form
        if form is _LOGGED:  # an exception in a warning, which a start may well survive
            return _WORD
    return None
