"""`imgkit diff`: what changed between two images."""

import json
from collections.abc import Iterator

import click

from builder.build.provenance import named_image
from builder.cli.console import Console, emit, emit_json, emit_table, show_error
from builder.cli.options import complete_recipe, json_option, pass_workspace
from builder.engine.settings import Setting
from builder.files.forms import format_size
from builder.update.differences import ImageChanges, compare_images
from builder.workspace import Workspace


@click.command()
@click.argument("old", metavar="A", shell_complete=complete_recipe)
@click.argument("new", metavar="B", shell_complete=complete_recipe)
@click.option("--pull", is_flag=True, help="Pull an image that is not here.")
@json_option
@pass_workspace
def diff(workspace: Workspace, old: str, new: str, pull: bool, as_json: bool) -> int:
    """Show what changed from A to B: packages, patches and settings. Each is a recipe or an image.

    It lists the packages in a container of each image, with no network and no device.
    """
    (engine, before), (_, after) = (
        named_image(workspace, each, may_pull=pull, reporter=Console()) for each in (old, new)
    )
    changes = compare_images(engine, before, after, show_error)
    if as_json:
        emit_json(changes)
    elif rows := list(_rows(changes)):
        emit_table(("what", "name", "from", "to"), rows)
    elif changes.packages is not None:
        emit("They have the same packages, patches and settings")
    return int(changes.packages is None)


def _rows(changes: ImageChanges) -> Iterator[tuple[str, str, str, str]]:
    for package in changes.packages or ():
        yield package.kind, package.name, package.old or "-", package.new or "-"
    for patch in changes.patches:
        yield "patch", patch.name, (patch.old or "-")[:12], (patch.new or "-")[:12]
    for setting in changes.config:
        yield "config", setting.name, _shown(setting.old), _shown(setting.new)


def _shown(value: Setting | None) -> str:
    if isinstance(value, int):
        return format_size(value)
    if isinstance(value, list) or value == "":
        return json.dumps(value, ensure_ascii=False)
    return value or "-"
