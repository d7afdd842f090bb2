"""Everything that the rules look at, for one node of a launch."""

from collections.abc import Callable, Iterable
from pkgutil import resolve_name

from msgspec import Struct

from builder.check.findings import Finding
from builder.check.shape import ModelFacts
from builder.check.workload import Workload
from builder.engine.info import EngineInfo
from builder.launch.plan import Launch, LaunchPlan
from builder.targets import find_target
from builder.targets.base import Target
from builder.targets.hardware import Device, Hardware
from builder.targets.probe import Probe
from builder.targets.profiles import Profile, recipe_profile
from builder.weights.manifest import State


class Host(Struct, frozen=True, kw_only=True):
    """The machine that would run the container. Without a `probe`, `unseen` says why."""

    probe: Probe | None = None
    unseen: str = ""
    is_planned: bool = False  # the user stated its accelerators, with --hardware
    hardware: Hardware | None = None
    engine: EngineInfo | None = None
    engine_finding: Finding | None = None
    has_image: bool | None = None
    weights: State | None = None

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
    no_model: str = ""  # why the model is not known
    will_fetch: bool = False  # the caller completes the weights after the check

    @property
    def model(self) -> ModelFacts | None:
        return self.work.model

    @property
    def target(self) -> Target:
        return find_target(self.launch.recipe.target)

    @property
    def devices(self) -> tuple[Device, ...]:
        """The planned accelerators that the host was seen to have."""
        return tuple(device for device in self.host.devices if device.id in self.plan.device_ids)

    @property
    def profile(self) -> Profile:
        """The smallest of the devices in use, since every rank takes the same share."""
        hardware = self.host.hardware or self.launch.hardware
        if hardware is None:
            return Profile("the host", self.launch.recipe.target, memory_mib=self.host.memory_mib())
        if hardware.detected and self.host.probe is None:  # found here, but the engine is elsewhere
            return recipe_profile(self.launch.recipe, self.launch.profiles)
        return hardware.smallest_of(self.plan.device_ids)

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


def target_checks(target: Target) -> TargetChecks:
    return resolve_name(target.checks) if target.checks else TargetChecks()
