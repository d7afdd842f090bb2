"""Fetch a model: list, keep what is good, check the disk, download, and write the manifest."""

import errno
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from builder.common.errors import HostError, InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import SILENT, Advance, Reporter
from builder.files import format_size
from builder.files.output import EDITED, FOREIGN
from builder.model.adapter import PEFT_CONFIG
from builder.model.mistral import PARAMS
from builder.recipe.source import ModelSource
from builder.weights.catalogue import Catalogue, open_store, read_catalogue
from builder.weights.disk import free_space
from builder.weights.download import download, verify_existing
from builder.weights.folder import ModelFolder, locked
from builder.weights.layout import shard_problem
from builder.weights.manifest import (
    VERSION,
    FileRecord,
    Manifest,
    WeightsState,
    find_edits,
    note_damage,
    state,
)
from builder.weights.names import RECORDS
from builder.weights.purpose import ANY_PURPOSE, Purpose
from builder.weights.revisions import EarlierRevision, earlier_revisions, needs_swap, next_revision
from builder.weights.store import RemoteFile, Store

_SPARE_SPACE = 16 << 20  # for the journal, the manifest and the file system's own records


class Fetched(msgspec.Struct, frozen=True):
    folder: Path
    commit: str | None  # None for a local folder that imgkit did not fetch
    files: int
    bytes: int
    downloaded: int = 0  # the size of the files that were not already there


class _FetchRequest(msgspec.Struct, frozen=True):
    source: ModelSource
    models_dir: Path
    repair: bool
    force: bool
    purpose: Purpose
    reporter: Reporter


def fetch(
    source: ModelSource,
    models_dir: Path,
    *,
    environ: Mapping[str, str],
    mirrors: Mapping[str, str],
    ca_bundle: Path | None,
    commit: str | None = None,
    update: bool = False,
    repair: bool = True,
    force: bool = False,
    purpose: Purpose = ANY_PURPOSE,
    reporter: Reporter = SILENT,
) -> Fetched:
    """Make the source's folder complete, at `commit` if a lock gives one.

    A folder that suits its `purpose` is returned without the network, unless `update` is set.
    A changed file is moved aside only with `repair`, and one that we never wrote only with `force`.
    """
    before = state(source, models_dir, commit, is_adapter=purpose.is_adapter)
    if source.scheme == "local" and not before.complete:
        raise InputError(before.reason, where=before.folder, fix=before.fix)
    if source.is_gguf_file and not before.folder.is_dir():
        sizes = [part.stat().st_size for part in source.gguf_files()]
        return Fetched(before.folder, None, len(sizes), sum(sizes))
    if source.scheme == "local":
        return _summary(before)
    request = _FetchRequest(source, models_dir, repair, force, purpose, reporter)

    def from_store(commit: str | None, request: _FetchRequest) -> Fetched:
        formats = request.purpose.formats(ModelFolder(before.folder, before.folder).known)
        with open_store(source, environ, mirrors, ca_bundle, reporter) as remote:
            with reporter.activity(f"Listing {source}"):
                catalogue = read_catalogue(source, remote, commit, formats)
            return _fetch_from(remote, catalogue, request)

    if before.complete and before.manifest:
        if edits := find_edits(before.folder, before.manifest, reporter):
            if not (repair or force):
                raise _refusal(before.folder / edits[0].path, source, is_known=True)
            note_damage(before.folder, edits)
        elif not update:
            return _completed(before, request, partial(from_store, before.manifest.commit))
    if before.manifest and source.scheme == "hf" and not update:
        commit = commit or before.manifest.commit  # a repair must not become an upgrade
    for path, manifest in earlier_revisions(before.folder):
        if manifest.commit == commit and not purpose.lacks(manifest):
            with suppress(WorkError):  # it is damaged, so the store is asked after all
                store = EarlierRevision(path, manifest)
                files = store.listing(commit).files
                return _fetch_from(
                    store, Catalogue(commit, files, (), manifest.other_formats), request
                )
    return from_store(commit, request)


