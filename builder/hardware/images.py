"""A vendor's published images, and which devices and drivers each one runs on."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from builder.common.text import version_numbers
from builder.hardware.devices import Hardware
from builder.recipe.profile import Profile


class Tuning(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Settings that an image needs, on some chips or beside some flag. A recipe's outrank them."""

    gfx: str | None = None
    with_flag: str | None = None
    env: dict[str, str] = {}
    args: dict[str, str] = {}  # a value such as {max-num-seqs} is that flag's


class DefaultImage(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A vendor's pinned image. What is left out is no limit."""

    server: str
    parent: str  # the abstract recipe that runs it
    base: str
    driver: str | None = None  # from this one on, every driver runs it
    older_branches: tuple[int, ...] = ()  # of the driver, which run it too but for consumer cards
    toolkit: str | None = None  # the release of the vendor's libraries that it holds
    capabilities: tuple[float, float] | None = None  # the lowest and the highest
    gfx: tuple[str, ...] = ()
    products: tuple[str, ...] = ()  # how the names of its chips begin
    fallback_for: tuple[str, ...] = ()  # more chips, for the models that their own image lacks
    architectures: tuple[str, ...] = ()  # the only ones that it runs
    quantizations: tuple[str, ...] = ()  # the only formats that it loads
    lacks: tuple[str, ...] = ()  # quantisations and dtypes
    least_capability: dict[str, float] = {}  # for an architecture or a quantisation
    advised_context: int | None = None  # past it, the image takes memory that is not estimated
    tunings: tuple[Tuning, ...] = ()
    reason: str = ""  # set by `default_image`

    def runs_on(self, profile: Profile) -> bool:
        lowest, highest = self.capabilities or (0, 100)
        products = self.products + self.fallback_for
        return (
            lowest <= (profile.capability or lowest) <= highest
            and (not self.gfx or profile.gfx is None or profile.gfx in self.gfx)
            and (not products or profile.product.startswith(products))
        )

    def needed_driver(self, hardware: Hardware) -> str | None:
        """The next driver that runs it, if the host's own does not."""
        found = version_numbers(hardware.driver_version or "")
        if not found or found >= version_numbers(self.driver or ""):
            return None
        branches = () if hardware.profile.is_consumer else self.older_branches
        if found[0] in branches:
            return None
        return next((str(branch) for branch in branches if branch > found[0]), self.driver)


class _ImageFile(msgspec.Struct):
    version: Literal[1]
    images: tuple[DefaultImage, ...]


@cache
def read_images(folder: Path) -> tuple[DefaultImage, ...]:
    """The images in a target's folder: the best server first, and its newest image first."""
    path = folder / "images.json"
    if not path.is_file():
        return ()
    return msgspec.json.decode(path.read_bytes(), type=_ImageFile).images


def image_named(images: Iterable[DefaultImage], base: str) -> DefaultImage | None:
    name = base.partition("@")[0].removeprefix("docker.io/")
    return next((image for image in images if image.base == name), None)


class OtherBases(msgspec.Struct, frozen=True):
    """What a target knows of bases. The maps are keyed by a shipped recipe's base."""

    fallbacks: dict[str, tuple[str, ...]] = {}  # the same image, in other registries
    former: dict[str, tuple[str, ...]] = {}  # what it replaced, which a lock may still name
    toolkits: tuple[str, ...] = ()  # repositories whose version is a toolkit's, as a suffix's is


@cache
def read_other_bases(folder: Path) -> OtherBases:
    path = folder / "bases.json"
    return msgspec.json.decode(path.read_bytes() if path.is_file() else b"{}", type=OtherBases)
