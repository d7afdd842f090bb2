"""`imgkit build`: build recipes' images, and push them."""

from typing import Any

import click

from builder.build.batch import build_images
from builder.build.options import BuildOptions, Built
from builder.cli.console import Console, emit, emit_json, emit_table, show_error
from builder.cli.options import complete_recipe, json_option, override_options, pass_workspace
from builder.common.errors import ImgkitError
from builder.stack.contents import named_stacks, own_stacks, stack_recipes
from builder.workspace import Workspace
from builder.workspace.selection import is_glob, select


@click.command()
@click.argument("patterns", nargs=-1, metavar="RECIPE...", shell_complete=complete_recipe)
@click.option("--all", "everything", is_flag=True, help="Every recipe of this project.")
@override_options
@click.option("--force", is_flag=True, help="Build again, with no layer cache.")
@click.option("--pull", "pull_base", is_flag=True, help="Pull the base even if it is here.")
@click.option("--locked", is_flag=True, help="Fail on any difference from imgkit.lock.")
@click.option("--push", is_flag=True, help="Push what the site's registry lacks.")
@click.option("--create-repository", is_flag=True, help="With --push: create it if ECR has none.")
@click.option(
    "-t", "--tag", "tags", multiple=True, metavar="TAG", help="One more tag, or a whole name."
)
@click.option(
    "-j", "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Build N images at once."
)
@click.option(
    "--builder",
    type=click.Choice(["auto", "sdk", "buildx"]),
    default="auto",
    help="buildx adds build secrets and caches; auto takes it on Docker 23 or later.",
)
@json_option
@pass_workspace
def build(
    workspace: Workspace,
    patterns: tuple[str, ...],
    everything: bool,
    overrides: tuple[str, ...],
    jobs: int,
    as_json: bool,
    **flags: Any,
) -> int:
    """Build the images of recipes or of a stack, unless they are unchanged.

    \b
    Examples:
      imgkit build inf2-qwen7b
      imgkit build 'k100-*' --tag latest
      imgkit build --all --jobs 2 --push
    """
    options = BuildOptions(**flags)
    if everything == bool(patterns):
        raise click.UsageError("give either recipes or --all")
    if options.create_repository and not options.push:
        raise click.UsageError("--create-repository needs --push")
    errors: dict[str, ImgkitError] = {}

    def on_error(error: ImgkitError) -> None:
        if errors.setdefault(str(error), error) is error:  # children share their parent's fault
            show_error(error)

    stacks = named_stacks(workspace, patterns, overrides)
    others = [each for each in patterns if each not in stacks]
    recipes = select(workspace, others, overrides, Console()) if others or everything else {}
    for stack in own_stacks(workspace) if everything and not overrides else stacks.values():
        recipes |= stack_recipes(workspace, stack, with_models=not everything, reporter=Console())
    results = build_images(
        workspace, recipes, options, jobs=jobs, on_error=on_error, reporter=Console()
    )
    if as_json:
        emit_json(results)
    elif stacks or len(patterns) != 1 or is_glob(patterns[0]):
        rows = ((each.recipe, each.image or "-", _outcome(each)) for each in results)
        emit_table(("recipe", "image", "result"), rows)
    elif not errors:
        emit(f"{results[0].image} {_outcome(results[0])}")
    return max((error.exit_code for error in errors.values()), default=0)


def _outcome(built: Built) -> str:
    if built.error:
        return f"failed: {built.error}"
    return ("pulled" if built.pulled else built.status) + (", pushed" if built.pushed else "")
