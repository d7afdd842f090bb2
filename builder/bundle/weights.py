"""Weights out of a bundle, into a folder that `fetch` takes for its own."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import msgspec
from msgspec import Struct

from builder.bundle.digests import file_sha256
from builder.bundle.index import LOCAL_MODELS, WEIGHTS, BundledWeights, damaged
from builder.bundle.reading import Bundle
from builder.common.errors import InputError
from builder.common.reporting import Reporter
from builder.recipe.source import parse_source
from builder.weights import manifest as manifests
from builder.weights.folder import locked
from builder.weights.manifest import MANIFEST, FileRecord, Manifest, read_manifest
from builder.weights.names import RECORDS, is_safe
from builder.weights.revisions import can_swap, needs_swap, waiting_revision
from builder.weights.selection import formats_in
from builder.weights.store import RemoteFile


class WeightsUpdate(Struct, frozen=True):
    """What a model's folder needs from a bundle. `wanted` are the files that it lacks."""

    weights: BundledWeights
    manifest: Manifest
    folder: Path
    wanted: tuple[FileRecord, ...]
    conflict: str | None
    is_complete: bool


def _bundled_manifest(bundle: Bundle, weights: BundledWeights) -> Manifest:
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
    checksums = bundle.checksums | bundle.left_out
    for file in manifest.files:
        if not is_safe(file.path) or checksums.get(f"{inside}/{file.path}") != file.sha256:
            raise damaged(f"{file.path!r} is not what the weights' manifest says", bundle.path)
    return manifest


def bundled_manifests(bundle: Bundle) -> dict[BundledWeights, Manifest]:
    held = (each for recipe in bundle.index.recipes for each in recipe.all_weights.values())
    return {each: _bundled_manifest(bundle, each) for each in dict.fromkeys(held)}


def compare(
    bundle: Bundle, weights: BundledWeights, manifest: Manifest, folder: Path, reporter: Reporter
) -> WeightsUpdate:
    """Compare `folder` with the bundle's weights. A changed file may be a fine-tune: a conflict."""
    try:
        present = read_manifest(folder)
    except manifests.NewerManifest:
        raise
    except InputError:
        present = None
    inside, update = f"{WEIGHTS}/{weights.folder}", bundle.index.update
    # What an update leaves out has been found, and checked, already.
    same = {
        f for f in manifest.files if bundle.members[f"{inside}/{f.path}"].path == folder / f.path
    }
    same |= _intact(folder, {*manifest.files} - same, reporter)
    wanted = tuple(file for file in manifest.files if file not in same)
    conflict = None
    if present and present.commit == manifest.commit:
        manifest = _with_other_files(manifest, present, folder)
    in_the_way = {file.path for file in wanted if os.path.lexists(folder / file.path)}
    is_earlier = present and update and present.commit == update.commits.get(weights.folder)
    if present and is_earlier and present.commit != manifest.commit:
        kept = {file.path for file in same}
        outgoing = [f for f in present.files if f.path not in kept]
        in_the_way |= {file.path for file in outgoing if os.path.lexists(folder / file.path)}
        in_the_way -= {file.path for file in _intact(folder, outgoing, reporter)}
    if present and not is_earlier and present.commit != manifest.commit:
        conflict = f"{folder} holds the weights at another commit"
    elif in_the_way:
        conflict = f"{folder / min(in_the_way)} differs from the bundle's"
    if present:
        is_recorded = present == manifest and not (folder / manifests.DAMAGE_NOTE).exists()
    else:  # a local folder needs no record, unless an unfinished load has begun one
        is_local = parse_source(weights.source).scheme == "local"
        is_recorded = is_local and not (folder / RECORDS).exists()
    return WeightsUpdate(weights, manifest, folder, wanted, conflict, is_recorded and not wanted)


def _intact(folder: Path, files: Iterable[FileRecord], reporter: Reporter) -> set[FileRecord]:
    there = [file for file in files if (folder / file.path).is_file()]
    with reporter.progress("Comparing", sum(file.size for file in there), "bytes") as advance:
        return {file for file in there if file_sha256(folder / file.path, advance) == file.sha256}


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


def unpack_model(bundle: Bundle, update: WeightsUpdate, force: bool, reporter: Reporter) -> bool:
    """Write the wanted files as a fetch does: under the folder's lock, with the manifest last.

    Returns whether they went into a new revision, which then waits to take the folder's name.
    """
    inside = f"{WEIGHTS}/{update.weights.folder}"
    label, total = f"Unpacking {update.folder.name}", sum(file.size for file in update.wanted)
    with locked(update.folder, reporter) as current:
        wanted, listed = ([f.path for f in each] for each in (update.wanted, update.manifest.files))
        displaced = current.displaced(wanted, listed)
        swaps = needs_swap(current, update.manifest.commit, displaced, force=force)
        # A folder has no manifest while it gains files, so a kill would stop what worked before.
        if bundle.index.update and current.commit and not current.known.keys() >= set(wanted):
            swaps = can_swap(current)
        current.drop_partials(keep=())
        with (
            waiting_revision(current, reporter) if swaps else nullcontext(current) as folder,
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
    return swaps
