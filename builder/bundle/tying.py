"""Tying a loaded recipe to the bundle's image, so that `run` builds nothing."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from builder.build.bases import find_base, is_built_on
from builder.bundle.index import BundledRecipe
from builder.common.errors import InputError
from builder.dockerfile.fingerprint import LOADED
from builder.dockerfile.loaded import note_loaded
from builder.dockerfile.plan import Identity
from builder.engine.connection import Engine
from builder.engine.images import add_tag, find_image
from builder.files import write_atomically
from builder.recipe.project import Project
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference
from builder.workspace import Workspace
from builder.workspace.state import note_made


class ArrivingRecipe(NamedTuple):
    """A recipe as the bundle's own project has it."""

    bundled: BundledRecipe
    recipe: Recipe
    identity: Identity


def arriving_recipe(staged: Workspace, bundled: BundledRecipe) -> ArrivingRecipe:
    recipe = staged.recipe(bundled.name)
    return ArrivingRecipe(bundled, recipe, staged.identity(recipe))


def tie_ahead(
    workspace: Workspace, staged: Project, recipes: Iterable[ArrivingRecipe], engine: Engine
) -> None:
    """Write the notes of the `staged` recipes first, so that a kill leaves none without its own."""
    for each in recipes:
        _tie(workspace, staged, each.bundled, each.recipe, each.identity, engine)
    for note in (staged.root / LOADED).glob("*"):
        write_atomically(workspace.project.root / LOADED / note.name, note.read_bytes())


def use_image(
    workspace: Workspace,
    bundled: BundledRecipe,
    wanted: Identity,
    engine: Engine | None,
) -> tuple[str, str | None]:
    """Tie the recipe here to the bundle's image. Returns its name here, and any obstacle."""
    try:
        recipe = workspace.recipe(bundled.name)
        identity = workspace.identity(recipe)
    except InputError as error:
        return bundled.image, str(error)
    if not identity.builds_same(wanted):
        return bundled.image, "this project's files differ from those in the bundle"
    loaded = engine and find_image(engine, bundled.image)
    if not (engine and loaded):
        return identity.tag(workspace.site), None
    if not (image := _tie(workspace, workspace.project, bundled, recipe, identity, engine)):
        return bundled.image, f"the image is for {loaded.architecture}, and not {identity.platform}"
    base = find_base(engine, workspace.build_plan(recipe))
    if base and not identity.as_is and not is_built_on(loaded, base.image):
        fix = "`docker rmi` that tag to keep the image"
        return image, f"this engine's {base.name} is not the base that it has ({fix})"
    return image, None


def _tie(
    workspace: Workspace,
    holder: Project,
    bundled: BundledRecipe,
    recipe: Recipe,
    identity: Identity,
    engine: Engine,
) -> str | None:
    """Note that `holder`'s recipe has the bundle's image, if it suits. Returns the image's name."""
    loaded = find_image(engine, bundled.image)
    if not (
        loaded and (recipe.image.platform or identity.platform == f"linux/{loaded.architecture}")
    ):
        return None
    note_made(workspace, loaded.id)
    note_loaded(recipe, holder, identity.name, identity.keys, bundled.fingerprint)
    image = replace(identity, fingerprint=bundled.fingerprint, is_loaded=True).tag(workspace.site)
    add_tag(engine, bundled.image, parse_reference(image))
    return image
