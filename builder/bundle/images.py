"""Images into a bundle, and out of one."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from builder.build.images import build_image
from builder.bundle.index import IMAGES, Update
from builder.bundle.reading import Bundle
from builder.bundle.writing import Writer
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.engine import archives
from builder.engine.archive_reader import ArchiveReader, UnreadableArchive
from builder.engine.connection import Engine
from builder.engine.images import add_tag, find_image
from builder.engine.missing_layers import fetch_missing_layers
from builder.engine.saved import read_saved, write_saved
from builder.recipe.schema import Recipe
from builder.site.references import parse_reference
from builder.weights.network import trusted_certificates
from builder.workspace import Workspace


def built_id(
    workspace: Workspace, recipe: Recipe, image: str, engine: Engine, reporter: Reporter
) -> str:
    """Build the recipe's image if need be, and return its id."""
    # Only buildx can keep an index's password out of the image.
    plan = workspace.build_plan(recipe)
    built = build_image(
        workspace,
        recipe,
        engine=engine,
        builder="buildx" if plan.secrets else "auto",
        reporter=reporter,
    )
    site, identity = workspace.site, workspace.identity(recipe)
    if identity.as_is and built.image:
        add_tag(engine, built.image, parse_reference(identity.bundled_tag(site)))
    elif built.image != image:
        raise WorkError(f"the files of '{recipe.name}' changed meanwhile", fix="bundle it again")
    sources = [parse_reference(plan.image)] if site.registry else []
    sources = list(dict.fromkeys([*sources, *plan.base_sources]))
    with trusted_certificates(site.ca_bundle, workspace.environ) as ca_file:
        fetch_missing_layers(engine, image, sources, ca_file, reporter)
    return str(built.digest)


def pack_images(writer: Writer, engine: Engine, names: Sequence[str], reporter: Reporter) -> None:
    with reporter.activity(f"Packing {', '.join(names)}"):
        writer.add(IMAGES, archive := ArchiveReader(archives.save(engine, names)))
    try:
        faults = archive.faults()
    except UnreadableArchive as error:
        faults = [str(error)]
    if faults:
        raise WorkError(
            f"the engine saved {', '.join(names)} without all the layers",
            details=faults[:5],
            fix="remove those images, so that they are pulled or built again, and bundle again",
        )


def has_images(bundle: Bundle, engine: Engine) -> bool:
    return all(_has_image(bundle, engine, name) for name in bundle.index.image_ids)


def _has_image(bundle: Bundle, engine: Engine, name: str) -> bool:
    image, index = find_image(engine, name), bundle.index
    if image and index.update and index.contents:
        return (
            name in index.contents.images and image.content == index.contents.images[name].content
        )
    return bool(image and image.content in bundle.image_contents)


def lacking_images(bundle: Bundle, update: Update, engine: Engine) -> list[str]:
    """The images of the earlier bundle that the update needs, and the engine lacks."""
    absent = [name for name in bundle.index.image_ids if not _has_image(bundle, engine, name)]
    lacking = [name for name in absent if name not in update.images]
    for name, layers in update.layers.items() if set(absent) & set(update.images) else ():
        if not ((image := find_image(engine, name)) and set(layers) <= set(image.layers)):
            lacking.append(name)
    return [f"the image {name}" for name in dict.fromkeys(lacking)]


def load_images(bundle: Bundle, engine: Engine, scratch: Path, reporter: Reporter) -> None:
    """`scratch` is a folder with room for a copy of the images, which an update may need."""
    update = bundle.index.update
    # By id, as the load may give an earlier image's name to a new one.
    found = (find_image(engine, name) for name in (update.layers if update else ()))
    sources = [image.id for image in found if image]
    try:
        with reporter.progress(
            "Loading the images", bundle.members[IMAGES].size, "bytes"
        ) as advance:
            archives.load(engine, bundle.chunks(IMAGES, advance))
    except WorkError:
        if not sources:
            raise
        # Only Docker's classic store loads an archive that lacks the layers which it has.
        with reporter.activity("Loading them with the layers of the earlier images"):
            _load_completed(bundle, engine, sources, scratch)
    for name in bundle.index.image_ids:
        if not (_has_image(bundle, engine, name) if update else find_image(engine, name)):
            raise WorkError(f"the load ended without an error, but the engine has no {name}")


def _load_completed(bundle: Bundle, engine: Engine, sources: Sequence[str], scratch: Path) -> None:
    with TemporaryFile(dir=scratch) as new, TemporaryFile(dir=scratch) as old:
        new.writelines(bundle.chunks(IMAGES))
        old.writelines(archives.save(engine, sources))
        new.seek(0)
        old.seek(0)
        try:
            update, earlier = read_saved(new), read_saved(old)
        except UnreadableArchive as error:
            raise WorkError(f"the engine saved the earlier images wrongly: {error}") from error
        layers = earlier.layers | update.layers
        if lacking := [d for image in update.images for d in image.layers if d not in layers]:
            raise WorkError(
                "the engine saved the earlier images without all their layers",
                details=lacking[:5],
                fix="load the earlier bundles again, or make a bundle without --since",
            )
        archives.load(engine, write_saved(update.images, layers))
