"""`imgkit inspect` and `imgkit sbom`: what an image was built from, and what it holds."""

import click
import msgspec

from builder.build.packages import python_of, read_packages
from builder.build.provenance import named_image, read_provenance
from builder.cli.console import Console, emit, emit_json
from builder.cli.options import complete_recipe, json_option, override_options, pass_workspace
from builder.files import dump_yaml
from builder.sbom import SbomFormat, make_sbom, require_syft
from builder.workspace import Workspace

pull_option = click.option("--pull", is_flag=True, help="Pull the image if it is not here.")


@click.command()
@click.argument("reference", metavar="RECIPE|IMAGE", shell_complete=complete_recipe)
@override_options
@pull_option
@click.option(
    "--packages", is_flag=True, help="List its packages too. This runs it, with no network."
)
@json_option
@pass_workspace
def inspect(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...],
    pull: bool,
    packages: bool,
    as_json: bool,
) -> None:
    """Show an image's user, its labels, its recipe and the receipts of its patches."""
    engine, image = named_image(workspace, reference, overrides, may_pull=pull, reporter=Console())
    record = read_provenance(engine, image)
    found = msgspec.json.decode(msgspec.json.encode(record))
    if packages:
        found["packages"] = {}
        for each in read_packages(engine, image, [python_of(image, record)]):
            found["packages"].setdefault(each.kind, {})[each.name] = each.version
    if as_json:
        emit_json(found)
    else:
        emit(dump_yaml(found), end="")


@click.command()
@click.argument("reference", metavar="RECIPE|IMAGE", shell_complete=complete_recipe)
@override_options
@click.option(
    "--format",
    "kind",
    type=click.Choice(["cyclonedx", "spdx"]),
    default="cyclonedx",
    help="CycloneDX 1.6, the default, or SPDX 2.3. Both are JSON.",
)
@pull_option
@pass_workspace
def sbom(
    workspace: Workspace, reference: str, overrides: tuple[str, ...], kind: SbomFormat, pull: bool
) -> None:
    """List an image's packages, its patches and its model as an SBOM. Needs syft."""
    require_syft(workspace.environ)
    engine, image = named_image(workspace, reference, overrides, may_pull=pull, reporter=Console())
    recipes = [image.recipe] if image.recipe else []
    emit_json(make_sbom(workspace, engine, image.name, recipes, kind=kind, reporter=Console()))
