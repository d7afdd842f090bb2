"""The recipe of each entry of a stack's `servers`."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.plan.launch import LaunchOptions, StackRole
from builder.recipe.schema import Recipe
from builder.stack.schema import Stack
from builder.targets import find_target
from builder.workspace import Workspace


def entry_recipe(
    workspace: Workspace,
    stack: Stack,
    index: int,
    options: LaunchOptions,
    settings: Mapping[str, str] | None = None,
    reporter: Reporter = SILENT,
) -> Recipe:
    """The entry's recipe, with `settings` beneath the entry's own `set`."""
    keys = stack.servers[index]
    overrides = [f"{key}={value}" for key, value in {**(settings or {}), **keys.set}.items()]
    try:
        return workspace.recipe(keys.recipe, overrides, options=options, reporter=reporter)
    except InputError as error:
        if error.where and not error.where.startswith("--set"):
            raise
        where = stack.where(f"servers[{index}].{'set' if error.where else 'recipe'}")
        raise InputError(error.message, where=where, fix=error.fix) from error


def read_entry(
    workspace: Workspace, stack: Stack, index: int, hardware: str | None, reporter: Reporter
) -> tuple[str, Recipe, LaunchOptions]:
    """The entry's name, recipe and options, as if it had the `hardware` to itself."""
    keys = stack.servers[index]
    options = LaunchOptions(hardware=hardware, role=StackRole(stack.name, keys.aliases))
    recipe = entry_recipe(workspace, stack, index, options, reporter=reporter)
    if find_target(recipe.target).attach is None:
        options = replace(options, hardware=None)
    return keys.name or re.sub(r"[^\w.-]", "_", recipe.name), recipe, options
