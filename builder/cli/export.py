"""`imgkit export`: a launch as a script, a unit, a Compose file or Kubernetes objects."""

from pathlib import Path
from typing import get_args

import click
from msgspec.structs import replace

from builder.cli.console import Console, emit_document
from builder.cli.options import (
    force_option,
    launch_options,
    name_argument,
    override_options,
    pass_workspace,
    refuse_for_a_stack,
)
from builder.common.errors import InputError
from builder.engine.adapting import docker_limits_logs
from builder.export.document import Export
from builder.export.formats import Format, export_recipe, export_stack
from builder.export.kubernetes.cluster import Cluster
from builder.files import parse_size
from builder.files.output import write_text
from builder.plan.launch import LaunchOptions
from builder.prune.exports import note_export
from builder.recipe.schema import Recipe
from builder.site.references import is_unchecked_tag
from builder.site.settings import Site
from builder.stack.elsewhere import plan_each_alone, plan_for_idle_host
from builder.stack.schema import is_stack, load_stack
from builder.workspace import Workspace


@click.command()
@pass_workspace
@name_argument
@override_options
@click.option("--format", required=True, type=click.Choice(get_args(Format)))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write this file, not stdout.",
)
@force_option
@launch_options
@click.option(
    "--models-dir",
    type=click.Path(readable=False, path_type=Path),
    metavar="PATH",
    help="The models folder on the hosts that will use the file.",
)
@click.option("--for-node", metavar="ADDRESS", help="systemd, quadlet: the --node to write.")
@click.option("--models-claim", metavar="CLAIM", help="k8s: the claim that holds that folder.")
@click.option(
    "--volume-claim",
    "volume_claims",
    multiple=True,
    metavar="VOLUME=CLAIM",
    help="k8s: keep a named volume in a claim.",
)
@click.option("--secret", metavar="NAME", help="k8s: the Secret.  [default: the recipe's name]")
@click.option(
    "--pull-secret",
    "pull_secrets",
    multiple=True,
    metavar="NAME",
    help="k8s: a Secret for the registry.",
)
@click.option(
    "--replicas", type=click.IntRange(0, 10_000), default=1, metavar="N", help="k8s: copies to run."
)
@click.option("--fetch-weights", is_flag=True, help="k8s: have each pod fetch the model first.")
@click.option(
    "--cpu-request", type=click.FloatRange(0.001, 4096), metavar="N", help="k8s: CPUs to reserve."
)
@click.option("--memory-request", metavar="SIZE", help="k8s: host memory to reserve, such as 32g.")
def export(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...],
    options: LaunchOptions,
    format: Format,
    output: Path | None,
    force: bool,
    models_dir: Path | None,
    for_node: str | None,
    models_claim: str | None,
    volume_claims: tuple[str, ...],
    secret: str | None,
    pull_secrets: tuple[str, ...],
    replicas: int,
    fetch_weights: bool,
    cpu_request: float | None,
    memory_request: str | None,
) -> None:
    """Write a script, a unit, a Compose file or Kubernetes objects that need no imgkit.

    A stack exports to Compose and Kubernetes, with its gateway.
    """
    cluster = Cluster(
        models_claim=models_claim,
        volume_claims=dict(map(_volume_claim, volume_claims)),
        secret=secret,
        pull_secrets=pull_secrets,
        replicas=replicas,
        fetch_weights=fetch_weights,
        commits=workspace.lock.models if fetch_weights else {},
        cpu_request=cpu_request,
        memory_request=None if memory_request is None else _size(memory_request),
    )
    if format != "k8s" and cluster != Cluster():
        raise InputError(
            "claims, Secrets, replicas, requests and --fetch-weights are for --format k8s",
            fix="leave those flags out",
        )
    if models_dir and not models_dir.is_absolute():
        raise InputError(
            f"'{models_dir}' is not an absolute path", where="--models-dir", fix="start it with /"
        )
    site = replace(workspace.site, models_dir=models_dir or workspace.site.models_dir)
    if is_stack(reference, workspace.project):
        refuse_for_a_stack(overrides, options)
        written, images = _of_stack(workspace, reference, options, format, site, cluster, for_node)
    else:
        recipe = workspace.recipe(reference, overrides, options=options, reporter=Console())
        written, images = _of_recipe(workspace, recipe, options, format, site, cluster, for_node)

    console = Console()
    output = None if str(output) == "-" else output
    if output:
        write_text(output, written.text, force=force, executable=format == "script")
        console.note(f"Wrote {output}")
    else:
        emit_document(written.text)
    for recipe, image in images:
        note_export(workspace, recipe, image, site.models_dir, output, console, written.caches)
        if workspace.site.signing.trusted and site.registry and not workspace.pushed_image(recipe):
            risk = "never pulls" if is_unchecked_tag(site, image) else "checks no signature of"
            console.warn(
                f"the file {risk} {image}; `imgkit build {recipe.name} --push` records "
                "a signed digest for it to name"
            )
    for warning in written.warnings:
        console.warn(warning)


def _of_recipe(
    workspace: Workspace,
    recipe: Recipe,
    options: LaunchOptions,
    format: Format,
    site: Site,
    cluster: Cluster,
    for_node: str | None,
) -> tuple[Export, list[tuple[Recipe, str]]]:
    image = workspace.launched_image(recipe)
    # A model was sized for certain cards of this host, so its file names those.
    is_model = recipe.name != recipe.path.stem
    sized_for = workspace.launch_here(recipe, options).hardware if is_model else None
    written = export_recipe(
        format,
        recipe,
        image,
        site,
        options,
        cluster,
        for_node,
        engine_limits_logs=docker_limits_logs(workspace.environ),
        hardware=sized_for.layout() if sized_for and sized_for.detected else None,
    )
    return written, [(recipe, image)]


def _of_stack(
    workspace: Workspace,
    reference: str,
    options: LaunchOptions,
    format: Format,
    site: Site,
    cluster: Cluster,
    for_node: str | None,
) -> tuple[Export, list[tuple[Recipe, str]]]:
    if format not in ("compose", "k8s"):
        raise InputError(
            f"a stack cannot be exported as '{format}'",
            fix="use --format compose or k8s; `imgkit bundle` writes a script that starts it",
        )
    if for_node:
        raise InputError("a stack's servers have one node each", fix="leave out --for-node")
    stack = load_stack(workspace.project, reference)
    if format == "k8s":  # a device plugin hands out whole cards
        plan = plan_each_alone(workspace, stack, options, Console())
    else:
        plan = plan_for_idle_host(workspace, stack, options, Console()).plan
    limits_logs = docker_limits_logs(workspace.environ)
    written = export_stack(format, plan, site, cluster, engine_limits_logs=limits_logs)
    return written, [(each.recipe, each.plans[0].image) for each in plan.launches]


def _volume_claim(text: str) -> tuple[str, str]:
    volume, equals, claim = text.partition("=")
    if not equals:
        raise InputError(f"cannot read '{text}'", where="--volume-claim", fix="write VOLUME=CLAIM")
    return volume, claim


def _size(text: str) -> int:
    if size := parse_size(text):
        return size
    raise InputError(f"cannot read '{text}'", where="--memory-request", fix="write it like 32g")
