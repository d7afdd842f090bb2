"""Builds that only answer a question: of a part of a recipe, or on a base that is not locked."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from builder.build.building import build_anew
from builder.build.ingredients import obtain_base
from builder.build.options import BuildOptions
from builder.common.errors import InputError
from builder.common.reporting import Reporter
from builder.dockerfile.lock import Lock, declaration
from builder.dockerfile.pins import Pins
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import remove_tag
from builder.files import Mapping
from builder.files import Sequence as YamlList
from builder.recipe.schema import Image, Recipe
from builder.workspace import Workspace


def with_steps(recipe: Recipe, numbers: Sequence[int]) -> Recipe:
    """The recipe with no `verify`, and only these steps. Each knows where it was written."""
    recipe = replace(recipe, image=replace(recipe.image, verify=()))
    section = recipe.tree.entries["image"]
    if not (isinstance(section, Mapping) and recipe.image.steps):
        return recipe
    nodes = section.entries["steps"]
    assert isinstance(nodes, YamlList)
    kept = replace(nodes, items=tuple(nodes.items[n] for n in numbers))
    section = replace(section, entries=section.entries | {"steps": kept})
    return replace(
        recipe,
        image=replace(recipe.image, steps=tuple(recipe.image.steps[n] for n in numbers)),
        tree=replace(recipe.tree, entries=recipe.tree.entries | {"image": section}),
    )


def pinned(workspace: Workspace, recipe: Recipe, pins: Pins | None) -> Workspace:
    """A workspace that holds this recipe to `pins`, whatever the lock says."""
    trial = workspace.without_lock()
    if pins:
        trial.lock = Lock().with_image(recipe.name, recipe.name, declaration(recipe), pins)
    return trial


@contextmanager
def trial_build(
    workspace: Workspace, engine: Engine, recipe: Recipe, pins: Pins | None, reporter: Reporter
) -> Iterator[BuildPlan]:
    """Build under a name that lasts only for the block. The layers stay, for the real build."""
    name = f"{workspace.identity(recipe).name}-trial-{os.urandom(3).hex()}"
    recipe = replace(recipe, image=replace(recipe.image, name=name))
    workspace = pinned(workspace, recipe, pins)
    plan = workspace.build_plan(recipe)
    build_anew(workspace, plan, engine, BuildOptions(), reporter)
    try:
        yield plan
    finally:
        remove_tag(engine, plan.image, force=True)


def starts_on_base(image: Image) -> bool:
    """Whether the first step finds the base's own Python, with the base's own packages."""
    variables = {*image.env, *image.prepend}
    return not image.dockerfile and variables.isdisjoint(("PATH", "PYTHONHOME", "PYTHONPATH"))


@contextmanager
def starting_point(
    workspace: Workspace, engine: Engine, recipe: Recipe, pins: Pins | None, reporter: Reporter
) -> Iterator[str]:
    """The image that the first step starts from."""
    if not starts_on_base(recipe.image):
        bare = with_steps(replace(recipe, image=replace(recipe.image, keep=())), ())
        with trial_build(workspace, engine, bare, pins, reporter) as plan:
            yield plan.image
        return
    plan = pinned(workspace, recipe, pins).build_plan(recipe)
    if (base := obtain_base(workspace, engine, plan, reporter)) is None:
        raise InputError(f"'{recipe.name}' has no base", where=recipe.path, fix="give --base")
    yield base.image.id
