"""The archives that `source` steps name, for a bundle of wheels."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import requests

from builder.bundle.digests import file_sha256
from builder.bundle.index import WHEELS
from builder.bundle.writing import Writer
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.site.settings import mirrored
from builder.weights.checksums import CHUNK
from builder.weights.network import connection_failure, host_of, trusted_certificates
from builder.weights.store import TIMEOUT
from builder.workspace import Workspace


def pack_archive(
    writer: Writer, workspace: Workspace, url: str, sha256: str, where: object, reporter: Reporter
) -> None:
    """Add a source archive to the bundle once, from the site's wheels folder or from `url`."""
    if any(name.startswith(f"{WHEELS}/{sha256}.") for name in writer.checksums):
        return
    own_name = re.split(r"[?#]", url)[0].rpartition("/")[2]
    suffix = re.search(r"\.(zip|tgz|tar(\.\w+)?)$", own_name)
    # Named by its hash: two archives may share a name, and pip must not take one for a release.
    name = f"{WHEELS}/{sha256}{suffix[0] if suffix else '.tar'}"
    with reporter.activity(f"Packing {own_name}"):
        if at_hand := _at_hand(workspace.site.pip.find_links, own_name, sha256):
            with at_hand.open("rb") as file:
                writer.add(name, iter(lambda: file.read(CHUNK), b""))
        else:
            writer.add(name, _download(workspace, url, sha256, where))


def _at_hand(folder: Path | None, name: str, sha256: str) -> Path | None:
    candidates = (folder / name, *folder.glob(f"{sha256}.*")) if folder else ()
    return next((p for p in candidates if p.is_file() and file_sha256(p) == sha256), None)


def _download(workspace: Workspace, url: str, sha256: str, where: object) -> Iterator[bytes]:
    address = mirrored(url, workspace.site.mirrors)
    host, digest = host_of(address), hashlib.sha256()
    fix = "check the address, or name a mirror in imgkit.yaml"
    try:
        with (
            trusted_certificates(workspace.site.ca_bundle, workspace.environ) as authorities,
            requests.get(
                address,
                headers={"Accept-Encoding": "identity"},
                verify=authorities or True,
                timeout=TIMEOUT,
                stream=True,
            ) as response,
        ):
            if not response.ok:
                raise WorkError(f"{host} answered {response.status_code}", where=where, fix=fix)
            # Some servers call a .tar.gz gzip-encoded, and the hash is of the bytes as sent.
            response.raw.headers.discard("Content-Encoding")
            for chunk in response.iter_content(CHUNK):
                digest.update(chunk)
                yield chunk
    except requests.RequestException as error:
        raise connection_failure(error, host, where, fix) from error
    if digest.hexdigest() != sha256:
        message = f"the archive has the sha256 {digest.hexdigest()}, but the recipe says {sha256}"
        raise WorkError(message, where=where)
