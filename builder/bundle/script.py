"""The scripts that start a bundle's servers with no imgkit."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from builder.bundle.index import WEIGHTS, BundledRecipe
from builder.export.document import Export
from builder.export.script import write_script
from builder.launch.docker_run import shell_word
from builder.launch.weights import weights_mounts
from builder.plan.launch import Launch, LaunchPlan, Weights

Layers = Mapping[str, tuple[str, ...]]  # by image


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


def start_script(starts: Mapping[str, ScriptedLaunch], layers: Layers, files: int) -> str:
    """The text of start.sh. `files` counts the checksums, so that a shortened list is noticed.

    A name with a slash is a part of a stack, which only that stack's script starts.
    """
    names = [name for name in starts if "/" not in name]
    choices = (_choice(name, each, layers) for name, each in starts.items())
    values = {
        "RECIPES": " ".join(map(shell_word, names)),
        "ONLY_RECIPE": shell_word(names[0] if len(names) == 1 else ""),
        "CHOICES": "\n".join(f"    {line}" for choice in choices for line in choice),
        "FILES": str(files),
    }
    return filled("start.sh.in", values)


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


def _choice(name: str, start: ScriptedLaunch, layers: Layers) -> Iterator[str]:
    recipe, plan = start.recipe, start.launch.plans[0]
    values = {"image": recipe.image, "layers": f"[{' '.join(layers[recipe.image])}]"}
    if rest := _rest_of_mount(plan, plan.weights):
        values["mount"] = rest
    if companions := "\n".join(_companions(recipe, plan)):
        values["companions"] = companions
    if recipe.weights:
        values["folder"] = f"{WEIGHTS}/{recipe.weights.folder}"
    # Always in quotes, or a recipe named `esac` would end the statement.
    yield "'" + name.replace("'", "'\\''") + "')"
    yield from (f"    {key}={shell_word(value)}" for key, value in values.items())
    yield "    ;;"
