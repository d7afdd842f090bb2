"""A stack in a bundle: its file, and a recipe for each server that needs no store and no --set."""

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.resolved import with_value, without_keys, yaml_text
from builder.common.reporting import Reporter
from builder.files import Sequence, YamlNode
from builder.files.nodes import find, from_python
from builder.plan.launch import LaunchOptions
from builder.plan.stack import StackMember, StackPlan
from builder.recipe.models import is_model
from builder.recipe.schema import Recipe
from builder.stack.demands import Demand
from builder.stack.elsewhere import plan_for_idle_host
from builder.stack.entries import entry_recipe
from builder.stack.gateway import RECIPE
from builder.stack.schema import Stack
from builder.workspace import Workspace

_HEADER = "# Written by `imgkit bundle`. Each model and each `set` became a recipe of its own.\n"


class PortableStack(Struct, frozen=True):
    stack: Stack
    file: bytes
    plan: StackPlan  # for the start script
    recipes: dict[str, Recipe]  # by the name of each launch in the plan


def portable_stack(
    workspace: Workspace, stack: Stack, options: LaunchOptions, reporter: Reporter
) -> PortableStack:
    """The stack as another site needs it. Its file stays as it is, if it names only recipes."""
    placed = plan_for_idle_host(workspace, stack, options, reporter)
    recipes = {stack.name: workspace.recipe(RECIPE)}
    listed = find(stack.tree, "servers")
    assert isinstance(listed, Sequence)
    entries = list(listed.items)
    for demand in dict.fromkeys(placed.demands.values()):
        copies = [m for m in placed.plan.members if placed.demands[m.name] is demand]
        recipe, keys = _recipe(workspace, stack, demand, copies), stack.servers[demand.index]
        recipes |= {each.launch.name: recipe for each in copies}
        if keys.recipe != recipe.name:
            entries[demand.index] = _entry(entries[demand.index], recipe.name, demand.name)
    if tuple(entries) == listed.items:
        return PortableStack(stack, stack.path.read_bytes(), placed.plan, recipes)
    tree = with_value(stack.tree, ("servers",), Sequence(tuple(entries), listed.at))
    return PortableStack(stack, (_HEADER + yaml_text(tree)).encode(), placed.plan, recipes)


def _recipe(
    workspace: Workspace, stack: Stack, demand: Demand, copies: list[StackMember]
) -> Recipe:
    """The entry's recipe, under a name of its own if the project has no such file."""
    keys, name = stack.servers[demand.index], f"{stack.name}-{demand.name}"
    if not is_model(keys.recipe, workspace.project):
        recipe = entry_recipe(workspace, stack, demand.index, LaunchOptions())
        return replace(recipe, name=name) if keys.set else recipe
    # `up` fits a model to its share, and never a recipe. The share itself is for `up` to give.
    least = min(copies, key=lambda each: (each.role.share, each.role.host_bytes))
    recipe, work = least.launch.recipe, demand.context.work
    tree, args = recipe.tree, find(recipe.tree, "serve", "args")
    if args and demand.takes_any_more and least.role.share < 1 and work.model and work.model.shape:
        told = work.share_args(work.model.shape, demand.context.profile, least.role.share)
        tree = with_value(tree, ("serve", "args"), without_keys(args, *told))
    return replace(recipe, name=name, tree=tree)


def _entry(written: YamlNode, recipe: str, name: str) -> YamlNode:
    entry = written if find(written, "recipe") else from_python({}, written.at)
    entry = with_value(without_keys(entry, "set"), ("recipe",), recipe)
    is_named_anew = not find(entry, "name") and name != recipe
    return with_value(entry, ("name",), name) if is_named_anew else entry
