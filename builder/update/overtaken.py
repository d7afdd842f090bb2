"""What else a new base changes for a recipe: its pins, its kept packages and its server's flags."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from builder.build.recipe_trial import requirements_of
from builder.check.rules.flags import flag_findings, value_findings
from builder.common.errors import InputError
from builder.common.text import listed
from builder.dockerfile.pins import package_name
from builder.inside.patcher.failure import PatchError
from builder.inside.patcher.versions import in_range
from builder.recipe.schema import Recipe

_REQUIREMENT = re.compile(
    r"([A-Za-z0-9][\w.-]*) *(?:\[.*?\])? *([<>=~!][^;\\]*?) *(?:[;\\].*| --.*)?"
)

Packages = Mapping[str, str]


class Remark(Struct, frozen=True):
    kind: Literal["pip", "keep", "flag", "supports"]
    name: str
    message: str
    stops_build: bool = False


def overtaken_pins(recipe: Recipe, packages: Packages) -> Iterator[Remark]:
    """Each requirement that would take the base's package back, or that the base now just meets."""
    kept = set(map(package_name, recipe.image.keep))
    lines = (line for step in recipe.image.steps if step.pip for line in requirements_of(step.pip))
    for found in filter(None, map(_REQUIREMENT.fullmatch, lines)):
        name, wanted = package_name(found[1]), re.sub(r"\s|\+[\w.]+", "", found[2])
        if (version := packages.get(name)) is None:
            continue
        pin = f"the base has {name} {version}, so {found[1]}{found[2]}"
        with suppress(PatchError):  # a form that only pip reads, such as ===
            floor = ">=" + re.split(r"[<>=~!]+|,", wanted)[1].removesuffix(".*")
            if in_range(version, wanted):
                if wanted.startswith("==") and "+" not in found[2]:
                    yield Remark("pip", name, f"{pin} is no longer needed")
            elif name in kept and ";" not in found[0]:
                yield Remark("pip", name, f"{pin} cannot be met while image.keep has it", True)
            elif in_range(version, floor):
                yield Remark("pip", name, f"{pin} would downgrade it")


def overtaken_keeps(recipe: Recipe, old: Packages | None, new: Packages) -> Iterator[Remark]:
    """`old` is None if the old base is not at hand."""
    for name in recipe.image.keep:
        was, now = (old or {}).get(package_name(name)), new.get(package_name(name))
        if now is None:
            yield Remark("keep", name, f"image.keep names {name}, which the base lacks", True)
        elif was != now:
            before = f", and was {was}" if was else ""
            yield Remark("keep", name, f"{name}, in image.keep, is now {now}{before}")


def lost_flags(recipe: Recipe, version: str | None) -> Iterator[Remark]:
    """The recipe's flags that the server lacks at `version`, or else at that of the base's tag."""
    supports = replace(recipe.image.supports, version=version)
    recipe = replace(recipe, image=replace(recipe.image, supports=supports))
    with suppress(InputError):  # an abstract recipe may be too incomplete to have a command
        for each in (*flag_findings(recipe), *value_findings(recipe)):
            if each.level != "ok":
                flag = re.findall(r"--[\w-]+", each.message)[0]
                yield Remark("flag", flag, "; ".join(filter(None, [each.message, each.fix])))


def stale_claims(recipe: Recipe, *, has_new_version: bool) -> Iterator[Remark]:
    claims = asdict(recipe.image.supports) | ({"version": None} if has_new_version else {})
    if stated := [f"'{key}'" for key, value in claims.items() if value]:
        message = f"image.supports has {listed(stated, 'and')} from the old base; check that"
        yield Remark("supports", "image.supports", message)
