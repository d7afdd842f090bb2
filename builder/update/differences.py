"""`imgkit diff`: what changed between two images."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct, field

from builder.build.packages import python_of, read_packages
from builder.build.provenance import NamedImage, Provenance, read_provenance
from builder.common.credentials import find_in_command, is_secret
from builder.common.errors import WorkError
from builder.common.masking import mask_likely_secrets, mask_places
from builder.engine.connection import Engine
from builder.engine.settings import Setting, image_settings

Key = TypeVar("Key", str, tuple[str, str])
Value = TypeVar("Value")


class PackageChange(Struct, frozen=True):
    name: str
    old: str | None = field(name="from")
    new: str | None = field(name="to")
    kind: str


class PatchChange(Struct, frozen=True):
    """`old` and `new` are hashes of what the patch does."""

    name: str
    old: str | None = field(name="from")
    new: str | None = field(name="to")
    why: str


class SettingChange(Struct, frozen=True):
    name: str
    old: Setting | None = field(name="from")
    new: Setting | None = field(name="to")


class ImageChanges(Struct, frozen=True):
    packages: list[PackageChange] | None  # None if this host cannot run one of the images
    patches: list[PatchChange]
    config: list[SettingChange]


def compare_images(
    engine: Engine, old: NamedImage, new: NamedImage, on_error: Callable[[WorkError], None]
) -> ImageChanges:
    pair = (old, new)
    records = [read_provenance(engine, each) for each in pair]
    try:
        packages = _package_changes(engine, pair, records)
    except WorkError as error:
        on_error(error)
        packages = None
    patches = [{each.patch: each.digest for each in record.patches} for record in records]
    reasons = {each.patch: each.why for record in records for each in record.patches}
    settings = [image_settings(engine, each.local.id, each.name) for each in pair]
    return ImageChanges(
        packages,
        [PatchChange(name, a, b, reasons[name]) for name, a, b in _changed(*patches)],
        [
            SettingChange(name, _public(name, a), _public(name, b))
            for name, a, b in _changed(*settings)
        ],
    )


def _package_changes(
    engine: Engine, pair: Sequence[NamedImage], records: Sequence[Provenance]
) -> list[PackageChange]:
    # A bare base does not say which Python it is used with, and its child does.
    stated = list(map(python_of, pair, records))
    listed = [read_packages(engine, pair[0], stated), read_packages(engine, pair[1], stated[::-1])]
    versions = ({(each.kind, each.name): each.version for each in side} for side in listed)
    return [PackageChange(name, a, b, kind) for (kind, name), a, b in _changed(*versions)]


def _changed(
    old: Mapping[Key, Value], new: Mapping[Key, Value]
) -> list[tuple[Key, Value | None, Value | None]]:
    every = ((key, old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys()))
    return [(key, before, after) for key, before, after in every if before != after]


def _public(name: str, value: Setting | None) -> Setting | None:
    """A diff ends up in pull requests, and a vendor's image may have a token in a variable."""
    if isinstance(value, str):
        return "***" if is_secret(name.removeprefix("env."), value) else mask_likely_secrets(value)
    if isinstance(value, list):
        masked = map(mask_places, value, find_in_command(value))
        return list(map(mask_likely_secrets, masked))
    return value
