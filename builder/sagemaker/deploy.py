"""`imgkit sagemaker deploy` and `delete`."""

from collections import deque
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from builder.common.errors import ImgkitError, InputError, WorkError
from builder.common.reporting import Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.launch.weights import weight_formats
from builder.recipe.schema import Recipe
from builder.recipe.source import parse_source
from builder.sagemaker.account import Account
from builder.sagemaker.container import Adapted
from builder.sagemaker.endpoint import EndpointStatus, SageMakerEndpoint
from builder.sagemaker.image import image_in_registry, push_image
from builder.sagemaker.instances import InstanceChoice
from builder.sagemaker.logs import EndpointLog
from builder.sagemaker.plan import RECIPE_TAG, Requests, Role, endpoint_name, plan_requests, tags
from builder.sagemaker.weights import ensure_bucket, planned_weights, store_weights
from builder.workspace import Workspace

_LINES_SHOWN = 25
_LINES_DIAGNOSED = 20_000
_CLOCK_SECONDS = 60  # by which this host's clock may be ahead of AWS's


class Deployment(Struct, frozen=True, kw_only=True):
    """What is to be deployed, and where. None takes the account's usual place."""

    adapted: Adapted
    instance: InstanceChoice
    name: str
    role: Role
    repository: str | None
    bucket: str | None


class Deployed(Struct, frozen=True):
    endpoint: str
    region: str
    status: Literal["created", "updated", "unchanged"]
    instance: str
    image: str
    weights: str | None


def plan_deployment(workspace: Workspace, wanted: Deployment, region: str) -> Requests:
    """The requests that `deploy` would send, worked out with no call to AWS."""
    adapted, report = wanted.adapted, wanted.instance.report
    image = image_in_registry(workspace, adapted, wanted.role, region, wanted.repository)
    weights = None
    if planned := adapted.plan.weights:
        on_each = (report and report.memory.weights_mib) or 0
        size = (on_each * len(adapted.plan.device_ids)) << 20
        source = parse_source(planned.source)
        weights = planned_weights(workspace, source, _bucket(wanted, region), size)
    return plan_requests(
        adapted, wanted.name, wanted.role, wanted.instance.type, str(image), weights
    )


def deploy(
    workspace: Workspace, wanted: Deployment, account: Account, reporter: Reporter
) -> Deployed:
    adapted, region = wanted.adapted, account.region
    endpoint = SageMakerEndpoint(account, wanted.name)
    plan_deployment(workspace, wanted, region)  # so that its faults show before any upload
    _require_same_recipe(endpoint.own_status(), adapted.launch.recipe.name)
    image = image_in_registry(workspace, adapted, wanted.role, region, wanted.repository)
    image = push_image(workspace, adapted, image, account, reporter)
    weights = None
    if planned := adapted.plan.weights:
        if wanted.bucket is None:
            ensure_bucket(account, _bucket(wanted, region), wanted.role.account, reporter)
        source = parse_source(planned.source)
        format = weight_formats(adapted.launch.recipe, adapted.launch.options.args)[0]
        weights = store_weights(
            workspace, source, format, _bucket(wanted, region), account, reporter
        )
    kind = wanted.instance.type
    requests = plan_requests(adapted, wanted.name, wanted.role, kind, str(image), weights)
    status = _put_in_service(workspace, endpoint, requests, adapted.launch.recipe, reporter)
    return Deployed(wanted.name, region, status, kind, str(image), weights.uri if weights else None)


def delete(endpoint: SageMakerEndpoint, reporter: Reporter) -> list[str]:
    """Remove the endpoint and list what went. The image and weights stay: others may share them."""
    removed = [f"endpoint {endpoint.name}"] if endpoint.own_status() else []
    if removed:
        endpoint.delete(reporter)
    return removed + endpoint.remove_unused()


def _bucket(wanted: Deployment, region: str) -> str:
    """The chosen bucket, or else the one that AWS's managed policy for SageMaker can read."""
    return wanted.bucket or f"sagemaker-{region}-{wanted.role.account}"


def _require_same_recipe(found: EndpointStatus | None, recipe_name: str) -> None:
    """Refuse to replace another recipe's endpoint, unless the user chose the endpoint's name."""
    if found is None or found.recipe == tags(found.endpoint, recipe_name)[RECIPE_TAG]:
        return
    if found.endpoint == endpoint_name(recipe_name):  # two recipes' names can give the same one
        raise InputError(
            f"this endpoint serves another recipe, '{found.recipe}'",
            where=f"{found.endpoint} in {found.region}",
            fix="choose another name with --name, or delete it first",
        )


def _put_in_service(
    workspace: Workspace,
    endpoint: SageMakerEndpoint,
    requests: Requests,
    recipe: Recipe,
    reporter: Reporter,
) -> Literal["created", "updated", "unchanged"]:
    config = requests.create_endpoint["EndpointConfigName"]
    endpoint.own_status()  # again, since an upload can take hours
    before = endpoint.wait(reporter)
    if before and before.status == "Failed":
        reporter.note(f"Deleting the failed {endpoint.name}, which cannot be updated")
        endpoint.delete(reporter)
        before = None
    if before and (before.status, before.config) == ("InService", config):
        endpoint.remove_unused()  # of an update that an interrupted deploy began
        return "unchanged"
    log = EndpointLog(endpoint.account, endpoint.name, _CLOCK_SECONDS)
    recent: deque[str] = deque(maxlen=_LINES_DIAGNOSED)

    def read_log() -> None:
        with suppress(ImgkitError):  # these credentials may not read it
            for line in log.new_lines():
                recent.append(line)
                reporter.output(line)

    try:
        endpoint.start(requests, is_update=before is not None)
        after = endpoint.wait(reporter, read_log)
    except (ImgkitError, KeyboardInterrupt):
        _clean_up(endpoint, reporter)
        raise
    if after and (after.status, after.config) == ("InService", config):
        endpoint.remove_unused()
        return "updated" if before else "created"
    read_log()
    error = _failure(endpoint.name, after, is_update=before is not None)
    error.details = tuple(recent)[-_LINES_SHOWN:]
    _clean_up(endpoint, reporter)
    raise explained(workspace, error, recent, setup=Setup(recipe))


def _failure(name: str, after: EndpointStatus | None, *, is_update: bool) -> WorkError:
    if after is None:
        return WorkError(f"someone deleted {name} while it was starting")
    reason = after.failure or "SageMaker gives no reason"
    fix = "try the image on a host of your own, with `imgkit sagemaker local`"
    if is_update and after.status == "InService":
        return WorkError(f"the update failed, and {name} still serves as before: {reason}", fix=fix)
    return WorkError(f"{name} is {after.status}: {reason}", fix=fix)


def _clean_up(endpoint: SageMakerEndpoint, reporter: Reporter) -> None:
    """Remove what a failed deploy left. SageMaker cannot be stopped midway, so warn of the rest."""
    name = endpoint.name
    advice = f"it costs money until you run `imgkit sagemaker delete {name}`"
    try:
        found = endpoint.status()
        if found and found.status == "Failed":
            endpoint.delete(reporter)
            reporter.note(f"Removed endpoint {name}")
        elif found and found.status != "InService":
            reporter.warn(f"{name} is {found.status}, and `deploy` waits for it again; {advice}")
        for each in endpoint.remove_unused():
            reporter.note(f"Removed {each}")
    except ImgkitError as error:
        reporter.warn(f"{name} may be left behind ({error.message}); {advice}")
