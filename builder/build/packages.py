"""The packages of an image that a user names, for `inspect` and `diff`."""

from collections.abc import Iterable
from contextlib import suppress

from builder.build.provenance import NamedImage, Provenance
from builder.common.errors import WorkError
from builder.engine.connection import Engine
from builder.engine.inventory import InstalledPackage, installed_packages


def python_of(image: NamedImage, record: Provenance) -> str | None:
    """The `image.python` of its recipe, or else of the recipe in its label."""
    if image.recipe:
        return image.recipe.image.python
    with suppress(KeyError, TypeError):
        return str((record.recipe or {})["image"]["python"])
    return None


def read_packages(
    engine: Engine, image: NamedImage, pythons: Iterable[str | None]
) -> list[InstalledPackage]:
    """Runs the image's own programs: the first of `pythons` that it has, or else the usual one."""
    try:
        return installed_packages(engine, image.local.id, [*filter(None, pythons), "python3"])
    except WorkError as error:
        raise WorkError(
            f"cannot run {image.name} to list its packages",
            details=error.details or [error.message],
            fix=f"`imgkit sbom {image.name}` lists them and runs nothing",
        ) from error
