"""The recipe of each entry of a stack's `servers`."""

from collections.abc import Mapping

from builder.common.errors import InputError
from builder.common.reporting import SILENT, Reporter
from builder.plan.launch import LaunchOptions
from builder.recipe.schema import Recipe
from builder.stack.schema import Stack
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
