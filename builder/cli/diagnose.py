"""`imgkit diagnose`: why a build, a start or a request failed."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from builder.cli.console import emit, emit_json, say
from builder.cli.options import complete_recipe, json_option, pass_workspace
from builder.common.errors import InputError, suggest
from builder.diagnose import Diagnosis
from builder.diagnose.figures import Setup
from builder.diagnose.logs import blocks_of_file, blocks_of_lines
from builder.diagnose.search import Reading, read_log
from builder.recipe.models import is_model
from builder.workspace import Workspace

_MODEL_FILES = ("config.json", "*.gguf")


def _complete(context: click.Context, option: click.Parameter, typed: str) -> list[CompletionItem]:
    return complete_recipe(context, option, typed) or [CompletionItem(typed, type="file")]


@click.command()
@click.argument("source", metavar="FILE|RECIPE|-", shell_complete=_complete)
@click.option("--stalled", is_flag=True, help="The start has hung: name the step it stopped at.")
@json_option
@pass_workspace
def diagnose(workspace: Workspace, source: str, stalled: bool, as_json: bool) -> None:
    """Say why a build, a start or a request failed.

    Reads a log from FILE, from the last container of RECIPE, or from standard input (-). A
    client's error, or a reply that looks wrong, does as well as a log.
    """
    reading = _read(workspace, source, stalled)
    if as_json:
        emit_json(reading.found)
    elif reading.found:
        emit(_described(reading.found))
    if (root := reading.unknown) and root.is_own:
        say("This error is imgkit's own, and says what is wrong:")
        say(f"  line {root.line_number}: {root.line}")
    elif root:
        if reading.found:
            say("The real fault may be this other error, which imgkit does not know:")
        else:
            say("No known fault is in this log. Its root error, which imgkit does not know, is:")
        say(f"  line {root.line_number}: {root.line}")
        say("A file in signatures/ can teach it to imgkit.")
    elif suspect := reading.suspect:
        if suspect.was_survived:
            say("No known fault is in this log. The server became ready in spite of this:")
        else:
            say(
                "No known fault is in this log. This looks like an error that imgkit does not know:"
            )
        say(f"  line {suspect.error.line_number}: {suspect.error.line}")
    elif not (reading.found or as_json):
        say("No known fault is in this log, and no error. If the start hangs, add --stalled.")


def _read(workspace: Workspace, source: str, stalled: bool) -> Reading:
    extra = [workspace.project.root / "signatures"]
    if source != "-" and _names_recipe(workspace, source):
        from builder.service.observations import log_and_setup  # loads the Docker SDK

        lines, setup = log_and_setup(workspace, source)
        return read_log(blocks_of_lines(lines), extra, setup, stalled=stalled)
    try:
        if source == "-":
            return read_log(blocks_of_file(sys.stdin.buffer), extra, Setup(), stalled=stalled)
        with Path(source).open("rb") as file:
            return read_log(blocks_of_file(file), extra, Setup(), stalled=stalled)
    except FileNotFoundError as error:
        close = suggest(source, workspace.project.recipe_names())
        fix = close if close.startswith("did") else "give a log's path, or a name in `imgkit list`"
        raise InputError(f"no file or recipe named '{source}'", fix=fix) from error
    except OSError as error:
        where = "standard input" if source == "-" else source
        raise InputError(f"cannot read it: {error.strerror or error}", where=where) from error


def _names_recipe(workspace: Workspace, source: str) -> bool:
    if source.endswith((".yaml", ".yml")):
        return True
    if os.path.isfile(source) and not source.endswith(".gguf"):
        return False
    if os.path.isdir(source) and not any(any(Path(source).glob(name)) for name in _MODEL_FILES):
        return source in workspace.project.recipe_names()
    from builder.service.instances import is_known_by_name  # loads the Docker SDK

    is_recipe = source in workspace.project.recipe_names() or is_model(source, workspace.project)
    return is_recipe or (not os.path.exists(source) and is_known_by_name(workspace, source))


def _described(found: Sequence[Diagnosis]) -> str:
    first, *others = (
        f"{one.kind}: {one.cause}\n  line {one.line_number}: {one.line}\n  fix: {one.fix}"
        for one in found
    )
    return "\n\n".join([first, "Also in the log:", *others] if others else [first])
