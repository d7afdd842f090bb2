"""From a line that a signature took to the words for the user, with their own figures."""

import re
from collections.abc import Mapping

from msgspec import Struct

from builder.common.masking import mask_likely_secrets
from builder.diagnose.catalog import PLACEHOLDER, Matcher, SignatureRole
from builder.diagnose.figures import figures
from builder.engine.address import CLIENTS
from builder.recipe.schema import Recipe

MAX_SHOWN = 500
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")


class Diagnosis(Struct, frozen=True):
    kind: str
    line: str
    cause: str
    fix: str
    line_number: int = 0


class Sighting(Struct, frozen=True):
    rule: Matcher
    line: str
    line_number: int
    surroundings: bytes
    while_serving: bool | None = None  # None: the log before it does not tell

    @property
    def role(self) -> SignatureRole:
        return self.rule.signature.role


def advised(sighting: Sighting, recipe: Recipe | None, names: set[str]) -> Diagnosis:
    """The diagnosis of a sighting. `names` are the servers, targets and engines that are in use."""
    wording, signature = sighting.rule.wording, sighting.rule.signature
    line = safe_to_show(sighting.line)
    nearby = safe_to_show(sighting.surroundings.decode(errors="replace"))
    captured = _groups(signature.figures, line) or _groups(signature.figures, nearby)
    engine = next((each for each in CLIENTS if each in names), CLIENTS[-1])
    values = figures(captured | _groups(wording.also, line), recipe, engine)
    better = (
        each
        for each in signature.better_fixes
        if each.when in (None, *names)
        and (sighting.while_serving or not each.while_serving)
        and values.keys() >= set(each.names)
    )
    advice = next(better, signature)
    return Diagnosis(
        signature.kind,
        shortened(line, wording.text),
        _filled(advice.cause or signature.cause, values),
        _filled(advice.fix, values),
        sighting.line_number,
    )


def _groups(regex: re.Pattern[str] | None, text: str) -> dict[str, str]:
    found = regex and regex.search(text)
    return {name: value for name, value in found.groupdict().items() if value} if found else {}


def _filled(text: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda name: values.get(name[1], name[1].upper()), text).strip()


def safe_to_show(text: str) -> str:
    return mask_likely_secrets(_CONTROL.sub("", text).strip())


def shortened(line: str, phrase: str) -> str:
    """`line`, or the part of it around `phrase`."""
    found = re.search(re.escape(phrase), line, re.IGNORECASE)
    start = max(0, min((found.start() if found else 0) - MAX_SHOWN // 3, len(line) - MAX_SHOWN))
    end = start + MAX_SHOWN
    return ("..." if start else "") + line[start:end] + ("..." if end < len(line) else "")
