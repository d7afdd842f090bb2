"""One pass over a log: which signatures it shows, and which of them is likeliest."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from msgspec import Struct
from msgspec.structs import replace

from builder.diagnose.advice import Diagnosis, Sighting, advised
from builder.diagnose.catalog import Catalog, Matcher, SignatureRole, load_catalog
from builder.diagnose.caught import is_caught
from builder.diagnose.figures import Setup
from builder.diagnose.logs import blocks_of_lines
from builder.diagnose.stage import LogStage
from builder.diagnose.suspects import WORDS, Suspect, Suspects
from builder.diagnose.unknown import ErrorLine, RootError
from builder.diagnose.window import Window, windows

_LASTING: tuple[SignatureRole, ...] = ("cause", "symptom", "crash", "request")
_HANGS: tuple[SignatureRole, ...] = ("wait", "step")


class Reading(Struct, frozen=True):
    """The known faults, likeliest first, and the root error if they do not account for it."""

    found: list[Diagnosis]
    unknown: ErrorLine | None
    suspect: Suspect | None = None  # with neither of those: a line that looks like an error


def diagnose(
    lines: Iterable[str], *, extra: Sequence[Path] = (), stalled: bool = False
) -> list[Diagnosis]:
    """The faults that a log shows, one for each kind, likeliest first.

    `extra` are folders of signature files. `stalled` says that the start is known to have hung,
    so that the step it stopped at counts as a fault.
    """
    return read_log(blocks_of_lines(lines), extra, Setup(), stalled=stalled).found


def read_log(
    blocks: Iterator[bytes], extra: Sequence[Path], setup: Setup, *, stalled: bool
) -> Reading:
    catalog = load_catalog(extra)
    lasting = [rule for rule in catalog.rules if rule.signature.role in _LASTING]
    passing_roles = ("warning", *_HANGS) if stalled else ("warning",)
    passing = [rule for rule in catalog.rules if rule.signature.role in passing_roles]
    outlived: dict[Matcher, Sighting] = {}  # Faults after which a server still became ready.
    current: dict[Matcher, Sighting] = {}
    unresolved: dict[Matcher, Sighting] = {}
    names, last_line = setup.names, None
    root, suspects, stage = RootError(catalog), Suspects(catalog), LogStage(catalog)
    for window in windows(blocks, (*catalog.needles, *WORDS)):
        search = _Search(window, catalog, stage)
        if (ready := window.last_line_with(catalog.ready)) is not None:
            outlived = current | outlived
            search.collect(outlived, lasting, window.start, ready)
            current = {}
        search.collect(current, lasting, ready or window.start, window.end)
        if (progress := window.last_line_with(catalog.progress)) is not None:
            unresolved = {}
        search.collect(unresolved, passing, progress or window.start, window.end)
        root.read(window, ready, progress)
        suspects.read(window, ready)
        for name, marks in catalog.marks.items():
            if name not in names and window.last_line_with(marks) is not None:
                names.add(name)
        if (end := len(window.text[: window.end].rstrip())) > window.start:
            last_line = search.sighting_at(end - 1)
        stage.read(window)
    if last_line and last_line.role == "wait":
        unresolved.setdefault(last_line.rule, last_line)
    # A symptom that a start survived, such as an optional import, was no fault.
    earlier = (each for each in outlived.values() if each.role == "cause")
    by_kind: dict[str, Sighting] = {}
    for sighting in _ranked((current | unresolved).values()) + _ranked(earlier):
        if sighting.while_serving is None:
            sighting = replace(sighting, while_serving=stage.has_served)
        by_kind.setdefault(sighting.rule.signature.kind, sighting)
    found = [advised(sighting, setup.recipe, names) for sighting in by_kind.values()]
    unknown = _unexplained(root, list(by_kind.values()))
    return Reading(found, unknown, None if found or unknown else suspects.likeliest())


def _unexplained(root: RootError, sightings: Sequence[Sighting]) -> ErrorLine | None:
    """The root error, unless the known faults account for it."""
    role = sightings[0].role if sightings else None
    error = root.likeliest(or_wrapper=role != "crash")
    if error is None or role is None:
        return error
    if role == "symptom":
        return error if all(error.line_number < each.line_number for each in sightings) else None
    # A request's own traceback follows the line that names its fault.
    requests = (each.rule.needle for each in sightings if each.role == "request")
    is_known = any(needle in error.lead_up for needle in requests) or any(
        error.line_number == each.line_number for each in sightings
    )
    return error if role in ("crash", "request") and not is_known else None


class _Search(Struct, frozen=True):
    """The search of one window for the lines that rules take."""

    window: Window
    catalog: Catalog
    stage: LogStage

    def collect(
        self, found: dict[Matcher, Sighting], rules: Sequence[Matcher], start: int, end: int
    ) -> None:
        """Add the first line in `start:end` that each rule takes, for rules not yet in `found`."""
        for rule in rules:
            if rule in found or rule.needle not in self.window.possible:
                continue
            for line, hit in self.window.lines_with(rule.needle, start, end):
                sighting = self.sighting_at(hit) if rule.wording.fits_line(line) else None
                if sighting and sighting.rule is rule:
                    found[rule] = sighting
                    break

    def sighting_at(self, position: int) -> Sighting | None:
        window = self.window
        if not (rule := _rule_at(window, position, self.catalog)):
            return None
        start, end = window.line_at(position)
        is_serving = self.stage.is_serving(window, end)
        if rule.signature.role == "crash" and not is_serving:
            return None
        line, number = window.text[start:end].decode(errors="replace"), window.line_number(position)
        return Sighting(rule, line, number, window.around(start, end), is_serving)


def _rule_at(window: Window, position: int, catalog: Catalog) -> Matcher | None:
    start, end = window.line_at(position)
    line, lowered = window.text[start:end].decode(errors="replace"), window.lowered[start:end]
    if any(regex.search(line) for regex in catalog.ignore):
        return None
    surroundings = window.around(start, end).decode(errors="replace")
    for rule in catalog.rules:
        wording = rule.wording
        if rule.needle in lowered and wording.fits_line(line) and wording.fits_among(surroundings):
            return None if is_caught(window, position, catalog.caught) else rule
    return None


def _ranked(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The sightings, likeliest first, without symptoms and hangs that follow a known cause."""
    ranked = sorted(sightings, key=_rank)
    if not ranked or ranked[0].role != "cause":
        return ranked
    return [
        sighting
        for sighting in ranked
        if sighting.role in ("cause", "warning", "request")
        or (sighting.line_number < ranked[0].line_number and sighting.role != "crash")
    ]


def _rank(sighting: Sighting) -> tuple[int, int]:
    """A sort key. Of two errors the earlier is the cause; of two waits the later is the hang."""
    role = sighting.role
    return get_args(SignatureRole).index(role), sighting.line_number * (-1 if role in _HANGS else 1)
