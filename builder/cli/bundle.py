"""`imgkit bundle` and `load`: carry recipes, images and weights to a site with no network."""

import ipaddress
from pathlib import Path
from typing import Literal

import click

from builder.bundle.create import write_bundle
from builder.bundle.load import load_bundle, verify_bundle
from builder.cli.console import Console, emit, emit_json, emit_table
from builder.cli.options import (
    complete_recipe,
    devices_option,
    force_option,
    hardware_option,
    json_option,
    no_key_option,
    override_options,
    parse_devices,
    pass_workspace,
    refuse_for_a_stack,
)
from builder.files import format_size
from builder.launch.nodes import parse_node
from builder.plan.launch import DEFAULT_BIND, LaunchOptions
from builder.stack.schema import is_stack, load_stack
from builder.workspace import Workspace

_EXAMPLES = """\b
Examples:
  imgkit bundle paddle-cpu-smollm2 -o smollm2.tar
  imgkit bundle k100-qwen3-8b k100-qwen3-moe --no-weights -o k100.tar
  imgkit bundle k100-qwen3-moe --since qwen3.tar -o update.tar
  imgkit bundle prod --hardware h100-80g:4 -o prod.tar
  imgkit bundle k100-qwen3-moe --wheels -o wheels.tar

--bind, --no-key, --port, --devices, --hardware and --node shape the bundle's start.sh.
A stack comes with its gateway, and takes only --no-key and --hardware of these.
"""


@click.command(epilog=_EXAMPLES)
@click.argument(
    "references", nargs=-1, required=True, metavar="RECIPE...", shell_complete=complete_recipe
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The tar file to write.",
)
@click.option(
    "--since",
    type=click.Path(readable=False, path_type=Path),
    metavar="OLD",
    help="Leave out what this earlier bundle holds. Its bundle.json is enough.",
)
@force_option
@override_options
@click.option("--wheels", is_flag=True, help="Pack wheels and sources in place of images.")
@click.option(
    "--weights/--no-weights", default=None, help="Pack the weights.  [default: unless --wheels]"
)
@click.option(
    "--bind",
    type=ipaddress.ip_address,
    callback=lambda context, option, address: address and str(address),
    metavar="ADDRESS",
    help="Serve on this address, not on loopback.",
)
@no_key_option
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="The host's port.")
@devices_option
@hardware_option
@click.option(
    "--node", "nodes", multiple=True, metavar="ADDRESS,devices=N", help="One of several nodes."
)
@json_option
@pass_workspace
def bundle(
    workspace: Workspace,
    references: tuple[str, ...],
    output: Path,
    since: Path | None,
    force: bool,
    overrides: tuple[str, ...],
    wheels: bool,
    weights: bool | None,
    bind: str | None,
    no_key: bool,
    port: int | None,
    devices: str | None,
    hardware: str | None,
    nodes: tuple[str, ...],
    as_json: bool,
) -> None:
    """Pack recipes, their images and their weights into one file, for a site with no network."""
    hosts = tuple(map(parse_node, nodes))
    options = LaunchOptions(
        bind or DEFAULT_BIND, port, parse_devices(devices), hardware, hosts, no_key=no_key
    )
    project = workspace.project
    stacks = {each: load_stack(project, each) for each in references if is_stack(each, project)}
    if stacks:
        refuse_for_a_stack(overrides, options)
    recipes = [
        workspace.recipe(reference, overrides, options=options, reporter=Console())
        for reference in references
        if reference not in stacks
    ]
    written = write_bundle(
        workspace,
        recipes,
        output,
        stacks=list(stacks.values()),
        options=options,
        force=force,
        wheels=wheels,
        weights=not wheels if weights is None else weights,
        since=since,
        reporter=Console(),
    )
    if as_json:
        emit_json(written)
    else:
        emit(f"{written.file} {format_size(written.bytes)}")


@click.command()
@click.argument("path", metavar="BUNDLE", type=click.Path(readable=False, path_type=Path))
@click.option("--verify-only", is_flag=True, help="Check the bundle, and change nothing.")
@click.option(
    "--on-conflict",
    type=click.Choice(["refuse", "keep", "replace"]),
    default="refuse",
    show_default=True,
    help="What to do where this project has another version of a file.",
)
@force_option
@json_option
@pass_workspace
def load(
    workspace: Workspace,
    path: Path,
    verify_only: bool,
    on_conflict: Literal["refuse", "keep", "replace"],
    force: bool,
    as_json: bool,
) -> None:
    """Verify a bundle, then put its images, weights and recipes where `run` finds them."""
    if verify_only:
        results = verify_bundle(workspace, path, Console())
    else:
        results = load_bundle(
            workspace, path, on_conflict=on_conflict, force=force, reporter=Console()
        )
    if as_json:
        emit_json(results)
    else:
        rows = ((each.recipe, each.status, each.image) for each in results)
        emit_table(("recipe", "status", "image"), rows)
