"""`imgkit ps`: each container, and whether it is doing its job."""

from collections.abc import Sequence

from msgspec import Struct

from builder.common.errors import HostError, ImgkitError
from builder.common.parallel import parallel_map
from builder.plan.launch import MODEL_LABEL, NODE_LABEL, RECIPE_LABEL
from builder.recipe.values import Selection
from builder.service.identity import is_meant
from builder.service.instances import Instance, find_instances, recipe_name, require_known
from builder.service.liveness import Liveness, liveness
from builder.service.reaching import server_of
from builder.service.readiness import endpoint_of
from builder.service.record import has_recipe_changed
from builder.service.sharing import cards_of
from builder.service.waiting import can_be_asked
from builder.stack.schema import is_stack
from builder.workspace import Workspace


class ContainerStatus(Struct, frozen=True, kw_only=True):
    name: str
    recipe: str
    container: str
    state: str
    exit_code: int | None
    url: str | None
    model: str | None
    node: str | None
    stack: str | None
    image: str
    started: str
    answers: bool | None  # None if there is nothing to ask from here, or no way to tell
    busy: bool  # it works on other requests, and ours had to wait
    problem: str | None  # why it does not answer
    devices: Selection
    restarts: int
    restart_policy: str
    recipe_changed: bool | None
    rollback_image: str | None


def statuses(
    workspace: Workspace, references: Sequence[str] = ()
) -> tuple[list[ContainerStatus], list[HostError]]:
    """The status of the named launches, or of all; and the errors of engines that do not answer."""
    found, silent = find_instances(workspace, previous=True)
    if names := {recipe_name(workspace.project, each): each for each in references}:
        found = [each for each in found if each.name in names or each.stack in names]
        others = {
            each.name
            for each in found
            if not (
                each.container.replaced_as
                or each.stack
                or is_meant(workspace, names[each.name], each.container)
            )
        }
        found = [each for each in found if each.name not in others]
        for absent in names.keys() - {name for each in found for name in (each.name, each.stack)}:
            if not is_stack(names[absent], workspace.project):
                require_known(workspace, names[absent])
    kept = [each for each in found if each.container.replaced_as and not each.container.is_running]
    images = {each.name: each.container.image for each in kept}
    shown = [each for each in found if each not in kept]
    rows = parallel_map(
        lambda each, _: _status(workspace, each, images.get(each.name)), shown, workers=32
    )
    return rows, silent


def _status(
    workspace: Workspace, instance: Instance, rollback_image: str | None
) -> ContainerStatus:
    container, cards = instance.container, cards_of(instance.container)
    found, has_tls = _ask(workspace, instance)
    url = instance.address
    return ContainerStatus(
        name=instance.name,
        recipe=container.labels[RECIPE_LABEL],
        container=container.name,
        state=container.state,
        exit_code=None if container.is_running else container.exit_code,
        url=url.replace("http:", "https:", 1) if url and has_tls else url,
        model=container.labels.get(MODEL_LABEL),
        node=container.labels.get(NODE_LABEL),
        stack=instance.stack,
        image=container.image,
        started=container.started,
        answers=found.answers,
        busy=found.is_busy,
        problem=found.problem and next(instance.redacted([found.problem])),
        devices=cards[1] if cards else (),
        restarts=container.restarts,
        restart_policy=container.restart_policy,
        recipe_changed=has_recipe_changed(container, workspace.environ),
        rollback_image=rollback_image,
    )


def _ask(workspace: Workspace, instance: Instance) -> tuple[Liveness, bool]:
    """How the container's server is doing, and whether it spoke TLS."""
    if (endpoint := endpoint_of(instance)) is None:
        return Liveness(None), False
    if instance.container.state != "running":
        return Liveness(False, f"the container's state is {instance.container.state}"), False
    try:
        if not can_be_asked(workspace, instance, endpoint):
            return Liveness(None), False
        server = server_of(workspace, instance)
        return liveness(server, instance, endpoint), server.has_tls
    except ImgkitError as error:
        return Liveness(False, error.message), False
