"""`imgkit ps`, `logs` and `stop`: the containers that imgkit started."""

import click

from builder.cli.console import Console, emit, emit_json, emit_table, say, show_error
from builder.cli.options import complete_recipe, json_option, name_argument, pass_workspace
from builder.common.errors import ImgkitError
from builder.common.text import format_ids
from builder.plan.launch import GRACE_SECONDS
from builder.service.instances import OtherLaunch, last_log
from builder.service.instances import stop as stop_recipe
from builder.service.stack.down import down, remove_member
from builder.service.stack.naming import named_member, named_stack
from builder.service.stack.observing import stack_log
from builder.service.status import ContainerStatus, statuses
from builder.service.swap import recover
from builder.workspace import Workspace

_COLUMNS = (
    "name",
    "recipe",
    "state",
    "answers",
    "url",
    "node",
    "devices",
    "restarts",
    "changed",
    "image",
)
_OPTIONAL = ("node", "devices")


@click.command()
@click.argument("references", nargs=-1, metavar="[RECIPE]...", shell_complete=complete_recipe)
@json_option
@pass_workspace
def ps(workspace: Workspace, references: tuple[str, ...], as_json: bool) -> None:
    """List the containers that imgkit started, and ask each server for a token."""
    for reference in references or [None]:
        recover(workspace, reference, Console())
    found, silent = statuses(workspace, references)
    if as_json:
        emit_json(found)
    else:
        rows = list(map(_cells, found))
        shown = [c for c in _COLUMNS if c not in _OPTIONAL or any(row[c] for row in rows)]
        if all(each.name == each.recipe for each in found):
            shown.remove("name")
        emit_table(shown, ([row[column] or "-" for column in shown] for row in rows))
        for each in found:
            if each.problem and each.state == "running":
                say(f"{each.name}: {each.problem}", "warning:", "yellow")
    for error in silent:
        say(error.message, "warning:", "yellow")


def _cells(status: ContainerStatus) -> dict[str, str | None]:
    words = {True: "yes", False: "no", None: None}
    return {
        "name": status.name,
        "recipe": status.recipe,
        "state": status.state + ("" if status.exit_code is None else f" ({status.exit_code})"),
        "answers": "busy" if status.busy else words[status.answers],
        "url": status.url,
        "node": status.node,
        "devices": format_ids(status.devices) if isinstance(status.devices, tuple) else "all",
        "restarts": str(status.restarts),
        "changed": words[status.recipe_changed],
        "image": status.image,
    }


@click.command()
@name_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the container ends.")
@click.option("-n", "--tail", type=click.IntRange(0), metavar="N", help="Only the last N lines.")
@click.option("--node", metavar="ADDRESS", help="A worker's log, not the head's.")
@pass_workspace
def logs(
    workspace: Workspace, reference: str, follow: bool, tail: int | None, node: str | None
) -> None:
    """Print the log of a recipe's container, or of its last one, or of a whole stack."""
    recover(workspace, reference, Console())
    if stack := named_stack(workspace, reference):
        lines = stack_log(workspace, stack, follow=follow, tail=tail)
    else:
        lines = last_log(workspace, reference, node=node, follow=follow, tail=tail)
    for line in lines:
        emit(line)


@click.command()
@click.argument(
    "references", nargs=-1, required=True, metavar="RECIPE...", shell_complete=complete_recipe
)
@click.option(
    "--timeout",
    type=click.IntRange(0),
    default=GRACE_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait before killing it.",
)
@pass_workspace
def stop(workspace: Workspace, references: tuple[str, ...], timeout: int) -> int:
    """Stop and remove a recipe's containers. The log is kept."""
    exit_code = 0
    for reference in references:
        try:
            count = _stop(workspace, reference, timeout)
            say(f"Stopped {reference}" if count else f"{reference} was not running")
        except OtherLaunch as other:
            say(other.message)
        except ImgkitError as error:
            show_error(error)
            exit_code = max(exit_code, error.exit_code)
    return exit_code


def _stop(workspace: Workspace, reference: str, timeout: int) -> int:
    if stack := named_stack(workspace, reference):
        return down(workspace, stack, grace_seconds=timeout, reporter=Console())
    if member := named_member(workspace, reference):
        return remove_member(workspace, member, Console(), grace_seconds=timeout)
    return stop_recipe(workspace, reference, grace_seconds=timeout, reporter=Console())
