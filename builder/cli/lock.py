"""`imgkit lock`: record bases, packages and model commits in imgkit.lock."""

from typing import Literal

import click

from builder.build.locking import lock_recipes, own_recipes
from builder.cli.console import Console, emit_json, emit_table
from builder.cli.options import (
    complete_recipe,
    force_option,
    json_option,
    override_options,
    pass_workspace,
)
from builder.stack.contents import named_stacks, own_stacks, stack_recipes
from builder.workspace import Workspace


@click.command()
@click.argument("references", nargs=-1, metavar="[RECIPE]...", shell_complete=complete_recipe)
@override_options
@click.option("--update", is_flag=True, help="Move to the newest parent, base, packages and model.")
@click.option(
    "--builder", type=click.Choice(["auto", "sdk", "buildx"]), default="auto", help="As for build."
)
@force_option
@json_option
@pass_workspace
def lock(
    workspace: Workspace,
    references: tuple[str, ...],
    overrides: tuple[str, ...],
    update: bool,
    builder: Literal["auto", "sdk", "buildx"],
    force: bool,
    as_json: bool,
) -> None:
    """Record bases, packages and model commits in imgkit.lock. All your own by default."""
    # A lock can hold back a base and a parent.
    source = workspace.without_lock(moves_parents=True) if update else workspace
    stacks = named_stacks(workspace, references, overrides)
    names = [each for each in references if each not in stacks]
    if not references:
        stacks = {} if overrides else {each.name: each for each in own_stacks(workspace)}
        names = own_recipes(workspace, may_be_none=bool(stacks))
    recipes = [source.recipe(name, overrides, reporter=Console()) for name in names]
    for stack in stacks.values():
        found = stack_recipes(source, stack, with_models=True, reporter=Console()).values()
        recipes += [each for each in found if each not in recipes]
    results = list(
        lock_recipes(
            workspace, recipes, update=update, force=force, builder=builder, reporter=Console()
        )
    )
    if as_json:
        emit_json(results)
    else:
        rows = ((r.recipe, r.image, r.packages, r.model_commit or "-") for r in results)
        emit_table(("recipe", "image", "packages", "model commit"), rows)
