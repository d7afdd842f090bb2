"""Taking the tar files of `docker save` apart, and putting one together that any engine loads.

Engines name and compress a layer differently. All agree on the digest of its unpacked tar, which
the image's config lists, so that is what a layer is known by here.
"""

import hashlib
import json
import posixpath
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from msgspec import Struct

from builder.engine.archive_reader import COMPRESSED, UnreadableArchive, blob_name
from builder.engine.content import content_digest

_CHUNK = 1 << 20


class SavedImage(Struct, frozen=True):
    names: tuple[str, ...]
    config: bytes
    layers: tuple[str, ...]
    content: str

    def has_name(self, name: str) -> bool:
        """Only some engines write out Docker Hub's address."""
        return any(f"/{a}".endswith(f"/{b}") for n in self.names for a, b in ((n, name), (name, n)))


class SavedLayer(Struct, frozen=True):
    name: str  # in an archive of ours
    size: int
    file: IO[bytes]

    def chunks(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(lambda: self.file.read(_CHUNK), b"")


class SavedImages(Struct, frozen=True):
    images: tuple[SavedImage, ...]
    layers: dict[str, SavedLayer]  # those that the archive holds


def read_saved(file: IO[bytes]) -> SavedImages:
    """Read the archive that starts at the file's position. Its layers need the open file."""
    images, layers = [], {}
    try:
        tar = tarfile.TarFile(fileobj=file)
        members = {posixpath.normpath(member.name): member for member in tar}

        def opened(name: str) -> IO[bytes]:
            if (found := tar.extractfile(members[name])) is None:
                raise KeyError(name)
            return found

        for entry in json.load(opened("manifest.json")):
            config = json.loads(text := opened(entry["Config"]).read())
            digests = tuple(config["rootfs"]["diff_ids"] or ())
            content = content_digest(digests, config.get("config") or {})
            images.append(SavedImage(tuple(entry["RepoTags"] or ()), text, digests, content))
            for digest, name in zip(digests, entry["Layers"] or (), strict=True):
                if name in members:
                    layer = opened(name)
                    is_compressed = layer.read(4).startswith(COMPRESSED)
                    own = f"sha256:{posixpath.basename(name)}" if is_compressed else digest
                    layers[digest] = SavedLayer(blob_name(own), layer.seek(0, 2), layer)
    except (tarfile.TarError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableArchive(f"its manifests cannot be read ({error!r})") from error
    return SavedImages(tuple(images), layers)


def write_saved(images: Sequence[SavedImage], layers: Mapping[str, SavedLayer]) -> Iterator[bytes]:
    """An archive of `images`. It names, but does not hold, a layer that is not in `layers`."""
    configs = {each.config: f"{hashlib.sha256(each.config).hexdigest()}.json" for each in images}
    manifest = [
        {
            "Config": configs[image.config],
            "RepoTags": image.names,
            "Layers": [layers[d].name if d in layers else blob_name(d) for d in image.layers],
        }
        for image in images
    ]
    for text, name in {json.dumps(manifest).encode(): "manifest.json", **configs}.items():
        yield from tar_member(name, len(text), iter([text]))
    for digest in dict.fromkeys(digest for image in images for digest in image.layers):
        if layer := layers.get(digest):
            yield from tar_member(layer.name, layer.size, layer.chunks())
    yield bytes(2 * tarfile.BLOCKSIZE)


def tar_member(name: str, size: int, chunks: Iterator[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf(tarfile.GNU_FORMAT)
    yield from chunks
    if padding := -size % tarfile.BLOCKSIZE:  # an empty chunk would end an HTTP request's body
        yield bytes(padding)
