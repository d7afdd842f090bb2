"""`bundle --since`: choosing what an update leaves out, and describing it for the site."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile

from msgspec.structs import replace

from builder.bundle.digests import digest_of, part_digest
from builder.bundle.index import (
    PROJECT,
    RECIPES,
    WEIGHTS,
    WHEELS,
    Contents,
    Index,
    Update,
    recipe_file,
    stack_file,
)
from builder.dockerfile.context import Context
from builder.engine.saved import SavedImages
from builder.site.references import slug

# A smaller project or moved layer travels anyway: its absence would cost more than it saves.
_SMALL = 64 << 10
_BYTES_AROUND_A_FILE = 1024  # its header and its padding
_OPTIONAL = re.compile(rf"{PROJECT}/({RECIPES}/files|patches)/")


def left_out_files(contents: Contents, earlier: Contents, project: Context) -> dict[str, str]:
    """Each file that the site has, with its name in the earlier bundle."""
    is_small = sum(each.size + _BYTES_AROUND_A_FILE for each in project.values()) < _SMALL
    weights = {each: name for name, each in earlier.files.items() if name.startswith(f"{WEIGHTS}/")}
    found = {}
    for name, digest in contents.files.items():
        if name.startswith(f"{PROJECT}/") and (is_small or not _OPTIONAL.match(name)):
            continue
        if earlier.files.get(name) == digest:
            found[name] = name
        elif name.startswith(f"{WEIGHTS}/") and digest in weights:
            found[name] = weights[digest]
    return found


def left_out_layers(saved: SavedImages, earlier: Contents) -> dict[str, tuple[str, ...]]:
    """The layers that the site has, by the image there that they are taken from.

    Most engines reuse a layer only on top of the same layers. For any other, the site must save
    the earlier image.
    """
    sources: dict[str, str] = {}
    for image in saved.images:
        shared = {n: _shared(image.layers, each.layers) for n, each in earlier.images.items()}
        closest = sorted(shared, key=lambda name: -shared[name])
        for depth, layer in enumerate(image.layers):
            source = next((name for name in closest if layer in earlier.images[name].layers), None)
            if source and (depth < shared[source] or saved.layers[layer].size > _SMALL):
                sources.setdefault(layer, source)
    return {
        name: tuple(layer for layer, source in sources.items() if source == name)
        for name in dict.fromkeys(sources.values())
    }


def _shared(ours: Sequence[str], theirs: Sequence[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))


def earlier_folders(earlier: Index) -> tuple[str, ...]:
    assert earlier.contents
    return (*(earlier.update.folders if earlier.update else ()), earlier.contents.folder)


def describe_update(
    index: Index,
    earlier: Index,
    images: Sequence[str],
    layers: dict[str, tuple[str, ...]],
    files: Mapping[str, str],
) -> Update:
    """The update that holds `images`, and leaves out `layers` and `files`."""
    assert index.contents and earlier.contents
    update = Update(
        id="",
        follows=earlier.update.id if earlier.update else None,
        folders=earlier_folders(earlier),
        images=tuple(images),
        layers=layers,
        moved={name: old for name, old in files.items() if name != old},
        parts=_earlier_parts(index, earlier),
        commits=earlier.contents.commits,
        texts=earlier.contents.texts,
    )
    name = slug(index.stacks[0] if index.stacks else index.recipes[0].name)[:60]
    return replace(update, id=f"{name}-{digest_of([index, update])[:16]}")


def _earlier_parts(index: Index, earlier: Index) -> dict[str, str]:
    """What the update may replace. That is nothing which a recipe outside the update still uses."""
    assert earlier.contents
    names = {recipe.name for recipe in index.recipes}
    parts = {part for recipe in index.recipes for part in recipe.parts}
    parts -= {part for each in earlier.recipes if each.name not in names for part in each.parts}
    parts |= {*map(recipe_file, names), *map(stack_file, index.stacks or ())}
    files = earlier.contents.files
    digests = {f"{PROJECT}/{p}": part_digest(files, earlier.links, p) for p in sorted(parts)}
    return digests | {n: each for n, each in files.items() if n.startswith(f"{WHEELS}/")}
