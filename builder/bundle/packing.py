"""Writing a bundle's tar. Its first file lists all the others, so they are found out first."""

from collections.abc import Collection, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from msgspec import UNSET, Struct
from msgspec.structs import replace

from builder.bundle import index as layout
from builder.bundle.images import pack_images
from builder.bundle.index import BundledRecipe, Contents, HeldImage, Index
from builder.bundle.leaving_out import describe_update, left_out_files, left_out_layers
from builder.bundle.models import LocalModel, pack_model
from builder.bundle.writing import Writer
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.common.text import plural
from builder.dockerfile.context import Context, Entry
from builder.engine.connection import Engine
from builder.engine.saved import SavedImages, read_saved, write_saved


class Payload(Struct, frozen=True):
    """What goes into a bundle, but for its scripts."""

    project: Context
    models: Sequence[LocalModel]
    spool: Writer  # a temporary tar, for what must be made before it can be listed
    sboms: Mapping[str, bytes] = {}
    changed_images: SavedImages | None = None  # for an update
    left_out: Collection[str] = ()


def list_contents(
    payload: Payload, folder: str, recipes: Sequence[BundledRecipe], images: dict[str, HeldImage]
) -> Contents:
    project = _project_files(payload.project)
    files = {name: entry.sha256() for name, entry in project.items()} | payload.spool.checksums
    for model in payload.models:
        files |= {name: file.sha256 for name, file in model.files.items()}
    commits = {model.bundled.folder: model.manifest.commit for model in payload.models}
    texts = {
        n: project[n].open().read().decode() for n in layout.text_files(recipes) if n in project
    }
    return Contents(folder, images, files, commits, texts)


def make_index(
    recipes: Sequence[BundledRecipe],
    project: Context,
    image_ids: dict[str, str],
    stacks: Sequence[str],
    contents: Contents,
) -> Index:
    def of_kind(kind: str) -> tuple[str, ...]:
        return tuple(sorted(name for name, entry in project.items() if entry.kind == kind))

    return Index(
        version=layout.VERSION_WITH_STACKS if stacks else layout.VERSION,
        kind="images" if image_ids else "wheels",
        imgkit=metadata.version("imgkit-builder"),
        recipes=tuple(recipes),
        image_ids=image_ids,
        folders=of_kind("folder"),
        programs=of_kind("program"),
        links={name: project[name].open().read().decode() for name in of_kind("link")},
        private_modes={name: e.mode for name, e in sorted(project.items()) if e.private_mode},
        stacks=tuple(stacks) or UNSET,
        contents=contents,
    )


def as_update_of(
    earlier: Index, index: Index, payload: Payload, engine: Engine, reporter: Reporter
) -> tuple[Index, Payload]:
    """The bundle without what the `earlier` one held."""
    assert index.contents and earlier.contents
    images, had = index.contents.images, earlier.contents.images
    changed = [name for name in images if had.get(name) != images[name]]
    for name in (name for name in changed if name in had):
        reporter.note(f"{name} has been built or pulled again, so its new layers travel")
    borrowed: dict[str, tuple[str, ...]] = {}
    if changed:
        pack_images(payload.spool, engine, changed, reporter)
        saved = read_saved(payload.spool.at(layout.IMAGES))
        borrowed = left_out_layers(saved, earlier.contents)
        there = {layer for layers in borrowed.values() for layer in layers}
        new = {digest: layer for digest, layer in saved.layers.items() if digest not in there}
        payload = replace(payload, changed_images=replace(saved, layers=new))
    files = left_out_files(index.contents, earlier.contents, payload.project)
    update = describe_update(index, earlier, changed, borrowed, files)
    layers = {layer for each in images.values() for layer in each.layers}
    layers -= set(payload.changed_images.layers if payload.changed_images else ())
    if layers or files:
        held = f"{plural(len(layers), 'layer')} and {plural(len(files), 'file')}"
        reporter.note(f"Leaving out {held}, which {update.earlier} holds")
    else:
        reporter.warn(f"nothing is left out, as {update.earlier} holds none of this")
    return replace(index, update=update), replace(payload, left_out=files)


def pack_payload(
    writer: Writer, index: Index, payload: Payload, engine: Engine, reporter: Reporter
) -> None:
    assert index.contents
    writer.add(layout.INDEX, [index.encode()])
    for name, entry in _project_files(payload.project).items():
        if name not in payload.left_out:
            writer.add(name, entry.chunks(), mode=_mode(payload.project, name))
            if writer.checksums[name] != index.contents.files[name]:
                raise WorkError(f"{entry.content!s} changed meanwhile", fix="bundle it again")
    for name in payload.spool.checksums:
        if name.startswith(f"{layout.WHEELS}/") and name not in payload.left_out:
            writer.add(name, payload.spool.read(name))
    if saved := payload.changed_images:
        writer.add(layout.IMAGES, write_saved(saved.images, saved.layers))
    elif index.image_ids and not index.update:
        pack_images(writer, engine, list(index.image_ids), reporter)
    for model in payload.models:
        pack_model(writer, model, payload.left_out, reporter)
    for name, text in payload.sboms.items():
        writer.add(name, [text])


def _project_files(project: Context) -> dict[str, Entry]:
    files = ((name, each) for name, each in project.items() if each.kind in ("file", "program"))
    return {f"{layout.PROJECT}/{name}": each for name, each in sorted(files)}


def _mode(project: Context, name: str) -> int:
    """A tar holds no folders, so it is the files in a private one that are closed."""
    path = Path(name).relative_to(layout.PROJECT)
    above = (project.get(str(folder)) for folder in path.parents)
    mode = project[str(path)].mode
    return mode & 0o700 if any(each and each.private_mode for each in above) else mode
