"""`imgkit lock`: build with no pins, see what arrived, and write it down."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from builder.build.bases import find_base
from builder.build.drift import base_digest, observe
from builder.build.images import build_image
from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import FILE_NAME, Lock, declaration, has_comments, read_lock
from builder.dockerfile.pins import Pins
from builder.engine.choosing import BuilderName
from builder.engine.connection import Engine, connect
from builder.engine.images import find_image
from builder.files import write_atomically
from builder.files.output import refusal
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.weights.fetch import resolve_commit
from builder.weights.manifest import state
from builder.workspace import Workspace
from builder.workspace.state import exclusively


class Locked(Struct, frozen=True):
    recipe: str
    image: str
    packages: int
    model_commit: str | None


def own_recipes(workspace: Workspace, *, may_be_none: bool = False) -> list[str]:
    """The project's recipes, and the built-in ones that it has locked before."""
    project = workspace.project
    for fault in project.unreadable_folders().values():
        raise fault
    known = workspace.lock.recipe_names
    names = [
        name
        for name in project.recipe_names()
        if (name in known or not project.is_built_in(project.recipe_file(name)))
        and not workspace.is_abstract(name)
    ]
    if not (names or may_be_none):
        raise InputError("this project has no recipes of its own", fix="name the recipes to lock")
    return names


def lock_recipes(
    workspace: Workspace,
    recipes: Sequence[Recipe],
    *,
    update: bool = False,
    force: bool = False,
    builder: BuilderName = "auto",
    reporter: Reporter = SILENT,
) -> Iterator[Locked]:
    """Lock each recipe, saving the file after each. Entries that fit are kept, unless `update`."""
    root = workspace.project.root
    engine = cache(lambda: connect(workspace.environ))
    fresh: set[object] = set()
    with exclusively(workspace, str(root / FILE_NAME), reporter):
        lock = read_lock(root)
        if has_comments(root) and not force:
            raise refusal(root / FILE_NAME, "this has comments, which would be lost")
        for recipe in recipes:
            declared = declaration(recipe)
            entry = lock.image_for(declared)
            if entry and (declared in fresh or not update):
                pins = entry.resolved
            else:
                pins = _resolve_image(workspace, recipe, engine(), update, builder, reporter)
            lock = lock.with_image(workspace.identity(recipe).name, recipe.name, declared, pins)
            lock = _with_its_copy(workspace, recipe, lock, engine)
            lock = lock.with_parents(recipe.parent_commits)
            fresh.add(declared)
            commits = []
            is_ours = not recipe.container.as_is  # or else its server fetches its own model
            for text in recipe.model.sources if recipe.model and is_ours else ():
                source = str(parse_source(text))
                commit = _commit(workspace, lock, source, update and source not in fresh)
                lock = lock.with_model(source, commit) if commit else lock
                fresh.add(source)
                commits.append(commit)
            write_atomically(root / FILE_NAME, lock.text().encode())
            workspace.lock = lock
            count = len(pins.apt) + len(pins.pip) + len(pins.pip_from_source)
            yield Locked(recipe.name, workspace.image(recipe), count, next(iter(commits), None))


def _with_its_copy(
    workspace: Workspace, recipe: Recipe, lock: Lock, engine: Callable[[], Engine]
) -> Lock:
    """Locking gives a copied image a new name. It keeps its record if it is the locked base."""
    before, after = workspace.pushed_image(recipe), copy(workspace)
    after.lock = lock
    if not (before and recipe.image.as_is) or after.pushed_image(recipe):
        return lock
    plan = after.build_plan(recipe)
    base, copied = find_base(engine(), plan), find_image(engine(), str(before.exact()))
    if not (base and copied and base.image.content == copied.content):
        return lock
    old = replace(before, digest="")
    renamed = {str(old): str(replace(old, tag=plan.identity.fingerprint))}
    pushed = ((renamed.get(name, name), digest) for name, digest in lock.pushed.items())
    return replace(lock, pushed=dict(sorted(pushed)))


def _resolve_image(
    workspace: Workspace,
    recipe: Recipe,
    engine: Engine,
    update: bool,
    builder: BuilderName,
    reporter: Reporter,
) -> Pins:
    unlocked = workspace.without_lock()
    plan = unlocked.build_plan(recipe)
    base = find_base(engine, plan)
    # A base that never came from a registry has no newer version to pull.
    pull_base = base is None or (update and bool(base_digest(engine, base, SILENT)))
    build_image(
        unlocked,
        recipe,
        engine=engine,
        force=update,
        pull_base=pull_base,
        builder=builder,
        reporter=reporter,
    )
    return observe(engine, plan, reporter)


def _commit(workspace: Workspace, lock: Lock, text: str, update: bool) -> str | None:
    """A model's commit: from the lock, else the disk, else the store. A local folder has none."""
    source, site = parse_source(text), workspace.site
    if source.scheme == "local":
        return None
    if not update and text in lock.models:
        return lock.models[text]
    found = state(source, site.models_dir)
    if not update and found.complete and found.manifest:
        return found.manifest.commit
    return resolve_commit(
        source, environ=workspace.environ, mirrors=site.mirrors, ca_bundle=site.ca_bundle
    )
