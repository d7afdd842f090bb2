"""`imgkit update`: move a recipe to a new base, with a verdict for each patch."""

import click

from builder.cli.console import Console, emit, emit_json, emit_table, show_error
from builder.cli.options import force_option, json_option, name_argument, pass_workspace
from builder.common.errors import WorkError
from builder.common.text import listed
from builder.update.move import RecipeUpdate, update_recipe
from builder.workspace import Workspace


@click.command(
    epilog="""\b
Examples:
  imgkit update my-recipe --dry-run
  imgkit update my-recipe --base vendor/image:2.1"""
)
@name_argument
@click.option("--base", metavar="IMAGE", help="Move to this image.  [default: the newest tag]")
@click.option("--dry-run", is_flag=True, help="Give the verdicts and the edits, and write nothing.")
@force_option
@json_option
@pass_workspace
def update(
    workspace: Workspace,
    reference: str,
    base: str | None,
    dry_run: bool,
    force: bool,
    as_json: bool,
) -> int:
    """Move a recipe and its lock to a new base, and carry its patches across.

    Each patch applies, has been merged by the vendor, or conflicts. A merged patch's step is
    dropped. A conflict changes no file, and exits with 1.
    """
    console = Console()
    result = update_recipe(
        workspace, reference, base, dry_run=dry_run, force=force, reporter=console
    )
    if as_json:
        emit_json(result)
    else:
        _print(result, with_diff=dry_run)
    for each in result.patches:
        if each.status == "conflict":
            where = f"patch {each.patch}"
            show_error(WorkError(each.message, where=where, fix=each.fix, details=each.details))
    for remark in result.remarks:
        if remark.stops_build:
            show_error(WorkError(remark.message, fix="correct the recipe, or no build can pass"))
    console.note(_outcome(result, dry_run))
    return int(result.is_blocked)


def _print(result: RecipeUpdate, *, with_diff: bool) -> None:
    is_renamed = result.base != result.previous_base
    emit(f"{result.previous_base} -> {result.base}" if is_renamed else result.base)
    if len(result.recipes) > 1:
        emit(f"for {listed(result.recipes, 'and')}")
    if result.patches:
        emit("")
        rows = ((each.patch, each.status, each.message) for each in result.patches)
        emit_table(("patch", "status", "message"), rows)
    if result.remarks:
        emit("")
        emit_table(("check", "message"), ((each.kind, each.message) for each in result.remarks))
    if with_diff and result.diff:
        emit("\n".join(["", *result.diff]))


def _outcome(result: RecipeUpdate, dry_run: bool) -> str:
    if result.is_blocked:
        return "No file was changed. Mend this, and run the command again"
    if not result.files:
        return "No file needs a change"
    if dry_run:
        return f"Without --dry-run, this writes {listed(result.files, 'and')}"
    return f"Wrote {listed(result.files, 'and')}. `imgkit build` makes the new image"
