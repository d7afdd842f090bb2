"""Finding a build's base on the engine or in a registry, and telling whether it has changed."""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import HostError, WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.lock import FILE_NAME
from builder.dockerfile.own_dockerfile import base_of
from builder.dockerfile.plan import BASE_CONTENT_LABEL, BASE_ID_LABEL, BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, add_tag, find_image
from builder.engine.registry import registry_digest
from builder.signing.cosign import NoCosignError
from builder.signing.images import UnsignedError
from builder.signing.pulling import pull
from builder.site.references import Reference, parse_reference
from builder.site.settings import Site


class Base(Struct, frozen=True):
    name: Reference
    image: LocalImage


def find_base(engine: Engine, plan: BuildPlan) -> Base | None:
    """The base, if the engine has it under a mirror's name or under the recipe's own."""
    for name in plan.base_names:
        if image := find_image(engine, str(name)):
            return Base(name, image)
    return None


def pull_platform(engine: Engine, plan: BuildPlan) -> str:
    """A published image is for the engine's host, which may be another kind of machine."""
    is_left_open = plan.identity.as_is and not plan.recipe.image.platform
    if is_left_open and (architecture := engine.describe().architecture):
        return f"linux/{architecture}"
    return plan.identity.platform


def pull_base(site: Site, engine: Engine, plan: BuildPlan, reporter: Reporter) -> Base:
    *first, last = plan.base_sources
    platform = pull_platform(engine, plan)
    for name, following in zip(first, plan.base_sources[1:], strict=True):
        try:
            return Base(name, pull(site, engine, name, platform, reporter))
        except (UnsignedError, NoCosignError):
            raise
        except (WorkError, HostError) as error:
            reporter.warn(f"{error.message}; trying the same image at {following.host}")
    return Base(last, pull(site, engine, last, platform, reporter))


def base_as_is(
    site: Site, engine: Engine, plan: BuildPlan, reporter: Reporter, *, always_pull: bool
) -> tuple[LocalImage, bool]:
    """The base under the name that a launch uses, and whether it had to be pulled."""
    if not always_pull and (image := find_image(engine, plan.image)):
        return image, False
    name = parse_reference(plan.image)
    # A tag can be added to the copy that is here under another name, and a digest cannot.
    here = None if always_pull or name.digest else find_base(engine, plan)
    base = here or pull_base(site, engine, plan, reporter)
    if not name.digest:
        add_tag(engine, str(base.name), name)
    return base.image, here is None


def warn_of_moved_tag(engine: Engine, plan: BuildPlan, reporter: Reporter) -> None:
    """A pull of a locked base gets the lock's digest, and so never shows a newer image."""
    pins, written = plan.identity.pins, parse_reference(base_of(plan.recipe))
    if written.digest or not (pins and pins.base_digest):
        return
    try:
        now = registry_digest(engine, replace(plan.base_sources[0], digest=""))
    except (WorkError, HostError) as error:
        reporter.warn(f"{error.message}; so it is not known whether {written} has moved")
        return
    if now and now != pins.base_digest:
        reporter.warn(
            f"{written} has moved, and {FILE_NAME} keeps its earlier image; "
            f"to follow it: imgkit update {shlex.quote(plan.recipe.name)} --base {written}"
        )


def is_built_on(image: LocalImage, base: LocalImage) -> bool:
    if base.id == image.labels.get(BASE_ID_LABEL):
        return True
    if BASE_CONTENT_LABEL in image.labels:
        return base.content == image.labels[BASE_CONTENT_LABEL]
    return image.layers[: len(base.layers)] == base.layers  # a bundled image may have only the id
