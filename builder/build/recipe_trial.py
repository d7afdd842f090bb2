"""Tries a recipe's patches where its build would apply them, and builds only if it has to."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

import msgspec

from builder.build.patch_probe import check_in_image
from builder.build.trial_builds import starting_point, trial_build, with_steps
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.instructions import pip_list
from builder.dockerfile.pins import Pins, package_name, required_names
from builder.dockerfile.templates import own_templates
from builder.engine.connection import Engine
from builder.files import Location
from builder.patch import load_patch
from builder.patch.checking import DeepResult
from builder.recipe.parts import patch_folders
from builder.recipe.schema import Recipe
from builder.recipe.steps import Pip, Step
from builder.workspace import Workspace


def try_patches(
    workspace: Workspace,
    engine: Engine,
    recipe: Recipe,
    pins: Pins | None,
    reporter: Reporter,
    *,
    installed: Collection[str] = (),
) -> list[DeepResult]:
    """A result for each patch, on the base that `pins` name, or else on the recipe's.

    A patch to something that a step brings is tried once the steps up to that one are built.
    `installed` are packages that the steps are known to install, beside those in `pins`.
    """
    image, steps = recipe.image, recipe.image.steps
    folders = patch_folders(workspace.project, recipe)
    patches = {number: folders[step.patch] for number, step in enumerate(steps) if step.patch}
    installed = {*installed, *(pins.pip if pins else ()), *(pins.pip_from_source if pins else ())}

    def check(on: str, built: int) -> dict[int, DeepResult]:
        later = {number: folder for number, folder in patches.items() if number >= built}
        asked = [*later.values()]
        answer = check_in_image(engine, on, image.python, asked, "--in-depth", user=image.user)
        return dict(zip(later, msgspec.convert(answer, list[DeepResult]), strict=True))

    if not patches:
        return []
    with starting_point(workspace, engine, recipe, pins, reporter) as start:
        try:
            results = check(start, 0)
        except WorkError:
            if not min(patches):  # or else a step may install Python itself
                raise
            results = {
                number: DeepResult(patch=folder.name, status="failed", package=None)
                for number, folder in patches.items()
            }
    needs = {_steps_needed(recipe, n, patches[n], each, installed) for n, each in results.items()}
    if own_templates(workspace.project, recipe) and not all(r.roots for r in results.values()):
        needs.add(0)
    for count in sorted(need for need in needs if need is not None):
        reporter.note("A patch edits what the build itself brings, so that part is built first")
        fitting = [n for n in range(count) if n not in results or not results[n].error]
        with trial_build(workspace, engine, with_steps(recipe, fitting), pins, reporter) as plan:
            results |= check(plan.image, count)
    return list(results.values())


def _steps_needed(
    recipe: Recipe, number: int, folder: Path, result: DeepResult, installed: Collection[str]
) -> int | None:
    """How many steps reach the last one that may bring or change what a patch edits."""
    patch = load_patch(folder)
    spellings = (result.distribution, patch.package and patch.package.partition(".")[0])
    names = {package_name(name) for name in spellings if name}
    is_kept = not names.isdisjoint(map(package_name, recipe.image.keep))
    lacks_a_file = any(result.before[each.file] is None for each in result.pieces if each.old)
    is_missing = not result.roots or bool(patch.root and lacks_a_file)
    places = [*result.roots, *([patch.root] if patch.root else [])]

    def may_supply(step: Step) -> bool:
        if step.pip:
            return not is_kept and (bool(names & {*installed}) or _may_install(step.pip, names))
        if target := step.source or step.copy:
            return any(_overlap(target.to, place) for place in places)
        script = step.run or " ".join(step.apt or ())
        words = {package_name(word) for word in re.findall(r"[\w-]+", script)}
        words |= {word.removeprefix("python3-") for word in words}
        known = words | {*installed} if step.run and "pip" in words else words
        return bool(names & known) or any(place in script for place in places)

    earlier = [n for n, step in enumerate(recipe.image.steps[:number]) if not step.patch]
    suppliers = [n for n in earlier if is_missing or may_supply(recipe.image.steps[n])]
    return suppliers[-1] + 1 if suppliers else None


def requirements_of(pip: Pip) -> list[str]:
    """Its packages, and the lines of its requirements file."""
    file = pip.requirements
    listed = pip_list(file, Location(str(file))).splitlines() if file else []
    lines = (re.sub(r"(?:^|\s)#.*", "", line).strip() for line in (*pip.packages, *listed))
    return [line for line in lines if line]


def _may_install(pip: Pip, names: set[str]) -> bool:
    """Whether it names one of these packages, or takes a folder or a file that may hold any."""
    lines = [line for line in requirements_of(pip) if not line.startswith("--")]
    is_unnamed = pip.editable or any(re.match(r"[^@;]*/|\.", line) for line in lines)
    return bool(names and (is_unnamed or names & required_names(lines)))


def _overlap(first: str, second: str) -> bool:
    one, other = PurePosixPath(first), PurePosixPath(second)
    return one.is_relative_to(other) or other.is_relative_to(one)
