"""Finding the projector that lets a GGUF model take pictures. It is a file of its own."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from builder.model.checkpoint import HeaderError, gguf_spans
from builder.model.gguf_names import model_names, model_words, served_gguf
from builder.recipe.source import ModelSource

_PROJECTOR = re.compile(r"([^/]+/)?[^/]*mmproj[^/]*\.gguf")
# Every backend runs F16, and it is half the size of F32.
_PRECISIONS = (r"(?<!b)fp?16", "bf16", "q8_0", "fp?32", "")


class _Header(Struct, frozen=True):
    name: str
    is_projector: bool
    widths: frozenset[object]  # a model's own, or those that a projector may produce


def projectors(paths: Sequence[str]) -> list[str]:
    """The projectors among these files, the best precision first."""

    def precision(path: str) -> int:
        return next(n for n, each in enumerate(_PRECISIONS) if re.search(each, path.lower()))

    return sorted(sorted(filter(_PROJECTOR.fullmatch, paths)), key=precision)


def published_projector(paths: Sequence[str], model: str) -> str | None:
    """The projector for the file `model` in a repository, which may hold several models."""
    words, is_alone = model_words(model), len(model_names(paths)) == 1
    found = projectors(paths)
    named = [each for each in found if words.startswith(model_words(each))]
    best = max(named, key=lambda each: len(model_words(each)), default=None)
    return best or (found[0] if found and is_alone else None)


def gguf_names_in(folder: Path) -> list[str]:
    files = filter(os.path.isfile, [*folder.glob("*.gguf"), *folder.glob("[!.]*/*.gguf")])
    return [file.relative_to(folder).as_posix() for file in files]


def files_around(source: ModelSource) -> tuple[Path, list[str]]:
    """The folder of a local model, and the GGUF files that could come with that model."""
    path = Path(source.location)
    if source.is_gguf_file:
        return path.parent, [each.name for each in path.parent.glob("*.gguf")]
    return path, gguf_names_in(path)


def local_projector(source: ModelSource) -> str | None:
    """The name of a local model's projector. A folder of downloads may hold another model's."""
    folder, names = files_around(source)
    models = [part.name for part in source.gguf_files()] if source.is_gguf_file else None
    models = models or served_gguf(names)
    if not (models and projectors(names) and (model := _header(folder / models[0]))):
        return None
    words, is_alone = model_words(models[0]), len(model_names(names)) == 1
    for name in projectors(names):
        found = _header(folder / name)
        if not (found and found.is_projector):
            continue
        is_as_wide = not model.widths.isdisjoint(found.widths)
        is_named = words == model_words(name) != "" or model.name == found.name != ""
        # Whoever names a folder says that all in it is the model. A file's neighbour needs proof.
        is_implied = is_alone and (
            not source.is_gguf_file or (is_as_wide and not model_words(name))
        )
        if (is_as_wide or not found.widths) and (is_named or is_implied):
            return name
    return None


def _header(path: Path) -> _Header | None:
    try:
        status = path.stat()
        return _read_header(path, status.st_size, status.st_mtime_ns)
    except (OSError, HeaderError):
        return None


@lru_cache(maxsize=16)  # a launch is planned many times, and a model's header holds its vocabulary
def _read_header(path: Path, size: int, modified: int) -> _Header:
    with path.open("rb") as file:
        metadata, tensors = gguf_spans(file, size)
    family = metadata.get("general.architecture")
    widths = [metadata.get(f"{family}.embedding_length")]
    if family == "clip":
        widths = [value for key, value in metadata.items() if key.endswith(".projection_dim")]
        # In older files that key is the encoder's, and only the last tensors have the width.
        widths += (n for t in tensors if not t.name.startswith(("v.", "a.")) for n in t.shape)
    name = re.sub(r"[\W_]+", "", str(metadata.get("general.name", ""))).upper()
    return _Header(name, family == "clip", frozenset(n for n in widths if isinstance(n, int) and n))
