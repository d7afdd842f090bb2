"""Weights into a bundle, and out of one into a folder that `fetch` takes for its own."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import msgspec
from msgspec import Struct

from builder.bundle.index import LOCAL_MODELS, WEIGHTS, BundledWeights, damaged
from builder.bundle.reading import Bundle
from builder.bundle.writing import Writer
from builder.common.errors import InputError, WorkError
from builder.common.reporting import Advance, Reporter
from builder.plan.launch import Launch
from builder.recipe.source import ModelSource, parse_source
from builder.weights import manifest as manifests
from builder.weights.checksums import read_chunks
from builder.weights.files import model_files
from builder.weights.folder import locked
from builder.weights.manifest import MANIFEST, FileRecord, Manifest, read_manifest
from builder.weights.names import RECORDS, is_safe
from builder.weights.purpose import Purpose
from builder.weights.revisions import needs_swap, next_revision
from builder.weights.selection import formats_in
from builder.weights.store import RemoteFile
from builder.workspace import Workspace
from builder.workspace.fetching import fetch_model, recipe_sources, repair_advice


class LocalModel(Struct, frozen=True):
    """Weights on this host. Only those that imgkit fetched have a manifest."""

    bundled: BundledWeights
    folder: Path
    manifest: Manifest | None


class WeightsUpdate(Struct, frozen=True):
    """What a model's folder needs from a bundle. `wanted` are the files that it lacks."""

    weights: BundledWeights
    manifest: Manifest
    folder: Path
    wanted: tuple[FileRecord, ...]
    conflict: str | None
    is_complete: bool


def find_weights(
    workspace: Workspace, launch: Launch, reporter: Reporter, *, with_model: bool
) -> dict[str, LocalModel]:
    """Fetch what a launch mounts, by its source. Without the model, only what comes with it."""
    plan = launch.plans[0]
    purposes = recipe_sources(launch.recipe, launch.options.args, asks_again=True)
    sources = {w.source: parse_source(w.source) for w in plan.all_weights[not with_model :]}
    return {
        text: _find(workspace, each, purposes[each], reporter) for text, each in sources.items()
    }


def _find(
    workspace: Workspace, source: ModelSource, purpose: Purpose, reporter: Reporter
) -> LocalModel:
    folder = fetch_model(workspace, source, repair=False, purpose=purpose, reporter=reporter).folder
    inside = source.folder(Path())
    if source.scheme == "local":
        place = hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]
        inside = Path(LOCAL_MODELS, place, source.name)
    bundled = BundledWeights(str(source), inside.as_posix())
    if source.is_gguf_file:
        return LocalModel(bundled, folder.parent, None)
    return LocalModel(bundled, folder, read_manifest(folder))


def pack_model(writer: Writer, model: LocalModel, reporter: Reporter) -> None:
    """Add a model's files to the bundle, then its manifest. A model with none is given one."""
    source, inside = parse_source(model.bundled.source), f"{WEIGHTS}/{model.bundled.folder}"
    known = {file.path: file for file in model.manifest.files} if model.manifest else {}
    names = model_files(source, model.folder, model.manifest)
    total = sum((model.folder / name).stat().st_size for name in names)
    records = []
    with reporter.progress(f"Packing {source.name}", total, "bytes") as advance:
        for name in names:
            size = writer.add(f"{inside}/{name}", _read(model.folder / name, advance))
            digest = writer.checksums[f"{inside}/{name}"]
            records.append(FileRecord(name, size, digest, "", "size"))
            if known and known[name].sha256 != digest:
                damage = manifests.Damage(name, "has changed since it was fetched")
                manifests.note_damage(model.folder, [damage])
                raise WorkError(str(damage), where=model.folder, fix=repair_advice(source))
    listing = f"sha256:{hashlib.sha256(msgspec.json.encode(records)).hexdigest()}"
    manifest = model.manifest or Manifest(manifests.VERSION, source.name, listing, tuple(records))
    writer.add(f"{inside}/{MANIFEST}", [msgspec.json.format(msgspec.json.encode(manifest)), b"\n"])


def _read(path: Path, advance: Advance) -> Iterator[bytes]:
    try:
        yield from read_chunks(path, advance)
    except OSError as error:
        raise WorkError(f"cannot read it: {error.strerror}", where=path) from error


