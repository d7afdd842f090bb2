"""Tries patches against a folder, an archive, an image or a recipe's base, with no build."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.files.forms import local_path
from builder.patch.checking import CheckResult, check_archive, check_folder
from builder.recipe.parts import patch_folders
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference
from builder.workspace import Workspace

_ARCHIVE_SUFFIXES = (".whl", ".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def check_patches(
    workspace: Workspace,
    names: Sequence[str],
    against: str | None,
    overrides: Sequence[str] = (),
    *,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> list[CheckResult]:
    """Try patches, given by name or path, or those of one recipe, by default on its base.

    `against` is an image unless it is a path that exists.
    """
    path = None if against is None else _existing_path(against)
    if len(names) == 1 and _is_recipe(workspace, names[0], against):
        more = {"image.base": None if path else against, "image.python": python}
        overrides = [*overrides, *(f"{key}={text}" for key, text in more.items() if text)]
        recipe = workspace.recipe(names[0], overrides, parents=True)
        folders = list(patch_folders(workspace.project, recipe).values())
        if not (folders and path):
            return _check_base(workspace, recipe, reporter) if folders else []
    else:
        folders = [_patch_folder(workspace, reference) for reference in names]
        if overrides or against is None:
            fix = "name one recipe instead, or give --against and no --set or --base"
            raise InputError("a patch by itself has no base to be tried on", fix=fix)
    if repeated := [folder.name for folder in folders if folders.count(folder) > 1]:
        raise InputError(f"the patch '{repeated[0]}' is named twice", fix="name it once")
    if path:
        return check_folder(folders, path) if path.is_dir() else check_archive(folders, path)
    return _check_image(workspace, folders, against or "", python or "python3")


def _existing_path(against: str) -> Path | None:
    path = local_path(against, Path.cwd())
    if against and (os.path.isdir(path) or os.path.isfile(path)):
        return path
    if against.startswith(("/", ".", "~")) or against.endswith(("/", *_ARCHIVE_SUFFIXES)):
        raise InputError(f"there is no file or folder at {against}", where="--against")
    parse_reference(against, "--against")
    return None


def _is_recipe(workspace: Workspace, name: str, against: str | None) -> bool:
    """Of a patch and a recipe with one name, the patch is meant if there is an `--against`."""
    if name.endswith((".yaml", ".yml")):
        return os.path.basename(name) != "patch.yaml"
    is_patch = "/" in name or name in (".", *workspace.project.patch_names())
    if name in workspace.project.recipe_names():
        return against is None or not is_patch
    return against is None and not is_patch


def _patch_folder(workspace: Workspace, reference: str) -> Path:
    if "/" not in reference and reference not in (".", "patch.yaml"):
        return workspace.project.patch_folder(reference)
    path = local_path(reference, Path.cwd())
    return path.parent if path.name == "patch.yaml" else path


# Checks against files need no engine, and so do not pay for importing its SDK.
def _check_base(workspace: Workspace, recipe: Recipe, reporter: Reporter) -> list[CheckResult]:
    from builder.build.recipe_trial import try_patches
    from builder.engine.connection import connect

    pins = workspace.identity(recipe).pins
    results = try_patches(workspace, connect(workspace.environ), recipe, pins, reporter)
    return msgspec.convert(msgspec.to_builtins(results), list[CheckResult])


def _check_image(
    workspace: Workspace, folders: Sequence[Path], image: str, python: str
) -> list[CheckResult]:
    from builder.build.patch_probe import check_in_image
    from builder.engine.connection import connect
    from builder.engine.images import find_image

    engine = connect(workspace.environ)
    if (found := find_image(engine, image)) is None:
        raise InputError(
            f"'{image}' is not a folder, a file or an image on this engine",
            where="--against",
            fix=f"if it is an image, run `docker pull {image}` first",
        )
    return msgspec.convert(check_in_image(engine, found.id, python, folders), list[CheckResult])
