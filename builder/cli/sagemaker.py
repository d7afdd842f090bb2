"""`imgkit sagemaker`: try, deploy, watch and delete an endpoint.

`bench` imports this module too, so whatever loads boto3 or the Docker SDK is imported late.
"""

import time
from collections import deque
from typing import TYPE_CHECKING, Any

import click

from builder.check.preflight import preflight
from builder.cli.console import Console, emit, emit_json, emit_table, say
from builder.cli.options import (
    json_option,
    name_argument,
    override_options,
    pass_workspace,
    skip_option,
)
from builder.cli.verdict import show_findings
from builder.common.errors import HostError, WorkError
from builder.plan.findings import require_ok
from builder.plan.launch import LaunchOptions
from builder.recipe.models import is_model, model_source
from builder.recipe.schema import Recipe
from builder.workspace import Workspace

if TYPE_CHECKING:
    from builder.sagemaker.container import Adapted
    from builder.sagemaker.endpoint import SageMakerEndpoint

_SCHEME = "sagemaker://"
_FOLLOW_SECONDS = 3
_DRY_RUN_REGIONS = {"aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"}

region_option = click.option("--region", metavar="NAME", help="[default: your AWS configuration's]")


@click.group()
def sagemaker() -> None:
    """Run a recipe as an Amazon SageMaker endpoint."""


@sagemaker.command()
@name_argument
@override_options
@skip_option
@json_option
@pass_workspace
def local(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...],
    skip: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run the image on this host as SageMaker would, and check the contract."""
    from builder.engine.connection import connect
    from builder.sagemaker.local import check_locally

    recipe = workspace.recipe(reference, overrides, reporter=Console())
    adapted, engine = _adapted(workspace, recipe, LaunchOptions()), connect(workspace.environ)
    if not engine.is_local:
        raise HostError(f"the engine is at {engine.url}", fix="run this on the engine's host")
    # The server's own port is inside the container.
    report = preflight(workspace, adapted.launch, engine=engine, skip=(*skip, "port-in-use"))
    show_findings(report.findings)
    require_ok(report.findings, recipe.name, "here")
    passed = check_locally(workspace, adapted, engine, Console())
    if as_json:
        emit_json({"image": adapted.image, "passed": passed})
        return
    rows = ((each.check, f"{each.seconds:.1f} s", f"{each.limit_seconds} s") for each in passed)
    emit_table(("passed", "took", "limit"), rows)
    emit(f"\n{adapted.image} keeps SageMaker's contract.")


@sagemaker.command()
@name_argument
@override_options
@click.option(
    "--role", required=True, metavar="ARN", help="The IAM role that the endpoint runs as."
)
@click.option(
    "--instance",
    "hardware",
    metavar="TYPE",
    callback=lambda context, option, text: text and text.strip().lower().removeprefix("ml."),
    help="[default: the recipe's, or else the smallest that fits]",
)
@click.option("--name", metavar="NAME", help="The endpoint's name.  [default: the recipe's]")
@region_option
@click.option("--bucket", metavar="NAME", help="[default: sagemaker-REGION-ACCOUNT]")
@click.option("--repository", metavar="HOST/NAME", help="[default: in the role's account's ECR]")
@click.option("--dry-run", is_flag=True, help="Print the requests, and ask AWS nothing.")
@skip_option
@json_option
@pass_workspace
def deploy(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...],
    hardware: str | None,
    skip: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Push the image, upload the weights, and create or update the endpoint."""
    from builder.sagemaker import deploy as deploying
    from builder.sagemaker.account import Account
    from builder.sagemaker.instances import choose_instance, hardware_for_model, instance_for_model
    from builder.sagemaker.plan import endpoint_name, parse_bucket, parse_role

    role, console = parse_role(flags["role"]), Console()
    assumed = _DRY_RUN_REGIONS.get(role.partition, "us-east-1") if dry_run else None
    account = Account(workspace.environ, flags["region"], assumed)
    account.require_partition(role.partition)
    options = LaunchOptions()
    if is_model(reference, workspace.project):
        hardware = hardware or instance_for_model(workspace, reference, overrides, console)
        options = LaunchOptions(hardware=hardware_for_model(workspace, hardware, overrides))
    recipe = workspace.recipe(reference, overrides, options=options, reporter=console)
    instance = choose_instance(workspace, recipe, hardware, skip, console)
    if instance.report:
        show_findings(instance.report.findings)
        require_ok(instance.report.findings, recipe.name, f"on {instance.type}")
    else:
        console.warn(
            f"imgkit does not know the memory of {instance.type}, and cannot check the fit"
        )
    wanted = deploying.Deployment(
        adapted=_adapted(workspace, recipe, instance.options),
        instance=instance,
        name=endpoint_name(recipe.name if flags["name"] is None else flags["name"]),
        role=role,
        repository=flags["repository"],
        bucket=flags["bucket"] and parse_bucket(flags["bucket"]),
    )
    if dry_run:
        if not as_json:
            say(f"In {account.region}, imgkit would push the image, upload the weights, and call:")
        emit_json(deploying.plan_deployment(workspace, wanted, account.region))
        return
    if flags["name"] is None:  # a name that the user chose is theirs to reuse
        _endpoint(workspace, reference, account.region)
    say(f"An endpoint costs money for every hour until `imgkit sagemaker delete {wanted.name}`")
    done = deploying.deploy(workspace, wanted, account, console)
    if as_json:
        emit_json(done)
    else:
        emit(f"{done.endpoint} {done.status}: in service on {done.instance} in {done.region}")
        say(f"Ask it: AWS_REGION={done.region} imgkit chat sagemaker://{done.endpoint} Hello")


