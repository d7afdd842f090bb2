"""`imgkit update`: judge the patches on a new base, and then move the recipe and its lock."""

import tempfile
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.build.images import using
from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import FILE_NAME, Lock, declaration, has_comments, read_lock
from builder.dockerfile.own_dockerfile import base_of
from builder.engine.connection import connect
from builder.files.output import refusal
from builder.files.reading import display_path
from builder.recipe.models import is_model
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference
from builder.update.bases import NewBase, fetch_new_base
from builder.update.family import Family
from builder.update.newest import is_rolling, newest_base
from builder.update.overtaken import Remark
from builder.update.relocking import is_stale, lock_entry, moved_lock
from builder.update.review import Review
from builder.update.verdicts import PatchVerdict
from builder.workspace import Workspace
from builder.workspace.state import exclusively


class RecipeUpdate(Struct, frozen=True):
    base: str
    previous_base: str
    digest: str | None
    recipes: tuple[str, ...]  # all that move
    patches: tuple[PatchVerdict, ...]
    remarks: tuple[Remark, ...]
    files: tuple[str, ...] = ()  # those that were written, or would be after a dry run
    diff: tuple[str, ...] = ()  # of the recipes and Dockerfiles among them

    @property
    def is_blocked(self) -> bool:
        conflicts = (each.status == "conflict" for each in self.patches)
        return any(conflicts) or any(each.stops_build for each in self.remarks)


def update_recipe(
    workspace: Workspace,
    reference: str,
    base: str | None = None,
    *,
    dry_run: bool = False,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> RecipeUpdate:
    """Move a recipe to `base`, or to the newest. No file changes unless all of them can."""
    if is_model(reference, workspace.project):
        raise InputError(
            f"'{reference}' is a model, and has no base of its own",
            fix="write a recipe for it with `imgkit new NAME --from MODEL`",
        )
    lock_file = workspace.project.root / FILE_NAME
    recipe = workspace.without_lock().recipe(reference, parents=True)
    base = _chosen_base(workspace, recipe, base, reporter)
    engine = using(connect(workspace.environ), reporter)
    with (
        exclusively(workspace, str(lock_file), reporter),
        tempfile.TemporaryDirectory(prefix="imgkit-update-") as scratch,
    ):
        lock = workspace.lock = read_lock(workspace.project.root)
        family = Family(workspace, recipe, Path(scratch))
        line_end = "\r\n" if "\r\n" in family.drafts[lock_file] else "\n"
        family.set_base(base)
        recipes = family.now()
        new = fetch_new_base(workspace, engine, recipes[family.name], reporter)
        moving = _moving(lock, family, recipes, new)
        review = Review(workspace, engine, family.before, moving, new, reporter)
        result = RecipeUpdate(
            base, base_of(recipe), new.digest, tuple(moving), review.verdicts(), review.remarks()
        )
        if result.is_blocked:
            return result

        family.drop_patches(review.merged_patches())
        family.set_server_versions(review.server_versions())
        recipes = family.now()
        locked = [name for name in moving if lock_entry(lock, family.before[name])]
        stale = [recipes[name] for name in locked if is_stale(lock, engine, recipes[name], new)]
        if stale and has_comments(workspace.project.root) and not force:
            raise refusal(lock_file, "this has comments, which would be lost")
        files = map(display_path, [*family.drafts.changed, *([lock_file] if stale else [])])
        result = replace(result, files=tuple(files), diff=tuple(family.drafts.diff()))
        if dry_run:
            return result

        if stale:
            text = moved_lock(workspace, engine, stale, new, reporter).text()
            family.drafts[lock_file] = text.replace("\n", line_end)
        family.drafts.write()
        if any(name not in locked and not moving[name].abstract for name in moving):
            new.take_tag(engine, reporter)
        return result


def _chosen_base(workspace: Workspace, recipe: Recipe, base: str | None, reporter: Reporter) -> str:
    if base is not None:
        return str(parse_reference(base, "--base"))
    newest = newest_base(workspace, recipe)
    if newest.doubt and not is_rolling(parse_reference(newest.base)):
        reporter.warn(f"there may be a newer base: {newest.doubt}; name it with --base")
    return newest.base


def _moving(
    lock: Lock, family: Family, recipes: dict[str, Recipe], new: NewBase
) -> dict[str, Recipe]:
    """The recipes whose image changes: by inheritance, or by sharing a lock entry or a tag."""
    named = recipes[family.name]
    on_base = {name: each for name, each in recipes.items() if base_of(each) == base_of(named)}
    heirs = {
        name
        for name, each in on_base.items()
        if named.path in each.lineage or base_of(family.before[name]) != base_of(each)
    }
    is_locked = {name: bool(lock_entry(lock, family.before[name])) for name in on_base}
    entries = {declaration(on_base[name]) for name in heirs if is_locked[name]}
    moves_tag = new.stale_tag and any(not (is_locked[n] or on_base[n].abstract) for n in heirs)
    return {
        name: each
        for name, each in on_base.items()
        if name in heirs
        or (not each.abstract and (declaration(each) in entries if is_locked[name] else moves_tag))
    }
