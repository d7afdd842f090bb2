"""Compares the parsers that imgkit chooses with those of vLLM's own recipes, by each model's id.

    python -m scripts.compare_recipes DIR

DIR is an unpacked source package of vLLM. No model's files are read, and no network is used. The
script lists each difference, so it also shows which models a new release adds. It exits with 1 if
imgkit chooses a parser that the release lacks.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import yaml

from builder.plan.scripts import flag_values
from builder.servers.model_needs import model_needs
from builder.workspace import Workspace
from scripts.flag_values import values_in

FLAGS = ("tool-call-parser", "reasoning-parser")


def their_recipes(source: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each text model's id, and the flags of its recipe with tool calls and reasoning on."""
    for file in sorted(source.glob("recipes/models/*/*.yaml")):
        recipe = yaml.safe_load(file.read_text())
        features = recipe.get("features") or {}
        words = [*(recipe["model"].get("base_args") or ())]
        for name in ("tool_calling", "reasoning"):
            words += features.get(name, {}).get("args") or ()
        flags = flag_values([str(word) for word in words])
        if "text" in recipe["meta"]["tasks"] or flags.keys() & FLAGS:
            yield recipe["model"]["model_id"], flags


def our_flags(workspace: Workspace, model: str, release: str) -> dict[str, str | bool]:
    settings = [f"model.source=hf://{model}", f"image.base=vllm/vllm-openai:v{release}"]
    recipe = workspace.recipe("vllm-cuda", settings, parents=True)
    return {each.name: each.value for each in model_needs(recipe, None).lacking}


def main(folder: str) -> int:
    source, workspace, counts = Path(folder), Workspace(), Counter[str]()
    release = re.findall(r"(?m)^Version: (\S+)", (source / "PKG-INFO").read_text())[0]
    known = values_in("vllm", source)
    for model, flags in their_recipes(source):
        chosen = our_flags(workspace, model, release)
        counts["models"] += 1
        for flag in FLAGS:
            theirs, ours = flags.get(flag), chosen.get(flag)
            if ours and ours not in known[flag]:
                verdict = "unknown to the release"
            elif theirs == ours:
                verdict = "same" if ours else "neither"
            else:
                verdict = "different" if theirs and ours else "only ours" if ours else "only theirs"
            counts[verdict] += 1
            counts["theirs"] += bool(theirs)
            if verdict not in ("same", "neither"):
                print(f"{verdict}: {model} --{flag}: theirs {theirs}, ours {ours}")
    print(
        f"vLLM {release}, {counts['models']} models: {counts['same']} of their {counts['theirs']} "
        f"parsers agree ({counts['same'] / counts['theirs']:.1%}), {counts['different']} differ "
        f"and {counts['only theirs']} are left out. imgkit adds {counts['only ours']}, and "
        f"{counts['unknown to the release']} of its parsers are unknown to the release."
    )
    return int(counts["unknown to the release"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
