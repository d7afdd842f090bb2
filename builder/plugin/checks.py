"""What a check's rules look at, for one node of a launch, and how a target adds rules."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from builder.common.text import format_ids
from builder.hardware.devices import Device, Hardware
from builder.hardware.images import DefaultImage, image_named
from builder.hardware.probe import Probe
from builder.memory.workload import Workload
from builder.model.completeness import Completeness
from builder.model.config import Config
from builder.model.shape import ModelFacts
from builder.plan.engine import EngineInfo
from builder.plan.findings import Finding
from builder.plan.launch import Launch, LaunchPlan
from builder.recipe.profile import Profile


class Host(Struct, frozen=True, kw_only=True):
    """The machine that would run the container. Without a `probe`, `unseen` says why."""

    probe: Probe | None = None
    unseen: str = ""
    is_planned: bool = False  # the user stated its accelerators, with --hardware
    hardware: Hardware | None = None
    engine: EngineInfo | None = None
    engine_finding: Finding | None = None
    has_image: bool | None = None
    weights: Completeness | None = None
    adapters: dict[str, Completeness] = {}  # by name

    @property
    def devices(self) -> tuple[Device, ...]:
        return self.hardware.devices if self.hardware else ()

    def unknown(self, kind: str) -> Finding:
        return Finding(kind, "unknown", self.unseen)

    @property
    def is_rootless(self) -> bool:
        return bool(self.engine and self.engine.is_rootless)

    @property
    def is_virtual(self) -> bool:
        return bool(self.engine and self.engine.is_virtual)

    def memory_mib(self, key: str = "MemTotal") -> int | None:
        if self.probe and not self.is_virtual and (mib := self.probe.meminfo_mib(key)) is not None:
            return mib
        return self.engine.memory_mib if self.engine and key == "MemTotal" else None


class CheckContext(Struct, frozen=True, kw_only=True):
    launch: Launch
    plan: LaunchPlan
    host: Host
    work: Workload
    profile: Profile  # of the smallest device in use, since every rank takes the same share
    images: tuple[DefaultImage, ...]  # those that the vendor publishes
    config: Config | None = None  # the model's
    no_model: str = ""  # why the model is not known
    will_fetch: bool = False  # the caller completes the weights after the check

    @property
    def model(self) -> ModelFacts | None:
        return self.work.model

    @property
    def known_image(self) -> DefaultImage | None:
        """The recipe's base, if it is one of the vendor's `images`."""
        return image_named(self.images, self.launch.recipe.image.base)

    @property
    def devices(self) -> tuple[Device, ...]:
        """The planned accelerators that the host was seen to have."""
        return tuple(device for device in self.host.devices if device.id in self.plan.device_ids)

    @property
    def ranks(self) -> int:
        """The processes or cores on this node that hold a share of the model."""
        cores = len(self.plan.device_ids) * self.profile.cores_per_device
        return max(1, min(cores, self.work.split.ranks))


Rule = Callable[[CheckContext], Iterable[Finding]]


class TargetChecks(Struct, frozen=True, kw_only=True):
    """A vendor's part of `check`. The rules that hold for all accelerators run without it."""

    kinds: tuple[str, ...] = ()  # its own, so that --skip-check knows them
    rules: tuple[Rule, ...] = ()
    driver: Callable[[CheckContext, str], Finding] | None = None  # is given the driver's version
    busy: Rule | None = None  # for devices that do not report the memory in use


def busy_fix(idle: list[int]) -> str:
    stop = "stop what is running there (`imgkit ps` lists imgkit's own)"
    if not idle:
        return stop
    return f"--devices {format_ids(idle)}{',' if len(idle) == 1 else ''} is free; or {stop}"
