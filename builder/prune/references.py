"""What may still need an image, a model or a log: projects, containers and exports."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from builder.engine import containers
from builder.engine.connection import Engine
from builder.engine.containers import Container
from builder.prune.exports import find_exports
from builder.recipe.schema import Recipe
from builder.stack.contents import own_stacks, stack_recipes
from builder.workspace import Workspace
from builder.workspace.catalog import load_all
from builder.workspace.state import Need, Use, needs, uses


class References(Struct, frozen=True):
    """What every known project needs, since projects share an engine and often a models folder."""

    projects: dict[Workspace, list[Recipe]]  # this one first
    containers: list[Container]  # anyone's, running or not
    uses: list[Use]
    needs: list[Need]
    exports: dict[Path, str]  # the files that are on this host, with their text

    @property
    def workspace(self) -> Workspace:
        return next(iter(self.projects))

    def uses_of_missing_projects(self) -> list[Use]:
        found = {str(each.project.root) for each in self.projects}
        return [use for use in self.uses if use.project not in found]

    def recipes(self) -> Iterator[tuple[Workspace, Recipe]]:
        return ((project, each) for project, found in self.projects.items() for each in found)


def find_references(workspace: Workspace, engine: Engine) -> References:
    noted = uses(workspace)
    projects = {}
    for root in dict.fromkeys([str(workspace.project.root), *(use.project for use in noted)]):
        if os.path.isdir(root):
            project = Workspace(root, workspace.environ, built_in=workspace.project.built_in)
            files = {use.recipe for use in noted if use.project == root and use.recipe}
            projects[project] = _recipes(project, files)
    needed = needs(workspace)
    exports = find_exports(list(projects), (Path(each.file) for each in needed if each.file))
    return References(projects, containers.list_all(engine), noted, needed, exports)


def _recipes(project: Workspace, files: set[str]) -> list[Recipe]:
    """A project's recipes, and the `files` that were named by path and may be outside recipes/."""
    recipes, faults = load_all(project)
    if faults:
        faults[0].fix = "; ".join(
            filter(None, [faults[0].fix, "nothing is pruned while a recipe cannot be read"])
        )
        raise faults[0]
    for stack in own_stacks(project):
        recipes += stack_recipes(project, stack, with_models=False).values()
    others = sorted(files - {str(recipe.path) for recipe in recipes})
    return recipes + [project.recipe(file, parents=True) for file in others if Path(file).is_file()]
