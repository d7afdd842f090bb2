"""`imgkit prune`: list what is unused, ask, and remove it."""

import sys
from collections.abc import Sequence

import click

from builder.cli.console import Console, emit_json, emit_table, say, show_error
from builder.cli.options import json_option, pass_workspace
from builder.common.errors import InputError, WorkError
from builder.files import format_size
from builder.prune.holds import Unused
from builder.prune.survey import Release, find_unused, remove_unused
from builder.workspace import Workspace


@click.command()
@click.option("--dry-run", is_flag=True, help="Only list what would be removed.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--release",
    "names",
    multiple=True,
    metavar="NAME",
    help="Also remove this image, model or cache, which is kept only in doubt.",
)
@click.option("--release-all", is_flag=True, help="Also remove all that is kept only in doubt.")
@click.option("--caches", "only_caches", is_flag=True, help="Remove only compile caches.")
@json_option
@pass_workspace
def prune(
    workspace: Workspace,
    dry_run: bool,
    yes: bool,
    names: tuple[str, ...],
    release_all: bool,
    only_caches: bool,
    as_json: bool,
) -> int:
    """Remove imgkit's images, weights, compile caches and logs that nothing refers to."""
    console, release = Console(), Release(names, release_all, only_caches)
    unused = find_unused(workspace, release, console)
    failures: list[WorkError] = []
    if not unused:
        say("There is nothing to remove")
    elif as_json:
        for each in () if dry_run or yes else unused:
            say(f"{each.kind} {each.name} ({format_size(each.bytes)})")
    else:
        rows = ((each.kind, format_size(each.bytes), each.name) for each in unused)
        emit_table(("kind", "size", "name"), rows)
    if unused and dry_run:
        say(f"This would free {_total(unused)}")
    elif unused and (yes or _is_agreed(f"Remove these, to free {_total(unused)}?")):
        unused, failures = remove_unused(workspace, unused, release, console)
        say(f"Freed {_total(unused)}")
    elif unused:
        unused = []
        say("Nothing was removed")
    if as_json:
        emit_json(unused)
    for failure in failures:
        show_error(failure)
    return WorkError.exit_code if failures else 0


def _total(unused: Sequence[Unused]) -> str:
    """The space freed, as text. With images it is an upper bound, because they share layers."""
    size = format_size(sum(each.bytes for each in unused))
    return f"up to {size}" if any(each.kind == "image" for each in unused) else size


def _is_agreed(question: str) -> bool:
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer and sys.stdin.isatty()):
        say("")
    if not answer:
        raise InputError("there was no answer, so nothing was removed", fix="pass --yes")
    return answer.strip().lower() in ("y", "yes")
