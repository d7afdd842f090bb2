"""A recipe's entry in the lock, before an update and after it."""

from collections.abc import Sequence

from builder.build.drift import installs_packages, observe
from builder.build.trial_builds import pinned, trial_build
from builder.common.reporting import Reporter
from builder.dockerfile.lock import Lock, LockedImage, declaration
from builder.dockerfile.pins import Pins
from builder.engine.archives import portable_id
from builder.engine.connection import Engine
from builder.recipe.schema import Recipe
from builder.update.bases import NewBase
from builder.workspace import Workspace


def lock_entry(lock: Lock, recipe: Recipe) -> LockedImage | None:
    """The recipe's entry, even if the recipe has changed since. A parent is never locked."""
    if recipe.abstract:
        return None
    return lock.image_for(declaration(recipe)) or lock.image_of(recipe.name)


def current_pins(lock: Lock, engine: Engine, recipe: Recipe, new: NewBase) -> Pins | None:
    """The lock's pins for the recipe, if they are for the new base already."""
    if (entry := lock.image_for(declaration(recipe))) is None:
        return None
    pins = entry.resolved
    if pins.base_digest or new.digest:
        return pins if pins.base_digest == new.digest else None
    return pins if pins.base_id == portable_id(engine, new.base.image) else None


def is_stale(lock: Lock, engine: Engine, recipe: Recipe, new: NewBase) -> bool:
    own = lock.image_for(declaration(recipe))
    is_listed_elsewhere = lock.image_of(recipe.name) not in (own, None)
    return is_listed_elsewhere or current_pins(lock, engine, recipe, new) is None


def moved_lock(
    workspace: Workspace,
    engine: Engine,
    recipes: Sequence[Recipe],
    new: NewBase,
    reporter: Reporter,
) -> Lock:
    """The lock with the new base, and with the packages that the steps install on it."""
    lock = workspace.lock
    for recipe in recipes:
        pins = current_pins(lock, engine, recipe, new)
        pins = pins or _resolve(workspace, engine, recipe, new, reporter)
        name = workspace.identity(recipe).name
        lock = lock.with_image(name, recipe.name, declaration(recipe), pins)
    return lock


def _resolve(
    workspace: Workspace, engine: Engine, recipe: Recipe, new: NewBase, reporter: Reporter
) -> Pins:
    entry = lock_entry(workspace.lock, recipe)
    pins = Pins(new.digest, other_bases=entry.resolved.other_bases if entry else {})
    if not (installs_packages(recipe) or recipe.image.dockerfile):
        return observe(engine, pinned(workspace, recipe, pins).build_plan(recipe), reporter)
    reporter.note(f"Building '{recipe.name}' on the new base, to lock what its steps install")
    with trial_build(workspace, engine, recipe, pins, reporter) as plan:
        return observe(engine, plan, reporter)
