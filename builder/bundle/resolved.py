"""A recipe as one file that extends nothing, and that renders the same image anywhere."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import yaml

from builder.bundle.index import MODEL, RECIPES, ModelKey
from builder.files import Mapping, Scalar, Sequence, YamlNode
from builder.files.nodes import find, from_python, is_null
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.recipe.values import Mount

_LEFT_OUT = ("extends", "abstract", "proof")
_HEADER = "# Resolved by `imgkit bundle`. To change a setting, extend this recipe or use --set.\n"


def own_files(recipe: Recipe) -> Iterator[tuple[int, tuple[str, str], Path, str]]:
    """Each file or folder that a step reads: the step, its key, its path, and its new path.

    The new path keeps the file's name, which the fingerprint and the lock both cover.
    """
    for number, step in enumerate(recipe.image.steps):
        paths = {
            ("copy", "from"): step.copy and step.copy.source,
            ("pip", "requirements"): step.pip and step.pip.requirements,
            ("pip", "constraints"): step.pip and step.pip.constraints,
        }
        for keys, path in paths.items():
            written = find(_steps(recipe)[number], *keys)
            if path and not cast(Scalar, written).text.startswith("imgkit://"):
                folder = f"files/{recipe.name}/{number + 1}-{keys[1].replace('from', 'copy')}"
                yield number, keys, path, f"{folder}/{path.name}"


def sources_by_key(recipe: Recipe) -> dict[ModelKey, ModelSource]:
    """The sources that the recipe itself names: its model's and its adapters'."""
    if recipe.model is None:
        return {}
    adapters: dict[ModelKey, str] = {
        ("adapters", name): text for name, text in recipe.model.adapters.items()
    }
    return {key: parse_source(t) for key, t in {MODEL: recipe.model.source, **adapters}.items()}


def resolved_text(recipe: Recipe, root: Path, moved_to: dict[ModelKey, Path] | None = None) -> str:
    """The recipe as YAML for recipes/bundled/. Paths inside the project at `root` stay relative."""
    tree = without_keys(recipe.tree, *_LEFT_OUT)
    if recipe.image.steps:
        steps = [without_keys(step, "before") for step in _steps(recipe)]  # they are in order now
        for number, keys, _, moved in own_files(recipe):
            steps[number] = with_value(steps[number], keys, moved)
        tree = with_value(tree, ("image", "steps"), Sequence(tuple(steps), tree.at))
    if recipe.image.dockerfile:
        tree = with_value(tree, ("image", "dockerfile"), f"files/{recipe.name}/Dockerfile")
        tree = with_value(tree, ("image", "context"), f"files/{recipe.name}/context")
    container = recipe.container
    env_files = (
        container.env_file if isinstance(container.env_file, tuple) else [container.env_file]
    )
    with_paths: dict[str, list[object]] = {
        "mounts": [_mount(mount, root) for mount in container.mounts or ()],
        "volumes": [_mount(mount, root) for mount in container.volumes],
        "env_file": [_portable(path, root) for path in env_files],
    }
    for key, values in with_paths.items():
        tree = (
            with_value(tree, ("container", key), from_python(values, tree.at)) if values else tree
        )
    for model_key, source in sources_by_key(recipe).items():
        if source.scheme == "local":
            folder = (moved_to or {}).get(model_key, Path(source.location))
            tree = with_value(tree, ("model", *model_key), _portable(folder, root))
    return _HEADER + yaml_text(tree)


def yaml_text(tree: YamlNode) -> str:
    document = [yaml.DocumentStartEvent(), *_events(tree), yaml.DocumentEndEvent()]
    events = [yaml.StreamStartEvent(), *document, yaml.StreamEndEvent()]
    return str(yaml.emit(events, allow_unicode=True, width=1 << 30))


def _steps(recipe: Recipe) -> tuple[YamlNode, ...]:
    return cast(Sequence, find(recipe.tree, "image", "steps")).items


def _mount(mount: Mount, root: Path) -> dict[str, object]:
    source = mount.source if mount.is_volume else _portable(Path(mount.source), root)
    options = {"options": mount.options} if mount.options else {}
    return {"source": source, "target": mount.target, "read_only": mount.read_only, **options}


def _portable(path: Path, root: Path) -> str:
    if root == root.parent or not path.is_relative_to(root):
        return str(path)
    return os.path.join(".", os.path.relpath(path, root / RECIPES)).replace("./../", "../", 1)


def without_keys(node: YamlNode, *keys: str) -> Mapping:
    entries = cast(Mapping, node).entries
    return Mapping({key: value for key, value in entries.items() if key not in keys}, node.at)


def with_value(node: YamlNode, keys: tuple[str, ...], value: YamlNode | str) -> Mapping:
    entries = cast(Mapping, node).entries
    if len(keys) > 1:
        value = with_value(entries[keys[0]], keys[1:], value)
    elif isinstance(value, str):
        value = Scalar(value, node.at, quoted=True)
    return Mapping(entries | {keys[0]: value}, node.at)


def _events(node: YamlNode) -> Iterator[yaml.Event]:
    """YAML events that keep each value as typed, since `True`, `"true"` and `3.10` all matter."""
    if isinstance(node, Mapping):
        yield yaml.MappingStartEvent(None, None, True)
        for key, value in node.entries.items():
            yield yaml.ScalarEvent(None, None, (True, True), key)
            yield from _events(value)
        yield yaml.MappingEndEvent()
    elif isinstance(node, Sequence):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in node.items:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        text = "null" if is_null(node) else node.text
        style = '"' if node.quoted or not text.isprintable() else None
        yield yaml.ScalarEvent(None, None, (True, True), text, style=style)
