"""Open a source's store, and settle which files at which commit a fetch is for."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import get_args

import msgspec

from builder.common.errors import WorkError
from builder.common.reporting import SILENT, Reporter
from builder.model.mistral import WeightFormat
from builder.recipe.source import ModelSource
from builder.weights.names import require_safe
from builder.weights.network import trusted_certificates
from builder.weights.selection import formats_in, main_files, selected
from builder.weights.store import Access, RemoteFile, Store

_FORMATS = get_args(WeightFormat)


class Catalogue(msgspec.Struct, frozen=True):
    commit: str
    files: tuple[RemoteFile, ...]
    skipped: tuple[RemoteFile, ...]
    other_formats: tuple[str, ...] | None  # as in a manifest


@contextmanager
def open_store(
    source: ModelSource,
    environ: Mapping[str, str],
    mirrors: Mapping[str, str],
    ca_bundle: Path | None,
    reporter: Reporter = SILENT,
) -> Iterator[Store]:
    with (
        trusted_certificates(ca_bundle, environ) as ca_file,
        closing(_store(source, Access(environ, mirrors, ca_file, reporter))) as store,
    ):
        yield store


def read_catalogue(
    source: ModelSource, store: Store, commit: str | None, formats: Collection[str] = _FORMATS
) -> Catalogue:
    """`formats` are those to take of a model that the store has in two."""
    listing = store.listing(commit)
    listed = sorted(listing.files, key=lambda file: file.path)
    paths = [file.path for file in listed]
    wanted = selected(paths, source, formats)
    files = tuple(file for file in listed if file.path in wanted)
    if not files:
        raise WorkError("there are no files to fetch", where=source, fix="check the name")
    require_safe([file.path for file in files], where=source)
    # One lock holds for every server. Earlier releases hashed only the main files.
    hashed = (selected(paths, source, _FORMATS), main_files(paths, source))
    whole, earlier = (_fingerprint([f for f in listed if f.path in each]) for each in hashed)
    found = listing.commit or (earlier if commit == earlier else whole)
    if commit and found != commit:
        raise WorkError(
            "the store no longer has what was locked",
            where=source,
            details=[f"locked: {commit}", f"found:  {found}"],
            fix="if the change is intended, run `imgkit lock` again",
        )
    skipped = tuple(file for file in listed if file.path not in wanted)
    other_formats = formats_in(hashed[0]) - formats_in(wanted)
    return Catalogue(found, files, skipped, tuple(other_formats))


def _fingerprint(files: Sequence[RemoteFile]) -> str:
    """A hash that changes when any file does. It stands in for a commit where a store has none."""
    listed = msgspec.json.encode([(file.path, file.size, file.store_id) for file in files])
    return f"sha256:{hashlib.sha256(listed).hexdigest()}"


def _store(source: ModelSource, access: Access) -> Store:
    # Imported here so that one store's fetch does not load another's libraries.
    if source.scheme == "hf":
        from builder.weights.huggingface import HuggingFace

        return HuggingFace(source, access)
    if source.scheme == "modelscope":
        from builder.weights.modelscope import ModelScope

        return ModelScope(source, access)
    if source.scheme == "tiktoken":
        from builder.weights.tiktoken import Tiktoken

        return Tiktoken(source, access)
    from builder.weights.bos import bos_account
    from builder.weights.s3 import S3

    return S3(source, access, bos_account(access) if source.scheme == "bos" else None)
