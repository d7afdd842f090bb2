"""The distinct images of many recipes, and which of them a commit lacked."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from builder.common.errors import ImgkitError, InputError
from builder.dockerfile.plan import Identity
from builder.recipe.project import is_path
from builder.recipe.schema import Recipe
from builder.workspace import Workspace
from builder.workspace.git import Repository
from builder.workspace.selection import own_recipe_names


class MatrixEntry(Struct, frozen=True):
    """An image that all of `recipes` share. `imgkit build` makes it from `recipe`."""

    name: str
    recipe: str
    recipes: list[str]
    image: str
    fingerprint: str
    platform: str
    target: str


def distinct_images(
    workspace: Workspace, recipes: Mapping[str, Recipe | InputError]
) -> tuple[list[MatrixEntry], list[InputError]]:
    """An entry for each image of `select`'s recipes, and the faults of those that have none."""
    entries: dict[str, MatrixEntry] = {}
    faults: dict[str, InputError] = {}
    for reference, recipe in recipes.items():
        try:
            if isinstance(recipe, InputError):
                raise recipe
            identity = workspace.identity(recipe)
            image = identity.tag(workspace.site)
        except InputError as error:
            faults[str(error)] = error  # children share their parent's fault
            continue
        if identity.as_is:  # there is nothing to build
            continue
        if image not in entries:
            entries[image] = MatrixEntry(
                identity.name, reference, [], image, identity.fingerprint, identity.platform,
                recipe.target,
            )  # fmt: skip
        entries[image].recipes.append(recipe.name)
    return list(entries.values()), list(faults.values())


def changed_since(
    workspace: Workspace, entries: Sequence[MatrixEntry], ref: str, overrides: Sequence[str] = ()
) -> list[MatrixEntry]:
    """The entries whose fingerprints, worked out again from the files at `ref`, were not there."""
    project = workspace.project
    root = project.root.resolve()
    repository = Repository(root, workspace.environ)
    commit = repository.commit(ref)
    # In imgkit's own checkout the code is an input too, and only today's can be run.
    is_imgkit = root == project.built_in.resolve()
    if commit is None or (is_imgkit and repository.has_changed("builder", commit)):
        return list(entries)
    with tempfile.TemporaryDirectory(prefix="imgkit-") as folder:
        repository.export(commit, Path(folder))
        past_root = Path(folder, root.relative_to(repository.top))
        if not past_root.is_dir():
            return list(entries)
        built_in = past_root.resolve() if is_imgkit else project.built_in
        past = Workspace(past_root, workspace.environ, built_in=built_in)
        references = [_portable(entry.recipe, project.root) for entry in entries]
        known = {(each.name, each.fingerprint) for each in _identities(past, references, overrides)}
    return [entry for entry in entries if (entry.name, entry.fingerprint) not in known]


def _portable(reference: str, root: Path) -> str:
    """A path as seen from the project's folder, so that it leads into the past one too."""
    if not is_path(reference):
        return reference
    return os.path.join(".", os.path.relpath(root / os.path.expanduser(reference), root))


def _identities(past: Workspace, references: list[str], overrides: Sequence[str]) -> list[Identity]:
    """The images of the recipes in `past`. A recipe that was missing or broken had none."""
    names: list[str] = []
    identities = []
    with suppress(ImgkitError):
        names = own_recipe_names(past.project)
    for reference in dict.fromkeys([*references, *names]):
        with suppress(ImgkitError):
            identities.append(past.identity(past.recipe(reference, overrides)))
    return identities
