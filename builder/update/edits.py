"""The edits that move a recipe: to its base, to its steps, and to its own Dockerfile."""

import os
import re
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

from builder.common.errors import InputError
from builder.dockerfile.own_dockerfile import OwnDockerfile
from builder.files import Mapping, Scalar, Sequence, YamlNode
from builder.files.nodes import find
from builder.recipe.merge import step_id
from builder.recipe.project import Project
from builder.recipe.schema import FORMAT_VERSION, Recipe
from builder.site.references import parse_reference
from builder.update.drafts import Drafts
from builder.update.yaml_text import with_value, without


def start_child(project: Project, recipe: Recipe, drafts: Drafts) -> Path:
    """Draft a recipe of the user's own, which takes the name of the one that it extends."""
    path, parent = project.root / "recipes" / f"{recipe.name}.yaml", recipe.name
    named = project.recipe_file(parent) if parent in project.recipe_names() else None
    if os.path.lexists(path) or (named and project.owns(named)):
        raise InputError(
            f"this is another project's recipe, and this project has a '{parent}' of its own",
            where=recipe.path,
            fix="extend it with `imgkit new NAME --from FILE`, and update that",
        )
    if named != recipe.path:
        parent = os.path.relpath(recipe.path, path.parent)
    text = f"version: {FORMAT_VERSION}\n" + ("abstract: true\n" if recipe.abstract else "")
    text = with_value(text, ["description"], f"Based on {recipe.name}")
    drafts[path] = with_value(text, ["extends"], parent)
    return path


def step_nodes(recipe: Recipe) -> tuple[YamlNode, ...]:
    steps = find(recipe.tree, "image", "steps")
    return steps.items if isinstance(steps, Sequence) else ()


def drop_steps(
    text: str, document: YamlNode, recipe: Recipe, dropped: Collection[str], gone: Collection[str]
) -> str:
    """The `text` of the recipe's file, which reads as `document`, without the steps in `dropped`.

    `gone` are steps that its parent no longer has, and that it may therefore no longer name.
    """
    section = find(document, "image")
    inherited = [each for each in dropped if each not in gone]
    for key in ("steps+", "steps"):
        written = find(section, key) if section else None
        if isinstance(written, Sequence):
            inherited = [each for each in inherited if each not in map(step_id, written.items)]
            text = _from_list(text, key, written, recipe, dropped, gone)
        elif isinstance(written, Mapping):
            for name, edit in written.entries.items():
                if name in gone:
                    text = without(text, ["image", "steps", name])
                elif step_id(edit) in inherited:  # it has given the inherited step another patch
                    inherited = [name if each == step_id(edit) else each for each in inherited]
            if written.entries and all(name in gone for name in written.entries):
                text = without(text, ["image", "steps"])
    for name in reversed(inherited):
        text = with_value(text, ["image", "steps", name], None)
    return text


def _from_list(
    text: str,
    key: str,
    written: Sequence,
    recipe: Recipe,
    dropped: Collection[str],
    gone: Collection[str],
) -> str:
    for number, step in reversed(list(enumerate(written.items))):
        place: list[str | int] = ["image", key, number]
        before = find(step, "before")
        if step_id(step) in dropped:
            text = without(text, place)
        elif isinstance(before, Scalar) and before.text in {*dropped, *gone}:
            following = _following(recipe, before, written.items[number:], dropped)
            edit = partial(with_value, value=following) if following else without
            text = edit(text, [*place, "before"])
    if key == "steps+" and written.items and all(step_id(s) in dropped for s in written.items):
        return without(text, ["image", key])  # only now, so that the comments in it stay
    return text


def _following(
    recipe: Recipe, before: Scalar, not_yet_added: Collection[YamlNode], dropped: Collection[str]
) -> str | None:
    """The step that takes the place of a dropped one in a `before`. None is the list's end."""
    steps = step_nodes(recipe)
    later = steps[[step_id(each) for each in steps].index(before.text) + 1 :]
    for step in later:
        if step not in not_yet_added and step_id(step) not in dropped:
            if step_id(step) is None:
                raise InputError(
                    f"'{before.text}' is to be dropped, and the next step has no id",
                    where=before.at,
                    fix=f"give the step at {step.at} an 'id', or name another step here",
                )
            return step_id(step)
    return None


def dockerfile_texts(text: str, own: OwnDockerfile, base: str) -> Iterator[str]:
    """Ways to give a Dockerfile another base. Those that keep its ARGs in use come first."""
    for default in re.finditer(r"""(?im)^[ \t]*ARG[ \t]+\w+=["']?([^\s"']+)""", text):
        start, found, end = own.base.rpartition(default[1])
        if found and base.startswith(start) and base.endswith(end):
            value = base[len(start) : len(base) - len(end)]
            yield text[: default.start(1)] + value + text[default.end(1) :]
    starts = [0, *(each.end() for each in re.finditer("\n", text))]

    def as_saved(at: int) -> int:
        """From a place in the text that imgkit reads, whose lines all end in one character."""
        return starts[own.text.count("\n", 0, at)] + at - own.text.rfind("\n", 0, at) - 1

    repository = parse_reference(base).repository
    old_end, new_end = own.base.removeprefix(repository), base.removeprefix(repository)
    for span in sorted((s for s, name in own.images.items() if name == own.base), reverse=True):
        first, last = map(as_saved, span)
        word = text[first:last]
        is_only_tag = old_end.startswith((":", "@")) and word.endswith(old_end)
        written = word.removesuffix(old_end) + new_end if is_only_tag else base
        text = text[:first] + written + text[last:]
    yield text