@sagemaker.command()
@name_argument
@region_option
@json_option
@pass_workspace
def status(workspace: Workspace, reference: str, region: str | None, as_json: bool) -> None:
    """Say whether an endpoint is in service."""
    endpoint = _endpoint(workspace, reference, region)
    if (found := endpoint.status()) is None:
        message = f"there is no endpoint {endpoint.name} in {endpoint.account.region}"
        raise WorkError(message, fix="check the name and --region")
    if as_json:
        emit_json(found)
        return
    row = (found.endpoint, found.region, found.status, found.config, found.failure or "-")
    emit_table(("endpoint", "region", "status", "config", "last failure"), [row])


@sagemaker.command()
@name_argument
@region_option
@click.option("--since", type=click.IntRange(1), metavar="MINUTES", help="Only the last minutes.")
@click.option("--tail", type=click.IntRange(0), metavar="N", help="Only the last N lines.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing new lines.")
@pass_workspace
def logs(
    workspace: Workspace,
    reference: str,
    region: str | None,
    since: int | None,
    tail: int | None,
    follow: bool,
) -> None:
    """Print an endpoint's log, also after it is deleted."""
    from builder.sagemaker.logs import EndpointLog

    endpoint = _endpoint(workspace, reference, region)
    log = EndpointLog(endpoint.account, endpoint.name, since and since * 60)
    count = 0
    for line in log.new_lines() if tail is None else deque(log.new_lines(), tail):
        emit(line)
        count += 1
    if not (count or follow):
        say(f"{endpoint.name} has no such lines in {endpoint.account.region}")
    while follow:
        time.sleep(_FOLLOW_SECONDS)
        for line in log.new_lines():
            emit(line)


@sagemaker.command()
@name_argument
@region_option
@json_option
@pass_workspace
def delete(workspace: Workspace, reference: str, region: str | None, as_json: bool) -> None:
    """Remove an endpoint that imgkit made, with its configs and models."""
    from builder.sagemaker.deploy import delete as delete_endpoint

    endpoint = _endpoint(workspace, reference, region)
    removed = delete_endpoint(endpoint, Console())
    if as_json:
        emit_json(
            {"endpoint": endpoint.name, "region": endpoint.account.region, "removed": removed}
        )
    elif removed:
        emit("\n".join(f"Removed {each}" for each in removed))
        say("Its image in ECR, its weights in S3 and its log are kept")
    else:
        say(
            f"There is no endpoint {endpoint.name} in {endpoint.account.region}",
            "warning:",
            "yellow",
        )


def open_bridge(workspace: Workspace, address: str) -> tuple[str, str] | None:
    """For sagemaker://ENDPOINT, a URL and its API key, which last until the command ends."""
    if not address.startswith(_SCHEME):
        return None
    from builder.sagemaker.bridge import bridge

    name = address.removeprefix(_SCHEME).rstrip("/")
    return click.get_current_context().with_resource(bridge(name, workspace.environ))


def _adapted(workspace: Workspace, recipe: Recipe, options: LaunchOptions) -> "Adapted":
    from builder.sagemaker.container import adapt

    adapted = adapt(workspace, recipe, options)
    for warning in adapted.warnings:
        say(warning, "warning:", "yellow")
    return adapted


def _endpoint(workspace: Workspace, reference: str, region: str | None) -> "SageMakerEndpoint":
    """The endpoint for a recipe, a model or an endpoint's name. Another model's is refused."""
    from builder.sagemaker.account import Account
    from builder.sagemaker.endpoint import SageMakerEndpoint
    from builder.sagemaker.plan import endpoint_name
    from builder.service.instances import recipe_name

    name = recipe_name(workspace.project, reference.removeprefix(_SCHEME))
    endpoint = SageMakerEndpoint(Account(workspace.environ, region), endpoint_name(name))
    if not reference.startswith(_SCHEME) and is_model(reference, workspace.project):
        endpoint.require_model(model_source(reference, workspace.project))
    return endpoint
