"""The part of a project that its images are made from, so that another site names the same tags."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from builder.bundle.index import RECIPES, BundledRecipe, link_stays_inside, recipe_file
from builder.bundle.resolved import own_files, resolved_text, sources_by_key
from builder.bundle.writing import require_portable
from builder.common.errors import InputError, WorkError
from builder.dockerfile.context import Context, Entry, digest, gather
from builder.dockerfile.lock import FILE_NAME, Lock, declaration
from builder.dockerfile.packing import write_folder
from builder.dockerfile.templates import own_templates
from builder.patch import load_patch
from builder.recipe.parts import patch_folders
from builder.recipe.schema import Recipe
from builder.workspace import Workspace


def portable_project(
    workspace: Workspace, recipes: Sequence[Recipe]
) -> tuple[list[BundledRecipe], Context]:
    """Each recipe's entry in the index, and the files. The site file is never among them."""
    files: dict[str, Entry] = {}
    bundled = []
    lock = Lock()
    for recipe in recipes:
        identity = workspace.identity(recipe)
        text = resolved_text(recipe, workspace.project.root)
        files[recipe_file(recipe.name)] = Entry(text.encode())
        found = list(_parts(workspace, recipe))
        parts = tuple(dict.fromkeys(part for part, _ in found))
        image = identity.bundled_tag(workspace.site)
        bundled.append(BundledRecipe(recipe.name, image, identity.fingerprint, parts))
        for part, entries in found:
            _refuse_namesake(part, entries, files, recipe)
            files |= entries
        lock = _with_entries(lock, workspace, recipe)
    if lock != Lock():
        files[FILE_NAME] = Entry(lock.text().encode())
    for name in files:
        require_portable(name)
    _verify_tags(workspace, recipes, files)
    return bundled, files


def _parts(workspace: Workspace, recipe: Recipe) -> Iterator[tuple[str, Context]]:
    project = workspace.project
    for number, keys, path, moved in own_files(recipe):
        where = recipe.where(f"image.steps[{number}]")
        entries = gather(path, f"{RECIPES}/{moved}", where, keeps_private=keys[0] == "copy")
        _check_links(entries, where)
        yield f"{RECIPES}/files/{recipe.name}", entries
    if (dockerfile := recipe.image.dockerfile) and (first := workspace.build_plan(recipe).first):
        files = f"{RECIPES}/files/{recipe.name}"
        entries = {f"{files}/context/{n}": e for n, e in first.dockerfile.files.items()}
        _check_links(entries, recipe.where("image.context"))
        own = {f"{files}/context": Entry(kind="folder"), f"{files}/Dockerfile": Entry(dockerfile)}
        yield files, entries | own
    for name, folder in patch_folders(project, recipe).items():
        if not folder.is_relative_to(project.built_in / "patches"):
            used = {"patch.yaml", *filter(None, (e.source for e in load_patch(folder).edits))}
            yield f"patches/{name}", {f"patches/{name}/{n}": Entry(folder / n) for n in used}
    for name, path in own_templates(project, recipe).items():
        if not path.is_relative_to(project.built_in / "templates"):
            yield f"templates/{name}", {f"templates/{name}": Entry(path)}


def _refuse_namesake(part: str, entries: Context, files: Context, recipe: Recipe) -> None:
    """Refuse two projects' patches or templates of one name, since a bundle is one project."""
    shared = entries.keys() & files.keys()
    if digest({n: entries[n] for n in shared}) != digest({n: files[n] for n in shared}):
        raise InputError(
            f"'{recipe.name}' and an earlier recipe each have their own {part}",
            where=recipe.where("extends"),
            fix="rename one of the two, or make a bundle for each recipe",
        )


def _check_links(entries: Context, where: object) -> None:
    for name, entry in entries.items():
        target = os.fsdecode(entry.open().read()) if entry.kind == "link" else None
        if target and not (target.isprintable() and link_stays_inside(name, target)):
            raise InputError(
                f"'{name.rpartition('/')[2]}' is a link that leaves the copied folder, to {target}",
                where=where,
                fix="a bundle holds no such link: make it in a run step, with `ln -s`",
            )


def _with_entries(lock: Lock, workspace: Workspace, recipe: Recipe) -> Lock:
    identity = workspace.identity(recipe)
    if identity.pins:
        declared = declaration(recipe)
        lock = lock.with_image(identity.name, recipe.name, declared, identity.pins)
    for source in map(str, sources_by_key(recipe).values()):
        if commit := workspace.lock.models.get(source):
            lock = lock.with_model(source, commit)
    return lock


def _verify_tags(workspace: Workspace, recipes: Sequence[Recipe], files: Context) -> None:
    """Check that `files` alone give the same images, while a missing file can still be fetched."""
    with tempfile.TemporaryDirectory(prefix="imgkit-bundle-") as folder:
        write_folder(files, Path(folder))
        there = Workspace(folder, workspace.environ)
        for recipe in recipes:
            identity_there = there.identity(there.recipe(recipe.name))
            if not identity_there.builds_same(workspace.identity(recipe)):
                raise WorkError(
                    f"away from this project, '{recipe.name}' would name another image",
                    fix="bundle it alone, and check that its files do not change meanwhile",
                )
