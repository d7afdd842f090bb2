"""The scripts that start a bundle's servers with no imgkit."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from builder.bundle.index import WEIGHTS, BundledRecipe, Index
from builder.export.document import Export
from builder.export.script import write_script
from builder.launch.docker_run import shell_word
from builder.launch.weights import weights_mounts
from builder.plan.launch import Launch, LaunchPlan
from builder.recipe.values import Mount

Layers = Mapping[str, tuple[str, ...]]  # by image


def launch_script(launch: Launch) -> Export:
    """The `script` export without the weights' mount, whose source only start.sh can know."""
    plans = (
        replace(
            plan,
            weights=None,
            mounts=tuple(m for m in plan.mounts if m not in weights_mounts(plan.weights)),
        )
        for plan in launch.plans
    )
    return write_script(replace(launch, plans=tuple(plans)))


def start_script(index: Index, launches: Mapping[str, Launch], layers: Layers, files: int) -> str:
    """The text of start.sh. `files` counts the checksums, so that a shortened list is noticed."""
    names = [recipe.name for recipe in index.recipes]
    choices = (_choice(each, layers, launches[each.name].plans[0]) for each in index.recipes)
    values = {
        "RECIPES": " ".join(map(shell_word, names)),
        "ONLY_RECIPE": shell_word(names[0] if len(names) == 1 else ""),
        "CHOICES": "\n".join(f"    {line}" for choice in choices for line in choice),
        "FILES": str(files),
    }
    template = Path(__file__).with_name("start.sh.in").read_text()
    return re.sub(r"@([A-Z_]+)@", lambda blank: values[blank[1]], template)


def weights_mount(plan: LaunchPlan) -> Mount | None:
    """The weights' mount. None with no weights, or if the recipe mounts something else there."""
    mount = plan.weights and Mount(str(plan.weights.folder), plan.weights.path, read_only=True)
    return mount if mount and weights_mounts(plan.weights)[0] in plan.mounts else None


def _choice(recipe: BundledRecipe, layers: Layers, plan: LaunchPlan) -> Iterator[str]:
    values = {"image": recipe.image, "layers": f"[{' '.join(layers[recipe.image])}]"}
    if mount := weights_mount(plan):
        fields = io.StringIO()
        csv.writer(fields, lineterminator="").writerow([f"target={mount.target}", "readonly"])
        values["mount"] = fields.getvalue()
    if recipe.weights:
        values["folder"] = f"{WEIGHTS}/{recipe.weights.folder}"
    # Always in quotes, or a recipe named `esac` would end the statement.
    yield "'" + recipe.name.replace("'", "'\\''") + "')"
    yield from (f"    {name}={shell_word(value)}" for name, value in values.items())
    yield "    ;;"
