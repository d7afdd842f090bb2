"""Gives Docker's containerd store the layers that it has unpacked, but never downloaded.

A pull skips a layer that another image has unpacked, and `docker save` then leaves out the whole
image. No second pull helps, so each layer is taken from the registry and handed to `docker load`.
"""

import json
import tarfile
import tempfile
from collections.abc import Iterator, Sequence

import requests

from builder.common.errors import WorkError, root_cause
from builder.common.reporting import Reporter
from builder.engine import archives
from builder.engine.archive_reader import blob_name
from builder.engine.connection import Engine
from builder.engine.images import find_image
from builder.engine.registry_http import RegistryClient
from builder.engine.saved import tar_member
from builder.site.references import Reference

_CHUNK = 1 << 20
# An archive that names no image. The store keeps its blob for the image that lists it.
_NO_IMAGE = {
    "oci-layout": b'{"imageLayoutVersion": "1.0.0"}',
    "index.json": b'{"schemaVersion": 2, "manifests": []}',
}


def fetch_missing_layers(
    engine: Engine,
    name: str,
    sources: Sequence[Reference],
    ca_file: str | None,
    reporter: Reporter,
) -> None:
    """Make an image whole, from the repositories that it or its base came from."""
    if not (engine.describe().has_containerd_store and _lacks_layers(engine, name)):
        return
    failures: dict[Reference, WorkError] = {}
    # A skipped layer lies below every downloaded one, so only the first few are needed.
    for digest, size in _layers_of(engine, name).items():
        for source in (each for each in sources if each not in failures):
            try:
                if _load_layer(engine, source, digest, size, ca_file, reporter):
                    break
            except WorkError as error:
                failures[source] = error
        if not _lacks_layers(engine, name):
            return
    raise WorkError(
        f"the engine holds some layers of {name} only unpacked, and no registry gave them",
        details=[str(failures.get(each) or f"{each.repository} lacks some") for each in sources],
        fix="let this host reach the registry, or bundle on a host that can",
    )


def _lacks_layers(engine: Engine, name: str) -> bool:
    image = find_image(engine, name)  # the store describes only an image that it holds whole
    return image is not None and not image.architecture


def _layers_of(engine: Engine, name: str) -> dict[str, int]:
    """Each layer's digest and size, lowest first. The archive of such an image is its manifests."""
    with tempfile.TemporaryFile() as saved:
        saved.writelines(archives.save(engine, [name]))
        saved.seek(0)
        with tarfile.open(fileobj=saved) as tar:
            texts = (file.read(_CHUNK) for file in map(tar.extractfile, tar) if file)
            documents = [json.loads(text) for text in texts if text.startswith(b"{")]
    return {each["digest"]: each["size"] for doc in documents for each in doc.get("layers", ())}


def _load_layer(
    engine: Engine,
    source: Reference,
    digest: str,
    size: int,
    ca_file: str | None,
    reporter: Reporter,
) -> bool:
    """False if the repository has no such layer. The store itself checks the bytes."""
    client = RegistryClient(source, engine.environ, ca_file, engine)
    with client.request("GET", f"blobs/{digest}", may_be_absent=True, stream=True) as reply:
        if not reply.ok:
            return False
        label = f"Fetching a layer from {source.repository}"
        with reporter.progress(label, size, "bytes") as advance:

            def chunks() -> Iterator[bytes]:
                try:
                    for chunk in reply.iter_content(_CHUNK):
                        advance(len(chunk))
                        yield chunk
                except requests.RequestException as error:
                    message = f"the download of a layer broke off: {root_cause(error)}"
                    raise WorkError(message, where=source) from error

            archives.load(engine, _archive_of(digest, size, chunks()))
    return True


def _archive_of(digest: str, size: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    for name, text in _NO_IMAGE.items():
        yield from tar_member(name, len(text), iter([text]))
    yield from tar_member(blob_name(digest), size, chunks)
    yield bytes(2 * tarfile.BLOCKSIZE)
