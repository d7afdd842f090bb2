"""Asking a base's registry, or its mirror, for what has come since."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import WorkError
from builder.dockerfile.own_dockerfile import base_of
from builder.engine.tags import ImageRepository
from builder.recipe.schema import Recipe
from builder.site.references import Reference, mirrored_reference, parse_reference
from builder.targets import TARGETS
from builder.targets.images import other_bases
from builder.update.ordering import order_tags
from builder.weights.network import trusted_certificates
from builder.workspace import Workspace


class NewestBase(Struct, frozen=True):
    """`base` is written as the recipe's own is: with no mirror, and a digest if it has one."""

    base: str  # the recipe's own, if no tag is sure to be newer
    doubt: str = ""  # why there may be a newer release all the same


def newest_base(workspace: Workspace, recipe: Recipe) -> NewestBase:
    """Raises WorkError if the registry does not answer."""
    base = parse_reference(base_of(recipe), recipe.where("image.base"))
    if str(base) == "scratch":
        return NewestBase(str(base))
    with repository_of(workspace, base) as (repository, tag):
        return newest_in(repository, base, tag)


def is_rolling(base: Reference) -> bool:
    """A tag such as `latest` is meant to move, so its digest says all that there is to say."""
    return not re.search(r"\d", base.tag or base.digest)


@contextmanager
def repository_of(workspace: Workspace, base: Reference) -> Iterator[tuple[ImageRepository, str]]:
    """The repository that this site pulls `base` from, and the tag that it has there."""
    known = (other_bases(target).fallbacks.get(str(base), ()) for target in TARGETS)
    names = [base, *(parse_reference(name) for fallbacks in known for name in fallbacks)]
    mirrored = (mirrored_reference(name, workspace.site.mirrors) for name in names)
    source = next((each for each in mirrored if each not in names), base)
    with trusted_certificates(workspace.site.ca_bundle, workspace.environ) as ca_file:
        yield ImageRepository(source, workspace.environ, ca_file), source.tag or "latest"


def newest_in(repository: ImageRepository, base: Reference, tag: str) -> NewestBase:
    if base.digest and not base.tag:
        return NewestBase(str(base), "it has a digest and no tag; write NAME:TAG@DIGEST")
    if tag != (base.tag or "latest"):
        return NewestBase(str(base), f"its mirror has it as '{tag}', among tags of its own")
    toolkits = tuple(f"/{name}" for target in TARGETS for name in other_bases(target).toolkits)
    is_toolkit = f"/{base.path}".endswith(toolkits)
    # A tag that has no order needs no list, which can be a hundred pages.
    tags = [] if order_tags(tag, ()).doubt else repository.tags()
    order = order_tags(tag, tags, is_toolkit=is_toolkit)
    digest = repository.digest(order.newest or tag)
    if digest is None:
        fix = "check the name, or choose a tag that it has with `imgkit update --base`"
        raise WorkError(f"the registry has no tag '{order.newest or tag}'", where=base, fix=fix)
    newest = str(replace(base, tag=order.newest or base.tag, digest=base.digest and digest))
    if not (order.newest or order.doubt or tag in tags):
        return NewestBase(newest, "the registry's list of tags is not whole: it lacks this one")
    return NewestBase(newest, order.doubt)
