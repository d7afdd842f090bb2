"""Where a recipe's patches and templates are, when its ancestors belong to several projects."""

from pathlib import Path

from builder.common.errors import InputError
from builder.files.reading import display_path
from builder.recipe.project import Project, find_patch
from builder.recipe.schema import Recipe


def roots_for(project: Project, recipe: Recipe, key: str | None = None) -> tuple[Path, ...]:
    """The projects to search for what `key` names. That of the file which states it comes first."""
    stated_in = [recipe.where(key).folder] if key else []
    return project.roots_from([*stated_in, *(file.parent for file in reversed(recipe.lineage))])


def patch_folders(project: Project, recipe: Recipe) -> dict[str, Path]:
    """The folder of each of the recipe's patches, by name, in the order of the steps."""
    folders: dict[str, Path] = {}
    for number, step in enumerate(recipe.image.steps):
        if step.patch:
            key = f"image.steps[{number}]"
            where = recipe.where(key)
            folder = find_patch(roots_for(project, recipe, f"{key}.patch"), step.patch, where)
            if folders.setdefault(step.patch, folder) != folder:
                raise InputError(
                    f"{display_path(folder)} has the name of {display_path(folders[step.patch])}",
                    where=where,
                    fix="rename one of the two patches",
                )
    return folders
