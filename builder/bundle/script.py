"""The scripts that start a bundle's servers with no imgkit."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.digests import digest_of
from builder.bundle.index import (
    SBOMS,
    WEIGHTS,
    BundledRecipe,
    Contents,
    Index,
    Update,
    split_weights,
    update_volume,
)
from builder.export.document import Export, demanded_secrets
from builder.export.health import health_script
from builder.export.script import write_script
from builder.export.stack import stack_secrets
from builder.launch.docker_run import shell_word
from builder.launch.weights import weights_mounts
from builder.plan.launch import GRACE_SECONDS, Endpoint, Launch, LaunchPlan, Weights
from builder.plan.routes import SERVER_KEY
from builder.plan.stack import StackPlan


class ScriptedLaunch(Struct, frozen=True):
    """A launch that start.sh can start, and the recipe whose image and weights it takes."""

    recipe: BundledRecipe
    launch: Launch


def launch_script(launch: Launch) -> Export:
    """The `script` export without the weights' mounts, whose sources only start.sh can know."""
    plans = (
        replace(
            plan,
            weights=None,
            adapters=(),
            vocabulary=None,
            mounts=tuple(m for m in plan.mounts if m not in weights_mounts(*plan.all_weights)),
        )
        for plan in launch.plans
    )
    return write_script(replace(launch, plans=tuple(plans)))


def start_script(
    index: Index,
    starts: Mapping[str, ScriptedLaunch],
    stacks: Sequence[StackPlan],
    packed: Mapping[str, str],
) -> str:
    """The text of start.sh. It counts the `packed` files, so that a shortened list is noticed.

    A name with a slash is a part of a stack, which only that stack's script starts.
    """
    assert index.contents
    names = [name for name in starts if "/" not in name]
    plans = {stack.name: stack for stack in stacks}
    choices = (_choice(n, each, plans.get(n), index.contents) for n, each in starts.items())
    values = {
        "RECIPES": " ".join(map(shell_word, names)),
        "ONLY_RECIPE": shell_word(names[0] if len(names) == 1 else ""),
        "CHOICES": "\n".join(f"    {line}" for choice in choices for line in choice),
        "ID": digest_of(packed)[:16],
        "FILES": str(len(packed) + 1),
        "REPLACING": filled("replace.sh.in", {}),
        "PREPARING": filled("prepare.sh.in", {}),
    }
    if index.update:
        values["PREPARING"] = filled("update.sh.in", _update_values(index, index.update, packed))
    return filled("start.sh.in", values)


def _update_values(index: Index, update: Update, packed: Collection[str]) -> dict[str, str]:
    assert index.contents

    def table(rows: Iterable[Iterable[str]]) -> str:
        return shell_word("".join("\n" + "\t".join(row) for row in rows))

    images = (
        (name, "sent" if name in update.images else "kept", _layer_list(each.layers))
        for name, each in index.contents.images.items()
    )
    models = {each.weights.folder for each in index.recipes if each.weights}
    files = []
    for name, digest in index.contents.files.items():
        earlier = update.moved.get(name, name)
        if name not in packed and (place := split_weights(earlier, update.commits)):
            kind = "model" if split_weights(name, models) else "companion"
            files.append((digest, kind, name, earlier, place[1]))
        elif name not in packed and name.startswith(f"{SBOMS}/"):
            files.append((digest, "sbom", name, name, name))
    return {
        "EARLIER": shell_word(update.earlier),
        "NOTE": update_volume(update.id),
        "EARLIER_NOTE": update_volume(update.follows) if update.follows else "''",
        "IMAGES": table(images),
        "BORROWED": table((name, " ".join(layers)) for name, layers in update.layers.items()),
        "LEFT_OUT": table(files),
    }


def _layer_list(layers: Iterable[str]) -> str:
    """As `docker image inspect` prints it."""
    return f"[{' '.join(layers)}]"


def filled(template: str, values: Mapping[str, str]) -> str:
    text = Path(__file__).with_name(template).read_text()
    return re.sub(r"@([A-Z_]+)@", lambda blank: values[blank[1]], text)


def _rest_of_mount(plan: LaunchPlan, weights: Weights | None) -> str:
    """The fields of --mount after its source. Empty if the recipe mounts something else there."""
    fields = io.StringIO()
    if weights and weights_mounts(weights)[0] in plan.mounts:
        csv.writer(fields, lineterminator="").writerow([f"target={weights.path}", "readonly"])
    return fields.getvalue()


def _companions(recipe: BundledRecipe, plan: LaunchPlan) -> Iterator[str]:
    """A line for each adapter and vocabulary: the end of its --mount, and its folder."""
    pairs = [(recipe.adapters[each.name], each.weights) for each in plan.adapters]
    pairs += [(recipe.vocabulary, plan.vocabulary)] if recipe.vocabulary and plan.vocabulary else []
    for bundled, weights in pairs:
        if rest := _rest_of_mount(plan, weights):
            yield f"{rest} {WEIGHTS}/{bundled.folder}"


def _choice(
    name: str, start: ScriptedLaunch, stack: StackPlan | None, contents: Contents
) -> Iterator[str]:
    recipe, plan = start.recipe, start.launch.plans[0]
    values = {"image": recipe.image, "layers": _layer_list(contents.images[recipe.image].layers)}
    if "/" not in name:
        values |= _stack_values(stack) if stack else _server_values(start.launch)
    if rest := _rest_of_mount(plan, plan.weights):
        values["mount"] = rest
    if companions := "\n".join(_companions(recipe, plan)):
        values["companions"] = companions
    if recipe.weights:
        values["folder"] = f"{WEIGHTS}/{recipe.weights.folder}"
    # Always in quotes, or a recipe named `esac` would end the statement.
    yield "'" + name.replace("'", "'\\''") + "')"
    yield from (f"    {key}={shell_word(value)}" for key, value in values.items())
    if len(start.launch.plans) > 1:
        for each in start.launch.plans:
            assert each.node
            yield f'    [ "${{2-}}" != {shell_word(each.node.address)} ] || container={each.name}'
    yield "    ;;"


def _stack_values(stack: StackPlan) -> dict[str, str]:
    grace = max(stack.routes.drain_seconds, GRACE_SECONDS)
    secrets = (name for name in stack_secrets(stack) if name != SERVER_KEY)
    return {"stack": stack.name, "grace": str(grace), "secrets": " ".join(secrets)}


def _server_values(launch: Launch) -> dict[str, str]:
    """What --replace needs. A head answers only once all its nodes run, so none is waited for."""
    values = {
        "grace": str(GRACE_SECONDS),
        "secrets": " ".join(launch.plans[0].secrets),
        "required": " ".join(demanded_secrets(launch)),
    }
    if len(launch.plans) == 1:
        values["container"] = launch.plans[0].name
        if endpoint := launch.plans[0].endpoint:
            values |= {"is_ready": _ready_line(endpoint), "seconds": str(endpoint.start_timeout)}
    return values


def _ready_line(endpoint: Endpoint) -> str:
    """In an image with no HTTP client, an open port must do."""
    asks, listens = health_script(endpoint), health_script(replace(endpoint, health=None))
    has_client = "command -v curl || command -v python3 || command -v python"
    return f"if {has_client}; then {asks}; else {listens}; fi" if endpoint.health else listens
