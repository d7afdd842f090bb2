"""Whether the image under a recipe's tag is the recipe's. Anyone can put any image under a tag."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.plan import FINGERPRINT_LABEL, BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, find_image, history
from builder.engine.manifests import read_content, read_origin
from builder.signing.pulling import pull
from builder.site.references import Reference
from builder.site.settings import Site

_LABEL = re.compile(r"(?:/bin/sh -c #\(nop\) +)?LABEL ")


def mismatch(labels: Mapping[str, str], steps: Sequence[str], wanted: str | None) -> str | None:
    """Why this is not imgkit's build of the fingerprint `wanted`, or with None, of any.

    `steps` is its history, newest first. An image that is made from ours inherits our labels.
    """
    found = labels.get(FINGERPRINT_LABEL)
    if found is None:
        return "imgkit did not build it"
    if wanted not in (None, found):
        return f"it was built from other inputs, with the fingerprint {found:.16}"
    for step in steps:
        if not _LABEL.match(step):
            return "it was changed after imgkit built it"
        if FINGERPRINT_LABEL in step:
            break
    return None


def local_mismatch(engine: Engine, image: LocalImage, wanted: str | None) -> str | None:
    return mismatch(image.labels, history(engine, image.id), wanted)


def registry_mismatch(
    site: Site,
    engine: Engine,
    image: Reference,
    platform: str,
    wanted: str | None,
    reporter: Reporter,
) -> str | None:
    """`mismatch` for a registry's digest, which is pulled if only the engine can reach it."""
    exact = image.exact()
    local = find_image(engine, str(exact))
    if local is None:
        with suppress(WorkError):
            return mismatch(*read_origin(exact, platform, engine.environ), wanted)
    return local_mismatch(engine, local or pull(site, engine, exact, platform, reporter), wanted)


def registry_content(
    site: Site, engine: Engine, image: Reference, platform: str, reporter: Reporter
) -> str:
    """The `content` of a registry's digest, which is pulled if only the engine can reach it."""
    with suppress(WorkError):
        return read_content(image.exact(), platform, engine.environ)
    return pull(site, engine, image.exact(), platform, reporter).content


def own_local_image(engine: Engine, plan: BuildPlan, reporter: Reporter) -> LocalImage | None:
    """The recipe's image, if the engine has it. Refuses a foreign one that has no other name."""
    image = find_image(engine, plan.image)
    reason = image and local_mismatch(engine, image, plan.identity.fingerprint)
    if not (image and reason):
        return image
    problem = f"the engine's {plan.image} is not the image of '{plan.recipe.name}': {reason}"
    if len(image.tags) < 2:
        fix = "keep it under another name with `docker tag`, or remove it with `docker rmi`"
        raise WorkError(problem, fix=fix)
    reporter.warn(f"{problem}; it keeps its other names")
    return None


def not_the_recipes(image: Reference, recipe_name: str, reason: str) -> str:
    return f"the registry's {image} is not the image of '{recipe_name}': {reason}"
