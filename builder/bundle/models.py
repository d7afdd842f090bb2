"""Finding the weights that a bundle's launches mount, and packing them."""

import hashlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from builder.bundle.digests import file_chunks, file_sha256
from builder.bundle.index import LOCAL_MODELS, WEIGHTS, BundledWeights
from builder.bundle.writing import Writer
from builder.common.errors import WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import Reporter
from builder.plan.launch import Launch
from builder.recipe.source import ModelSource, parse_source
from builder.weights import manifest as manifests
from builder.weights.files import model_files
from builder.weights.manifest import MANIFEST, FileRecord, Manifest, read_manifest
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_model, recipe_sources, repair_advice


class LocalModel(Struct, frozen=True):
    """Weights on this host. Those that imgkit did not fetch are given a manifest."""

    source: ModelSource
    bundled: BundledWeights
    folder: Path
    manifest: Manifest

    @property
    def files(self) -> dict[str, FileRecord]:
        """By their names in a bundle."""
        return {f"{WEIGHTS}/{self.bundled.folder}/{f.path}": f for f in self.manifest.files}


def find_weights(
    workspace: Workspace, launches: Iterable[Launch], reporter: Reporter, *, with_model: bool
) -> dict[str, LocalModel]:
    """Fetch what the launches mount, by its source. Without the model, only what comes with it."""
    folders = {}
    for launch in launches:
        purposes = recipe_sources(launch.recipe, launch.options.args, asks_again=True)
        for weights in launch.plans[0].all_weights[not with_model :]:
            source = parse_source(weights.source)
            folders[weights.source] = fetch_model(
                workspace, source, repair=False, purpose=purposes[source], reporter=reporter
            ).folder
    return {text: _describe(parse_source(text), each, reporter) for text, each in folders.items()}


def _describe(source: ModelSource, folder: Path, reporter: Reporter) -> LocalModel:
    bundled = BundledWeights(str(source), source.folder(Path()).as_posix())
    if source.scheme == "local":  # its path on this host is none of the site's business
        place = hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
        inside = Path(LOCAL_MODELS, place, source.name).as_posix()
        bundled = BundledWeights(inside, inside)
    if source.is_gguf_file:
        folder = folder.parent
    elif manifest := read_manifest(folder):
        return LocalModel(source, bundled, folder, manifest)
    sizes = {name: (folder / name).stat().st_size for name in model_files(source, folder, None)}
    with reporter.progress(f"Hashing {source.name}", sum(sizes.values()), "bytes") as advance:
        digests = parallel_map(file_sha256, [folder / name for name in sizes], advance)
    records = tuple(
        FileRecord(name, sizes[name], digest, "", "size")
        for name, digest in zip(sizes, digests, strict=True)
    )
    listing = f"sha256:{hashlib.sha256(msgspec.json.encode(records)).hexdigest()}"
    manifest = Manifest(manifests.VERSION, source.name, listing, records)
    return LocalModel(source, bundled, folder, manifest)


def pack_model(
    writer: Writer, model: LocalModel, left_out: Collection[str], reporter: Reporter
) -> None:
    """Add a model's files to the bundle, then its manifest."""
    files = {name: file for name, file in model.files.items() if name not in left_out}
    total = sum(file.size for file in files.values())
    with reporter.progress(f"Packing {model.source.name}", total, "bytes") as advance:
        for name, file in files.items():
            writer.add(name, file_chunks(model.folder / file.path, advance))
            if writer.checksums[name] == file.sha256:
                continue
            if not (model.folder / MANIFEST).exists():
                message = f"{file.path} changed meanwhile"
                raise WorkError(message, where=model.folder, fix="bundle it again")
            damage = manifests.Damage(file.path, "has changed since it was fetched")
            manifests.note_damage(model.folder, [damage])
            raise WorkError(str(damage), where=model.folder, fix=repair_advice(model.source))
    text = msgspec.json.format(msgspec.json.encode(model.manifest))
    writer.add(f"{WEIGHTS}/{model.bundled.folder}/{MANIFEST}", [text, b"\n"])
