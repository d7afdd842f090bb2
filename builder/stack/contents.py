"""The recipes and models that a stack names, for `build`, `lock` and `prune`."""

from collections.abc import Sequence

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.plan.launch import LaunchOptions
from builder.recipe.models import is_model, model_source
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource
from builder.stack.entries import entry_recipe
from builder.stack.gateway import RECIPE
from builder.stack.schema import Stack, is_stack, load_stack, stack_names
from builder.workspace import Workspace


def own_stacks(workspace: Workspace) -> list[Stack]:
    return [load_stack(workspace.project, name) for name in stack_names(workspace.project)]


def named_stacks(
    workspace: Workspace, references: Sequence[str], overrides: Sequence[str]
) -> dict[str, Stack]:
    """The stacks among `references`."""
    project = workspace.project
    stacks = {each: load_stack(project, each) for each in references if is_stack(each, project)}
    if stacks and overrides:
        raise InputError("a stack takes no --set or --base", fix="write it in a server's 'set'")
    return stacks


def stack_recipes(
    workspace: Workspace, stack: Stack, *, with_models: bool, reporter: Reporter = SILENT
) -> dict[str, Recipe]:
    """The recipes of its gateway and its servers. Making one for a model may ask its store."""
    recipes = {RECIPE: workspace.recipe(RECIPE)}
    for index, keys in enumerate(stack.servers):
        if with_models or not is_model(keys.recipe, workspace.project):
            recipe = entry_recipe(workspace, stack, index, LaunchOptions(), reporter=reporter)
            recipes[f"{stack.name}.{keys.name or recipe.name}"] = recipe
    return recipes


def stack_models(workspace: Workspace, stack: Stack) -> list[ModelSource]:
    """The models that it serves with no recipe."""
    project, references = workspace.project, (keys.recipe for keys in stack.servers)
    return [model_source(each, project) for each in references if is_model(each, project)]
