"""Reading back what an image says of itself: its labels, its recipe and its patch receipts."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from builder.build.origin import local_mismatch
from builder.common.errors import InputError, WorkError, suggest
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.plan import IMAGE_RECIPE_LABEL
from builder.engine.connection import Engine, connect
from builder.engine.images import LocalImage, find_image
from builder.engine.receipts import Receipt, read_receipts
from builder.engine.temporary import temporary_container
from builder.recipe.models import is_model
from builder.recipe.schema import Recipe
from builder.signing.pulling import pull
from builder.site.references import mirrored_reference, parse_reference
from builder.workspace import Workspace


class NamedImage(Struct, frozen=True):
    """The image that a user's word stands for, and its recipe if the word names one."""

    name: str
    local: LocalImage
    recipe: Recipe | None


class Provenance(Struct, frozen=True):
    image: str
    id: str
    digests: tuple[str, ...]
    user: str | None  # None where the engine does not show the image's settings
    labels: dict[str, str]
    recipe: dict[str, Any] | None  # the part that made the image; None if imgkit did not build it
    patches: list[Receipt]


def recipe_named(
    workspace: Workspace, reference: str, overrides: tuple[str, ...], reporter: Reporter
) -> Recipe | None:
    """The recipe that RECIPE|IMAGE stands for. None if it is an image."""
    project = workspace.project
    is_recipe = reference in project.recipe_names() or reference.endswith((".yaml", ".yml"))
    if is_recipe or is_model(reference, project):
        return workspace.recipe(reference, overrides, reporter=reporter)
    if overrides:
        raise InputError(f"--set and --base need a recipe, and none is named '{reference}'")
    return None


def named_image(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...] = (),
    *,
    may_pull: bool = False,
    reporter: Reporter = SILENT,
) -> tuple[Engine, NamedImage]:
    """Find the image of a recipe, or else the image named `reference`, and its engine."""
    if recipe := recipe_named(workspace, reference, overrides, reporter):
        identity = workspace.identity(recipe)
        name, platform = workspace.launched_image(recipe), identity.platform
        fix = f"`imgkit build {reference}` builds or pulls it"
        may_pull = may_pull and bool(workspace.site.registry)
        wanted = None if identity.as_is else identity.fingerprint
    else:
        name, platform, wanted = str(parse_reference(reference)), None, None
        close = suggest(reference, workspace.project.recipe_names())
        fix = close if close.startswith("did") else "add --pull to get it from its registry"
    engine = connect(workspace.environ)
    image = find_image(engine, name)
    if image is None and recipe is None:  # a base is pulled from its mirror, and has that name
        name = str(mirrored_reference(parse_reference(name), workspace.site.mirrors))
        image = find_image(engine, name)
    if image is None and may_pull:
        image = pull(workspace.site, engine, parse_reference(name), platform, reporter)
    if image is None:
        raise WorkError(f"the engine has no image {name}", fix=fix)
    if wanted and (reason := local_mismatch(engine, image, wanted)):
        fix = f"to look at it all the same: imgkit inspect {name}"
        raise WorkError(f"{name} is not the image of '{reference}': {reason}", fix=fix)
    if recipe and workspace.pushed_image(recipe):  # whose digest is among the image's own
        name = name.partition("@")[0]
    return engine, NamedImage(name, image, recipe)


def read_provenance(engine: Engine, named: NamedImage) -> Provenance:
    """Nothing in the image is run."""
    name, image = named.name, named.local
    labels = dict(sorted(image.labels.items()))
    recipe = _recipe(labels.pop(IMAGE_RECIPE_LABEL, None), name)
    with temporary_container(engine, image.id) as container:
        receipts = read_receipts(engine, container, name)
    user = image.user or ("root" if image.architecture else None)
    return Provenance(name, image.id, image.repo_digests, user, labels, recipe, receipts)


def _recipe(label: str | None, image: str) -> dict[str, Any] | None:
    if label is None:
        return None
    try:
        # A decimal stays text, as 3.10 is not 3.1.
        return msgspec.convert(json.loads(label, parse_float=str), dict[str, Any])
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise WorkError(
            f"cannot read the label {IMAGE_RECIPE_LABEL}: {error}", where=image
        ) from error
