"""`imgkit verify`: check an image's signature."""

import click

from builder.build.verifying import verify_image
from builder.cli.console import Console, emit, emit_json
from builder.cli.options import complete_recipe, json_option, override_options, pass_workspace
from builder.workspace import Workspace


@click.command()
@click.argument("reference", metavar="RECIPE|IMAGE", shell_complete=complete_recipe)
@override_options
@json_option
@pass_workspace
def verify(workspace: Workspace, reference: str, overrides: tuple[str, ...], as_json: bool) -> None:
    """Check a pushed image's signature against the site's keys.

    It pulls nothing. It exits 1 unless a trusted key has signed the image itself.
    """
    found = verify_image(workspace, reference, overrides, Console())
    if as_json:
        emit_json(found)
        return
    emit(f"{found.image}@{found.digest} is signed by {found.key}")
    for kind in found.attestations:
        emit(f"  attested: {kind}")
