"""Whether a command was given a stack, or one of a stack's servers."""

from contextlib import suppress

from builder.common.errors import HostError
from builder.engine import containers
from builder.engine.connection import connect
from builder.plan.launch import MODEL_LABEL
from builder.recipe.project import is_path
from builder.service.instances import Instance
from builder.service.stack.observing import present_instances
from builder.stack.schema import is_stack, stack_name
from builder.workspace import Workspace


def named_stack(workspace: Workspace, reference: str) -> str | None:
    """The stack that `reference` names. Its containers outlive its file."""
    if is_stack(reference, workspace.project):
        return stack_name(reference)
    found = _in_a_stack(workspace, reference)
    return reference if found and found.is_gateway else None


def named_member(workspace: Workspace, reference: str) -> Instance | None:
    found = _in_a_stack(workspace, reference)
    return found if found and found.is_behind_gateway else None


def only_model(workspace: Workspace, reference: str) -> str | None:
    """The model of a stack that has just one, under however many names."""
    if not (stack := named_stack(workspace, reference)):
        return None
    servers = (each for each in present_instances(workspace, stack) if each.is_behind_gateway)
    models = {each.container.labels[MODEL_LABEL] for each in servers}
    return models.pop() if len(models) == 1 else None


def _in_a_stack(workspace: Workspace, name: str) -> Instance | None:
    with suppress(HostError):  # the command itself says so
        if name and not is_path(name):
            engine = connect(workspace.environ)
            found = [Instance(engine, each) for each in containers.list_ours(engine, name)]
            stacked = [each for each in found if each.stack]
            return max(stacked, key=lambda each: each.container.is_running, default=None)
    return None