def bundled_manifest(bundle: Bundle, weights: BundledWeights) -> Manifest:
    inside = f"{WEIGHTS}/{weights.folder}"
    name = f"{inside}/{MANIFEST}"
    is_local = parse_source(weights.source).scheme == "local"
    if name not in bundle.members or is_local != weights.folder.startswith(f"{LOCAL_MODELS}/"):
        raise damaged(f"{name} is missing", bundle.path)
    try:
        manifest = msgspec.json.decode(bundle.listing(name), type=Manifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise damaged(f"{name}: {error}", bundle.path) from error
    if manifest.version > manifests.VERSION:
        message = (
            f"{name} has version {manifest.version}, and this imgkit reads {manifests.VERSION}"
        )
        raise InputError(message, where=bundle.path, fix="upgrade imgkit")
    for file in manifest.files:
        if not is_safe(file.path) or bundle.checksums.get(f"{inside}/{file.path}") != file.sha256:
            raise damaged(f"{file.path!r} is not what the weights' manifest says", bundle.path)
    return manifest


def compare(
    weights: BundledWeights, manifest: Manifest, folder: Path, reporter: Reporter
) -> WeightsUpdate:
    """Compare `folder` with the bundle's weights. A changed file may be a fine-tune: a conflict."""
    try:
        present = read_manifest(folder)
    except manifests.NewerManifest:
        raise
    except InputError:
        present = None
    there = [file for file in manifest.files if (folder / file.path).is_file()]
    with reporter.progress("Comparing", sum(file.size for file in there), "bytes") as advance:
        same = {file for file in there if file_sha256(folder / file.path, advance) == file.sha256}
    wanted = tuple(file for file in manifest.files if file not in same)
    conflict = None
    if present and present.commit == manifest.commit:
        manifest = _with_other_files(manifest, present, folder)
    if present and present.commit != manifest.commit:
        conflict = f"{folder} holds the weights at another commit"
    elif other := next((f for f in wanted if os.path.lexists(folder / f.path)), None):
        conflict = f"{folder / other.path} differs from the bundle's"
    if present:
        is_recorded = present == manifest and not (folder / manifests.DAMAGE_NOTE).exists()
    else:  # a local folder needs no record, unless an unfinished load has begun one
        is_local = parse_source(weights.source).scheme == "local"
        is_recorded = is_local and not (folder / RECORDS).exists()
    return WeightsUpdate(weights, manifest, folder, wanted, conflict, is_recorded and not wanted)


def _with_other_files(bundled: Manifest, present: Manifest, folder: Path) -> Manifest:
    """The bundle's manifest, with the folder's other files: another format, or a projector."""
    listed = {file.path for file in bundled.files}
    others = [f for f in present.files if f.path not in listed and (folder / f.path).is_file()]
    if not others:
        return bundled
    files = tuple(sorted([*bundled.files, *others], key=lambda file: file.path))
    held = formats_in([file.path for file in files])
    lacking = present.other_formats if bundled.other_formats is None else bundled.other_formats
    lacking = lacking and tuple(each for each in lacking if each not in held)
    return msgspec.structs.replace(bundled, files=files, other_formats=lacking)


def file_sha256(path: Path, advance: Advance = lambda amount: None) -> str:
    digest = hashlib.sha256()
    for chunk in _read(path, advance):
        digest.update(chunk)
    return digest.hexdigest()


def unpack_model(bundle: Bundle, update: WeightsUpdate, force: bool, reporter: Reporter) -> None:
    """Write the wanted files as a fetch does: under the folder's lock, with the manifest last."""
    inside = f"{WEIGHTS}/{update.weights.folder}"
    label, total = f"Unpacking {update.folder.name}", sum(file.size for file in update.wanted)
    with locked(update.folder, reporter) as current:
        wanted, listed = ([f.path for f in each] for each in (update.wanted, update.manifest.files))
        displaced = current.displaced(wanted, listed)
        swaps = needs_swap(current, update.manifest.commit, displaced, force=force)
        current.drop_partials(keep=())
        with (
            next_revision(current, reporter) if swaps else nullcontext(current) as folder,
            reporter.progress(label, total, "bytes") as advance,
        ):
            folder.begin()
            folder.remove(displaced, reporter)
            for record in update.wanted:
                file = RemoteFile(record.path, record.size, record.store_id)
                with folder.partial(file).open("wb") as output:
                    output.writelines(bundle.chunks(f"{inside}/{record.path}", advance))
                    output.flush()
                    os.fsync(output.fileno())
                folder.accept(record)
            folder.finish(update.manifest)
