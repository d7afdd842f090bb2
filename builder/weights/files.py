"""Which files of a folder are the model, for a copy of it in a bundle or a bucket."""

from collections.abc import Iterator
from pathlib import Path

from builder.common.errors import InputError
from builder.model.projector import local_projector
from builder.recipe.source import ModelSource, is_cache_link
from builder.weights.manifest import Manifest


def model_files(source: ModelSource, folder: Path, manifest: Manifest | None) -> list[str]:
    if source.is_gguf_file:
        return [
            *(part.name for part in source.gguf_files()),
            *filter(None, [local_projector(source)]),
        ]
    return (
        [file.path for file in manifest.files] if manifest else list(_plain_files(folder, folder))
    )


def _plain_files(folder: Path, root: Path) -> Iterator[str]:
    """The files under `folder`, except hidden ones: .git, .cache and .env hold copies and keys."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _plain_files(path, root)
        elif is_cache_link(path) or (
            path.is_file() and path.resolve().is_relative_to(root.resolve())
        ):
            yield path.relative_to(root).as_posix()
        else:
            message = "this is not a plain file, nor a link to one in the model's folder"
            raise InputError(message, where=path, fix="put a copy in its place, or remove it")
