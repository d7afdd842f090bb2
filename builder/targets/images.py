"""The image that each target runs each server from. Each target has an images.json."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal

import msgspec

from builder.errors import HostError
from builder.targets import TARGETS
from builder.targets.hardware import Hardware
from builder.targets.probe import version_numbers
from builder.targets.profiles import Profile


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
def images_for(target: str) -> tuple[DefaultImage, ...]:
    """The best server first, and each server's newest image first."""
    path = TARGETS[target].folder / "images.json"
    return msgspec.json.decode(path.read_bytes(), type=_ImageFile).images if path.is_file() else ()


def servers_for(target: str) -> list[str]:
    return list(dict.fromkeys(image.server for image in images_for(target)))


def known_image(target: str, base: str | None) -> DefaultImage | None:
    name = (base or "").partition("@")[0].removeprefix("docker.io/")
    return next((image for image in images_for(target) if image.base == name), None)


def default_image(
    target: str,
    server: str,
    hardware: Hardware | None = None,
    runs_model: Callable[[DefaultImage], bool] = lambda image: True,
) -> DefaultImage:
    """The newest image that the hardware and its driver can run, and if any does, the model."""
    images = [image for image in images_for(target) if image.server == server]
    suited = _suited(images, hardware)
    if not suited:
        others = dict.fromkeys(image.server for image in _suited(images_for(target), hardware))
        choice = f"choose --server {' or '.join(others)}, or " if others else ""
        place = hardware.profile.name if hardware else TARGETS[target].title
        raise HostError(
            f"imgkit knows no {server} image for {place}",
            fix=f"{choice}name an image of your own with --base",
        )
    reason = f"the default {server} image for {TARGETS[target].title}"
    if hardware is None:
        return msgspec.structs.replace(suited[0], reason=reason)
    needs = [image.needed_driver(hardware) for image in suited]
    usable = [image for image, need in zip(suited, needs, strict=True) if not need]
    driver, card = hardware.driver_version, hardware.profile.name
    if not usable:
        least = min(filter(None, needs), key=version_numbers)
        raise HostError(
            f"the {server} images need driver {least} or later on {card}, "
            f"and this host has {driver}",
            fix="upgrade the driver, or name an older image with --base",
        )
    chosen = next(filter(runs_model, usable), usable[0])
    if chosen is not usable[0]:
        reason = f"{usable[0].base} does not run this model"
    elif chosen is not suited[0]:
        reason = (
            f"driver {driver} is too old for {suited[0].base}, which needs {needs[0]} on {card}"
        )
    elif chosen is not images[0]:
        reason = f"the {server} image for {card}"
    return msgspec.structs.replace(chosen, reason=reason)


def _suited(images: Sequence[DefaultImage], hardware: Hardware | None) -> list[DefaultImage]:
    if hardware is None:
        return list(images)
    suited = (image for image in images if image.runs_on(hardware.profile))
    return sorted(suited, key=lambda image: hardware.profile.product.startswith(image.fallback_for))