def _completed(
    found: WeightsState, request: _FetchRequest, from_store: Callable[[_FetchRequest], Fetched]
) -> Fetched:
    """A complete folder, with the files added that its purpose needs at the same commit."""
    purpose, source = request.purpose, request.source
    if found.manifest and purpose.lacks(found.manifest):
        return from_store(request)
    if found.manifest and purpose.may_lack(found.manifest, source):
        try:
            return from_store(msgspec.structs.replace(request, purpose=purpose.with_format()))
        except (WorkError, HostError) as error:
            what = "a vision projector" if source.quantization else "weights in Mistral's format"
            request.reporter.warn(f"{source} may lack {what}, and stays as it is: {error.message}")
    return _summary(found)


def resolve_commit(
    source: ModelSource,
    *,
    environ: Mapping[str, str],
    mirrors: Mapping[str, str],
    ca_bundle: Path | None,
) -> str | None:
    """What a lock records: the Hub's commit, a hash of another store's listing, or None."""
    if source.scheme == "local":
        return None
    with open_store(source, environ, mirrors, ca_bundle) as store:
        return read_catalogue(source, store, None).commit


def _fetch_from(store: Store, catalogue: Catalogue, request: _FetchRequest) -> Fetched:
    path = request.source.folder(request.models_dir)
    try:
        with locked(path, request.reporter) as folder:
            now = state(request.source, request.models_dir, catalogue.commit)
            whole = now.manifest if now.complete else None
            if whole and whole.other_formats is not None and not request.purpose.lacks(whole):
                return _summary(now)
            _describe(request.source, catalogue, request.reporter)
            if whole:
                return _add_files(folder, whole, store, catalogue, request)
            return _download_model(folder, store, catalogue, request)
    except OSError as error:
        raise _disk_failure(error, path) from error


def _add_files(
    folder: ModelFolder, old: Manifest, store: Store, catalogue: Catalogue, request: _FetchRequest
) -> Fetched:
    """Add files to a complete folder, which stays complete until they have all arrived."""
    reporter = request.reporter
    new = [file for file in catalogue.files if file.path not in folder.known]
    kept = _verify_existing_files(folder, store, new, reporter)
    wanted = [file for file in new if file.path not in kept]
    displaced = folder.displaced(_paths(wanted), folder.known)
    _require_permission(folder, displaced, request)
    folder.drop_partials(keep=wanted)
    _require_space(folder, wanted)
    with reporter.progress(f"Fetching {request.source.name}", _size(wanted), "bytes") as advance:
        arrived = parallel_map(
            lambda file, tick: download(file, store, folder, tick, reporter), wanted, advance
        )
    records = tuple(sorted([*old.files, *kept.values(), *arrived], key=lambda each: each.path))
    manifest = Manifest(VERSION, old.source, old.commit, records, catalogue.other_formats)
    folder.begin()
    folder.remove(displaced, reporter)
    for record in arrived:
        folder.accept(record)
    folder.finish(manifest)
    return Fetched(folder.path, manifest.commit, len(records), manifest.bytes, _size(wanted))


def _download_model(
    folder: ModelFolder, store: Store, catalogue: Catalogue, request: _FetchRequest
) -> Fetched:
    source, reporter = request.source, request.reporter
    kept = _verify_existing_files(folder, store, catalogue.files, reporter)
    # Largest first, so that no long download starts when the others are done.
    wanted = sorted((f for f in catalogue.files if f.path not in kept), key=lambda f: -f.size)
    displaced = folder.displaced(_paths(wanted), _paths(catalogue.files))
    _require_permission(folder, displaced, request)
    swaps = needs_swap(folder, catalogue.commit, displaced, force=request.force)
    folder.drop_partials(keep=wanted)
    _require_space(folder, wanted)
    if not swaps:
        folder.begin()
        folder.remove(displaced, reporter)

    def fetch_file(file: RemoteFile, advance: Advance) -> FileRecord:
        record = download(file, store, folder, advance, reporter)
        if not swaps:
            folder.accept(record)
        return record

    with reporter.progress(f"Fetching {source.name}", _size(wanted), "bytes") as advance:
        arrived = parallel_map(fetch_file, wanted, advance)
    records = tuple(sorted([*kept.values(), *arrived], key=lambda record: record.path))
    manifest = Manifest(VERSION, str(source), catalogue.commit, records, catalogue.other_formats)
    if swaps:
        with next_revision(folder, reporter) as draft:
            draft.begin()
            # Asked again, because a file may have been edited during a long download.
            draft.remove(draft.displaced(_paths(wanted), _paths(records)), reporter)
            for record in arrived:
                draft.accept(record)
            _finish(draft, manifest)
    else:
        _finish(folder, manifest)
    if unhashed := [record for record in records if record.checked_by == "size"]:
        reporter.warn(
            f"the store has no usable hash for {_count(unhashed)}; only sizes were checked"
        )
    return Fetched(folder.path, manifest.commit, len(records), manifest.bytes, _size(wanted))


