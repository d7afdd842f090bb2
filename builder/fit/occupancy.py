"""What else is on this host's devices, for the choice of where a model goes."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from math import floor

from msgspec import Struct

from builder.fit.places import Place
from builder.hardware.choices import first_choice
from builder.hardware.devices import Device
from builder.plan.launch import LaunchOptions
from builder.plan.scripts import flag_values

_LEAST_FREE = 0.7  # of a card; what takes more than a desktop does is another job
_SPARE = 0.03  # for the driver's reserve, and for what the desktop takes next


class RunningPlan(Struct, frozen=True):
    """What a running launch was started with."""

    target: str
    device_ids: tuple[int, ...]
    command: tuple[str, ...]


FindRunning = Callable[[str], RunningPlan | None]  # is given a launch's name


class Occupancy:
    """Tells how busy a place is for one launch.

    A launch that runs already keeps its place and its share, so that a second `run` agrees.
    """

    def __init__(self, name: str, options: LaunchOptions, find_running: FindRunning | None) -> None:
        self._name, self._devices, self._find_running = name, options.devices, find_running
        self._is_in_stack = options.role is not None  # which shares the cards out itself

    @cached_property
    def _running(self) -> RunningPlan | None:
        return self._find_running(self._name) if self._find_running else None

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
        if place.hardware is None or self._is_in_stack:
            return []
        ids = self._devices if isinstance(self._devices, tuple) else None
        ids = ids or first_choice(place.hardware, count)
        return [device for device in place.hardware.devices if device.id in ids and device.is_busy]


def _free_share(device: Device) -> float:
    total = device.profile.memory_mib
    if not (total and device.used_mib):
        return 0
    return floor((1 - device.used_mib / total - _SPARE) * 100) / 100
