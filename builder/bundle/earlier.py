"""What a site has, by the bundle that it got last: a tar, a folder, or only its bundle.json."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from builder.bundle.index import (
    IMAGES,
    INDEX,
    PROJECT,
    WEIGHTS,
    WHEELS,
    Contents,
    HeldImage,
    Index,
    damaged,
    decode_index,
    folder_name,
    hazards,
    text_files,
    unsafe,
)
from builder.bundle.reading import MAX_LISTING_BYTES, Bundle, read_bundle
from builder.bundle.weights import bundled_manifests
from builder.common.reporting import Reporter
from builder.engine.archive_reader import UnreadableArchive
from builder.engine.connection import Engine
from builder.engine.images import find_image
from builder.engine.saved import read_saved
from builder.files import read_text


def read_earlier(path: Path) -> Index:
    """The bundle's index. It lacks `contents` only if it is an old bundle.json, given alone.

    No large file is read. If one is damaged, the site finds out that it lacks something.
    """
    file = path / INDEX if (path / INDEX).is_file() else path
    if file.suffix.lower() == ".json" and file.is_file():
        index = decode_index(read_text(file, MAX_LISTING_BYTES).encode(), file)
        for hazard in hazards(index, ()):
            raise unsafe(hazard, file)
        if index.contents or file == path:
            return index
    bundle = read_bundle(path)
    return replace(bundle.index, contents=bundle.index.contents or _contents_of(bundle))


def with_contents(index: Index, path: Path, engine: Engine, reporter: Reporter) -> Index:
    """An old bundle.json has only its images' ids, but this engine may still know them."""
    if index.contents:
        return index
    images = held_images(engine, index.image_ids.values())
    unknown = [name for name, image_id in index.image_ids.items() if image_id not in images]
    unknown += ["its wheels"] if index.kind == "wheels" else []
    unknown += ["its weights"] if any(each.all_weights for each in index.recipes) else []
    if unknown:
        reporter.warn(
            f"{path} is from an earlier imgkit, and says too little to leave out "
            f"{', '.join(unknown)}. Give --since the whole bundle, packed or unpacked"
        )
    known = {name: images[each] for name, each in index.image_ids.items() if each in images}
    folder = path.resolve().parent.name if path.name == INDEX else path.stem
    return replace(index, contents=Contents(folder_name(Path(f"{folder}.tar")), known, {}, {}, {}))


def held_images(engine: Engine, names: Iterable[str]) -> dict[str, HeldImage]:
    found = {name: find_image(engine, name) for name in names}
    return {name: HeldImage(each.layers, each.content) for name, each in found.items() if each}


def _contents_of(bundle: Bundle) -> Contents:
    listed = tuple(f"{folder}/" for folder in (PROJECT, WEIGHTS, WHEELS))
    texts = (name for name in text_files(bundle.index.recipes) if name in bundle.members)
    path = bundle.path.resolve()
    return Contents(
        folder=folder_name(Path(f"{path}.tar") if path.is_dir() else path),
        images=_saved_images(bundle) if IMAGES in bundle.members else {},
        files={name: each for name, each in bundle.checksums.items() if name.startswith(listed)},
        commits={each.folder: found.commit for each, found in bundled_manifests(bundle).items()},
        texts={name: bundle.listing(name).decode(errors="replace") for name in texts},
    )


def _saved_images(bundle: Bundle) -> dict[str, HeldImage]:
    member = bundle.members[IMAGES]
    with member.path.open("rb") as file:
        file.seek(member.offset)
        try:
            saved = read_saved(file)
        except UnreadableArchive as error:
            raise damaged(f"{IMAGES}: {error}", bundle.path) from error
    return {
        name: HeldImage(image.layers, image.content)
        for name in bundle.index.image_ids
        for image in saved.images
        if image.has_name(name)
    }
