"""A model's files, read in the same way on this host and in a store."""

import io
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from builder.common.errors import WorkError
from builder.files.reading import MAX_FILE_BYTES, display_path
from builder.model.config import Config, parse_config
from builder.recipe.source import ModelSource
from builder.site.settings import Site
from builder.weights.catalogue import open_store
from builder.weights.store import RemoteReader

SAFETENSORS_BUFFER = 128 << 10
GGUF_BUFFER = 4 << 20  # its header holds the vocabulary


class ModelFiles(Struct, frozen=True):
    """Files by name. `open` takes a name and the size of a buffer."""

    sizes: Mapping[str, int]
    open: Callable[[str, int], IO[bytes]]
    where: str

    def only(self, names: Collection[str]) -> "ModelFiles":
        return replace(self, sizes={n: size for n, size in self.sizes.items() if n in names})

    def read(self, name: str) -> bytes:
        if self.sizes[name] > MAX_FILE_BYTES:
            raise WorkError(f"its {name} is over {MAX_FILE_BYTES:,} bytes", where=self.where)
        with self.open(name, MAX_FILE_BYTES) as file:
            return file.read(self.sizes[name])

    def json(self, name: str) -> Config:
        return parse_config(self.read(name), f"{self.where}/{name}")


def local_files(folder: Path, paths: Sequence[Path]) -> ModelFiles:
    readable = (path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in readable}
    return ModelFiles(sizes, lambda name, _: (folder / name).open("rb"), display_path(folder))


@contextmanager
def stored_files(
    source: ModelSource, site: Site, environ: Mapping[str, str]
) -> Iterator[ModelFiles]:
    with open_store(source, environ, site.mirrors, site.ca_bundle) as store:
        listed = {file.path: file for file in store.listing(None).files}
        yield ModelFiles(
            {name: file.size for name, file in listed.items()},
            lambda name, buffer: io.BufferedReader(RemoteReader(store, listed[name]), buffer),
            str(source),
        )
