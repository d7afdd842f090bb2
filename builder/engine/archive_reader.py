"""Checks the tar file of `docker save` as it streams past.

An engine can write one that names layers and holds none, and report success.
"""

import hashlib
import json
import posixpath
import tarfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

from builder.engine.content import content_digest

_BLOCK = 1 << 20
_LARGEST_JSON = 8 << 20
COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")  # gzip and zstd


class UnreadableArchive(Exception):
    pass


class _Tee:
    """A file for `tarfile` to read, which keeps the chunks that it has taken."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = filter(None, chunks)
        self.taken: list[bytes] = []

    def read(self, size: int) -> bytes:
        """The next chunk, whatever `size` is: a tar stream takes blocks of any size."""
        self.taken.append(next(self.chunks, b""))
        return self.taken[-1]

    def drain(self) -> list[bytes]:
        taken, self.taken = self.taken, []
        return taken


class ArchiveReader:
    """Checks an archive as iteration passes its chunks on. Other methods first read the rest."""

    def __init__(self, chunks: Iterable[bytes], left_out: Iterable[str] = ()) -> None:
        """`left_out` are the digests of the layers that the archive need not hold."""
        self._digests = {blob_name(each): each.removeprefix("sha256:") for each in left_out}
        self._compressed: set[str] = set()
        self._links: dict[str, str] = {}
        self._texts: dict[str, bytes] = {}
        self._failure: tarfile.TarError | None = None
        self._reading = self._read(_Tee(chunks))

    def __iter__(self) -> Iterator[bytes]:
        return self._reading

    def _read(self, source: _Tee) -> Iterator[bytes]:
        try:
            with tarfile.open(fileobj=cast(IO[bytes], source), mode="r|", bufsize=_BLOCK) as tar:
                for member in tar:
                    name = posixpath.normpath(member.name)
                    if member.issym() or member.islnk():  # a layer that two images share
                        folder = posixpath.dirname(name) if member.issym() else ""
                        self._links[name] = posixpath.normpath(f"./{folder}/{member.linkname}")
                    elif member.isfile() and (file := tar.extractfile(member)):
                        digest = hashlib.sha256(first := file.read(_LARGEST_JSON))
                        if first.startswith((b"{", b"[")):
                            self._texts[name] = first
                        elif first.startswith(COMPRESSED):
                            self._compressed.add(name)
                        while block := file.read(_BLOCK):
                            digest.update(block)
                            yield from source.drain()
                        self._digests[name] = digest.hexdigest()
                    yield from source.drain()
        except tarfile.TarError as error:
            self._failure = error
        yield from source.drain()
        yield from source.chunks

    def config_ids(self) -> list[str]:
        return [f"sha256:{self._digests[image['Config']]}" for image in self._images()]

    def contents(self) -> set[str]:
        """Each image's `content`, as `find_image` gives it."""
        configs = (self._json(image["Config"]) for image in self._images())
        return {content_digest(c["rootfs"]["diff_ids"], c.get("config") or {}) for c in configs}

    def faults(self) -> list[str]:
        """What is missing or wrong. An engine loads by manifest.json or by index.json."""
        try:
            faults = [fault for image in self._images() for fault in self._image_faults(image)]
            if "index.json" in self._digests:
                faults += self._blob_faults(self._json("index.json"))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise UnreadableArchive(f"its manifests cannot be read ({error!r})") from error
        return list(dict.fromkeys(faults))

    def _images(self) -> list[Any]:
        for _ in self:
            pass
        if self._failure:
            raise UnreadableArchive(f"it is not a whole tar file ({self._failure})")
        if "manifest.json" not in self._texts or not (images := self._json("manifest.json")):
            raise UnreadableArchive("it lists no image")
        return list(images)

    def _json(self, name: str) -> Any:
        return json.loads(self._texts[name])

    def _image_faults(self, image: Any) -> Iterator[str]:
        config, layers = image["Config"], image["Layers"] or ()
        yield from self._file_faults(config, posixpath.basename(config).removesuffix(".json"))
        unpacked = self._json(config)["rootfs"]["diff_ids"] if config in self._texts else ()
        if len(layers) != len(unpacked):
            yield f"{config} has {len(unpacked)} layers, and {len(layers)} are listed"
        for layer, digest in zip(layers, unpacked, strict=False):
            # A compressed layer is named by its own digest.
            wanted = posixpath.basename(layer) if layer in self._compressed else digest
            yield from self._file_faults(layer, wanted)

    def _blob_faults(self, manifest: Any, *, is_list: bool = False) -> Iterator[str]:
        """Faults in a manifest's blobs. A list's other platforms and attestations may be absent."""
        for entry in manifest.get("manifests") or ():
            name = blob_name(entry["digest"])
            is_image = (entry.get("platform") or {}).get("os") != "unknown"
            if is_image and (name in self._digests or not is_list):
                if faults := list(self._file_faults(name, entry["digest"])):
                    yield from faults
                else:
                    yield from self._blob_faults(self._json(name), is_list=True)
        config = manifest.get("config")
        if config and (not is_list or blob_name(config["digest"]) in self._digests):
            for entry in (config, *(manifest.get("layers") or ())):
                yield from self._file_faults(blob_name(entry["digest"]), entry["digest"])

    def _file_faults(self, name: str, digest: str) -> Iterator[str]:
        found = self._digests.get(self._links.get(name, name))
        if found is None:
            yield f"{name} is missing"
        elif found != digest.removeprefix("sha256:"):
            yield f"{name} does not have the digest that its image names"


def blob_name(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"