def _describe(source: ModelSource, catalogue: Catalogue, reporter: Reporter) -> None:
    reporter.note(f"{source}: {_count(catalogue.files)}")
    if catalogue.skipped:
        reporter.note(f"Skipping other formats and training output: {_count(catalogue.skipped)}")
    has_config = any(file.path in ("config.json", PARAMS, PEFT_CONFIG) for file in catalogue.files)
    if source.scheme in ("hf", "modelscope") and not (has_config or source.quantization):
        reporter.warn(f"{source} has no config.json, which most servers need")


def _verify_existing_files(
    folder: ModelFolder, store: Store, files: Sequence[RemoteFile], reporter: Reporter
) -> dict[str, FileRecord]:
    present = [file for file in files if folder.existing(file)]
    if not present:
        return {}
    with reporter.progress("Checking what is already here", _size(present), "bytes") as advance:
        found = parallel_map(
            lambda f, tick: verify_existing(f, store, folder, tick), present, advance
        )
    kept = [record for record in found if record]
    if kept:
        reporter.note(f"Keeping {_count(kept)}")
    return {record.path: record for record in kept}


def _require_space(folder: ModelFolder, wanted: Sequence[RemoteFile]) -> None:
    begun = sum(path.stat().st_size for path in map(folder.partial, wanted) if path.exists())
    needed, free = _size(wanted) - begun + _SPARE_SPACE, free_space(folder.path)
    if free is not None and needed > free:
        raise HostError(
            f"the disk is too small: {format_size(needed)} needed, {format_size(free)} free",
            where=folder.path,
            fix="free some space, or set models_dir in imgkit.yaml to a larger disk",
        )


def _require_permission(
    folder: ModelFolder, displaced: Mapping[str, bool], request: _FetchRequest
) -> None:
    for name, is_ours in displaced.items():
        is_known = name in folder.known
        if not (is_ours or request.force or (is_known and request.repair)):
            raise _refusal(folder.path / name, request.source, is_known=is_known)


def _refusal(path: Path, source: ModelSource, *, is_known: bool) -> InputError:
    command = f"imgkit fetch {shlex.quote(str(source))}{'' if is_known else ' --force'}"
    return InputError(
        f"{EDITED if is_known else FOREIGN}, so it was left as it is",
        where=path,
        fix=f"`{command}` moves it aside and fetches the store's; "
        f"to serve yours, copy the folder without {RECORDS} and name the copy",
    )


def _finish(folder: ModelFolder, manifest: Manifest) -> None:
    if len(manifest.files) > 1 and (problem := shard_problem(folder.path)):
        fix = "if an upload is under way, fetch again when it is done"
        raise WorkError(f"the source is incomplete: {problem}", where=manifest.source, fix=fix)
    folder.finish(manifest)


def _disk_failure(error: OSError, folder: Path) -> HostError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        fix = "free some space and fetch again; what has arrived is kept"
    else:
        fix = "check this path, or set models_dir in imgkit.yaml to a folder you can write to"
    where = error.filename2 or error.filename or folder
    return HostError(f"cannot write the weights: {error.strerror or error}", where=where, fix=fix)


def _summary(found: WeightsState) -> Fetched:
    if manifest := found.manifest:
        return Fetched(found.folder, manifest.commit, len(manifest.files), manifest.bytes)
    sizes = [path.stat().st_size for path in found.folder.iterdir() if path.is_file()]
    return Fetched(found.folder, None, len(sizes), sum(sizes))


def _paths(files: Sequence[RemoteFile | FileRecord]) -> list[str]:
    return [file.path for file in files]


def _size(files: Sequence[RemoteFile | FileRecord]) -> int:
    return sum(file.size for file in files)


def _count(files: Sequence[RemoteFile | FileRecord]) -> str:
    return f"{len(files):,} file{'' if len(files) == 1 else 's'}, {format_size(_size(files))}"
