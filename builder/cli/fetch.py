"""`imgkit fetch`: get a model's weights, or verify the ones that are here."""

from collections.abc import Sequence
from pathlib import Path

import click
from msgspec import Struct
from msgspec.structs import asdict, replace

from builder.cli.console import Console, emit, emit_json
from builder.cli.options import (
    complete_recipe,
    force_option,
    json_option,
    override_options,
    pass_workspace,
)
from builder.common.errors import WorkError
from builder.files import format_size
from builder.recipe.source import ModelSource
from builder.weights.manifest import MANIFEST
from builder.workspace import Workspace
from builder.workspace.fetching import (
    fetch_model,
    find_sources,
    repair_advice,
    verify_model,
)

_DAMAGE_SHOWN = 20


@click.command()
@click.argument("reference", metavar="RECIPE|URI", shell_complete=complete_recipe)
@click.option("--verify", is_flag=True, help="Hash the files that are here; uses no network.")
@click.option("--update", is_flag=True, help="Ask the store for changes to a complete folder.")
@click.option("--locked", is_flag=True, help="Fail unless imgkit.lock holds the model's commit.")
@click.option("--token-to-mirror", is_flag=True, help="Let a mirror have your hub token.")
@force_option
@override_options
@json_option
@pass_workspace
def fetch(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...],
    verify: bool,
    update: bool,
    locked: bool,
    token_to_mirror: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Download and verify weights, and print their folder.

    URI is hf://ORG/NAME[@REVISION], modelscope://ORG/NAME[@REVISION], s3://BUCKET/PREFIX,
    bos://BUCKET/PREFIX or a folder. An interrupted fetch continues where it stopped.
    """
    if verify and update:
        raise click.UsageError("--verify uses no network, so it cannot be combined with --update")
    sources, console = find_sources(workspace, reference, overrides), Console()
    if verify:
        _verify(workspace, list(sources), console, as_json)
        return
    results = {
        source: fetch_model(
            workspace,
            source,
            update=update,
            locked=locked,
            force=force,
            token_to_mirror=token_to_mirror,
            purpose=purpose,
            reporter=console,
        )
        for source, purpose in sources.items()
    }
    model, *companions = results.values()
    if as_json:
        _emit_with_companions(model, companions)
        return
    for source, fetched in results.items():
        verb = "Fetched" if fetched.downloaded else "Already here:"
        console.note(f"{verb} {source.name}, {format_size(fetched.bytes)}")
    emit(str(model.folder))


def _emit_with_companions(model: Struct, companions: Sequence[Struct]) -> None:
    emit_json(asdict(model) | ({"companions": companions} if companions else {}))


def _verify(
    workspace: Workspace, sources: Sequence[ModelSource], console: Console, as_json: bool
) -> None:
    # Only a folder that imgkit wrote has hashes, and an adapter may be the user's own.
    own = [
        s for s in sources[1:] if s.scheme == "local" and not Path(s.location, MANIFEST).exists()
    ]
    results = {each: verify_model(workspace, each, console) for each in sources if each not in own}
    first, *others = results.values()
    if as_json:
        _emit_with_companions(replace(first, ok=all(each.ok for each in results.values())), others)
    for source, verified in results.items():
        if not verified.ok:
            raise WorkError(
                f"{len(verified.damage):,} of {verified.files:,} files failed verification",
                where=verified.folder,
                details=[str(damage) for damage in verified.damage[:_DAMAGE_SHOWN]],
                fix=repair_advice(source),
            )
        if not as_json:
            size = format_size(verified.bytes)
            console.note(f"Verified {source.name}, {size}: every hash matches")
    if not as_json:
        emit(str(first.folder))
