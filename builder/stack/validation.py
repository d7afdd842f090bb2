"""`imgkit validate` for a stack: all that can be told with no host and no model's files."""

from builder.plan.launch import LaunchOptions, StackRole
from builder.recipe.models import is_model
from builder.stack.entries import entry_recipe
from builder.stack.gateway import plan_gateway
from builder.stack.schema import Stack
from builder.workspace import Workspace


def validate_stack(workspace: Workspace, stack: Stack) -> None:
    plan_gateway(workspace, stack, no_key=False)
    for index, keys in enumerate(stack.servers):
        options = LaunchOptions(role=StackRole(stack.name, keys.aliases))
        if not is_model(keys.recipe, workspace.project):
            workspace.launch(entry_recipe(workspace, stack, index, options), options)
