"""What else is on this host's devices, for the choice of where a model goes."""

from contextlib import suppress
from functools import cached_property
from math import floor

from builder.check.places import Place
from builder.recipe.values import Selection
from builder.servers.base import flag_values
from builder.targets.choices import first_choice
from builder.targets.hardware import Device
from builder.workspace import RunningPlan, Workspace

_LEAST_FREE = 0.7  # of a card; what takes more than a desktop does is another job
_SPARE = 0.03  # for the driver's reserve, and for what the desktop takes next


class Occupancy:
    """A model that runs already keeps its place and its share, so that a second `run` agrees."""

    def __init__(self, workspace: Workspace, name: str, devices: Selection | None) -> None:
        self._workspace, self._devices = workspace, devices
        self._name = workspace.planned_options().name or name

    @cached_property
    def _running(self) -> RunningPlan | None:
        return self._workspace.running_plan(self._name)

    def runs_on(self, place: Place) -> bool:
        running, alike = self._running, place.hardware.alike if place.hardware else ()
        ids = running.device_ids if running and running.target == place.target else ()
        return any(device.id in ids for device in alike)

    def is_busy(self, place: Place, count: int) -> bool:
        """Whether the best `count` devices have a job on them."""
        return any(_free_share(device) < _LEAST_FREE for device in self._in_use(place, count))

    def free_share(self, place: Place, count: int, flag: str | None) -> float | None:
        """What a desktop or a small job leaves of those devices. `flag` sets the server's share."""
        if not (place.hardware and any(device.is_busy for device in place.hardware.alike)):
            return None
        share = min(map(_free_share, self._in_use(place, count)), default=1.0)
        if self._running and self.runs_on(place):
            share = 1.0
            with suppress(ValueError):
                share = float(flag_values(self._running.command).get(flag or "", 1))
        return share if _LEAST_FREE <= share < 1 else None

    def _in_use(self, place: Place, count: int) -> list[Device]:
        if place.hardware is None:
            return []
        ids = self._devices if isinstance(self._devices, tuple) else None
        ids = ids or first_choice(place.hardware, count)
        return [device for device in place.hardware.devices if device.id in ids and device.is_busy]


def _free_share(device: Device) -> float:
    total = device.profile.memory_mib
    if not (total and device.used_mib):
        return 0
    return floor((1 - device.used_mib / total - _SPARE) * 100) / 100
