"""`build`."""

import click

from builder.cli.console import Console, emit, emit_json
from builder.cli.options import json_option, pass_workspace, recipe_argument
from builder.recipe.schema import Recipe
from builder.workflows.build import build_image
from builder.workflows.workspace import Workspace


@click.command()
@recipe_argument
@click.option("--force", is_flag=True, help="Build again, with no layer cache.")
@click.option("--pull", is_flag=True, help="Pull the base even if it is here.")
@json_option
@pass_workspace
def build(workspace: Workspace, recipe: Recipe, force: bool, pull: bool, as_json: bool) -> None:
    """Build recipes' images, unless they are unchanged."""
    built = build_image(workspace, recipe, force=force, pull_base=pull, reporter=Console())
    if as_json:
        emit_json([built])
    else:
        emit(f"{built.image} {built.status}")
