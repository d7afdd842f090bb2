"""`imgkit outdated`: ask for newer bases and models."""

import re
import shlex

import click

from builder.cli.console import Console, emit, emit_json, emit_table, show_error
from builder.cli.options import complete_recipe, json_option, override_options, pass_workspace
from builder.common.errors import ImgkitError
from builder.site.references import parse_reference
from builder.update.outdated import Outdated, find_outdated, recipes_in_use
from builder.workspace import Workspace
from builder.workspace.selection import select


@click.command()
@click.argument("patterns", nargs=-1, metavar="[RECIPE]...", shell_complete=complete_recipe)
@override_options
@json_option
@pass_workspace
def outdated(
    workspace: Workspace, patterns: tuple[str, ...], overrides: tuple[str, ...], as_json: bool
) -> int:
    """Ask the registry and the Hub for newer bases and models. All your own by default.

    It exits with code 0 whether or not it finds any, and with 1 if it got no answer.
    """
    if patterns:
        recipes = select(workspace, patterns, overrides, Console())
    else:
        recipes = recipes_in_use(workspace, overrides, Console())
    errors: dict[str, ImgkitError] = {}
    rows = find_outdated(workspace, recipes, lambda e: errors.update({str(e): e}), Console())
    for error in errors.values():
        show_error(error)
    if as_json:
        emit_json(rows)
    elif rows:
        emit_table(("recipe", "what", "status", "current", "latest", "next"), map(_row, rows))
    else:
        emit("Everything is up to date")
    return max((error.exit_code for error in errors.values()), default=0)


def _row(found: Outdated) -> tuple[str, ...]:
    """The repository is named once, and a hash is cut short."""
    latest = found.latest or "-"
    if found.what == "base" and found.latest:
        image = parse_reference(found.latest)
        latest = image.tag if found.status == "newer" else image.digest
    cells = (found.current or "-", latest)
    short = (re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,}$", r"\1", each) for each in cells)
    step = f"imgkit {shlex.join(found.command)}" if found.command else found.message
    return found.recipe, found.what, found.status, *short, step
