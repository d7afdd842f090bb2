"""Several launches on one host: who holds which cards and ports, and what a new one takes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from urllib.parse import urlsplit

from msgspec.structs import replace

from builder.check.rules.container import is_port_in_use
from builder.common.errors import HostError, InputError
from builder.common.text import format_ids
from builder.engine import containers
from builder.engine.adapting import adapt_for
from builder.engine.connection import Engine, connect
from builder.engine.containers import Container
from builder.engine.run_flags import device_flags
from builder.fit.occupancy import RunningPlan
from builder.hardware.choices import choices
from builder.hardware.devices import Hardware
from builder.launch.devices import names_its_devices, selection
from builder.plan.launch import URL_LABEL, Launch, LaunchOptions, launch_name_in
from builder.plugin.target import Clues
from builder.recipe.container import parse_gpus
from builder.recipe.values import Selection
from builder.service.record import TARGET_LABEL, recorded_plan
from builder.targets import TARGETS
from builder.targets.detect import detect
from builder.workspace import Workspace

_LONGEST_WAIT_TO_START = timedelta(minutes=5)


def cards_of(container: Container) -> tuple[str, Selection] | None:
    """A container's target and card ids. With no record, they are read as `import` reads them."""
    if target := container.labels.get(TARGET_LABEL):
        ids = tuple(recorded_plan(container).get("device_ids", ()))
        return (target, ids) if ids else None
    flags = device_flags(container)
    clues = Clues(
        image=container.image,
        devices=tuple(v.split(":")[1] if v[0] == "/" else v for f, v in flags if f == "device"),
        mounts=container.mount_targets,
        env=container.env,
        gpus=parse_gpus(dict(flags).get("gpus", "")),
        runtime=dict(flags).get("runtime"),
    )
    for name, each in TARGETS.items():
        if found := each.recognise(clues):
            return name, tuple(range(found)) if isinstance(found, int) else found
    return None


def held_cards(container: Container, target: str, among: Collection[int]) -> set[int]:
    found, ids = cards_of(container) or (None, ())
    if found != target:
        return set()
    return set(among).intersection(ids) if isinstance(ids, tuple) else set(among)


def held_ports(container: Container) -> set[int]:
    """The host ports that a container holds. On the host's network, only our label tells."""
    unpublished = _served_port(container) if container.network == "host" else None
    return container.host_ports | set(filter(None, [unpublished]))


def _served_port(container: Container) -> int | None:
    return urlsplit(container.labels.get(URL_LABEL, "")).port


class Allocator:
    """Chooses what the user left open: which cards, and with `--port auto`, the port.

    A container holds them from when it is created. So a launch creates its own and asks again. Of
    two that chose alike, at least one then sees the other, whichever users started them.
    """

    def __init__(self, workspace: Workspace, launch: Launch, engines: Sequence[Engine]) -> None:
        self._workspace, self._asked, self._engines = workspace, launch, engines
        self._found: Sequence[Hardware | None] = [launch.hardware]
        self._own: list[Container] = []
        self._others: list[Container] = []
        if launch.hardware and launch.options.hardware and not launch.options.nodes:
            self._look_for(launch.hardware)

    def _look_for(self, named: Hardware) -> None:
        """Find this host's devices of the kind that --hardware names."""
        workspace, target = self._workspace, named.profile.target
        if self._engines[0].is_local:
            found = detect(target, workspace.site.host_root, workspace.environ)
            if found and (devices := replace(found, profile=named.profile).alike):
                ids = tuple(device.id for device in devices)
                self.use_hardware([replace(named, count=len(ids), device_ids=ids, devices=devices)])

    def use_hardware(self, found: Sequence[Hardware | None]) -> None:
        """Plan again, for the hardware that was found on each node."""
        self._found = found
        self._asked = self._workspace.launch(self._asked.recipe, self._asked.options, found)

    def allocate(self) -> Launch:
        """The launch that was asked for, with what is free now, as its engines need it."""
        launch, wants_port = self._asked, self._asked.options.port == "auto"
        if wants_port or launch.hardware:
            self._own, self._others = _holders(self._engines[0], launch.name)
        if wants_port:
            launch = self._replan(replace(launch.options, port=self._free_port()))
        for ids in self._choices_of_cards():
            if ids == launch.plans[0].device_ids:
                break
            with suppress(InputError):  # the target cannot use these together
                found = [each and replace(each, preferred=ids) for each in self._found]
                launch = self._workspace.launch(launch.recipe, launch.options, found)
                break
        root, pairs = self._workspace.site.host_root, zip(self._engines, launch.plans, strict=True)
        return replace(launch, plans=tuple(adapt_for(*pair, root) for pair in pairs))

    def sharing_warnings(self, launch: Launch) -> Iterator[str]:
        for engine, plan in zip(self._engines, launch.plans, strict=True):
            is_unplanned = plan.device_ids and not launch.options.role  # a stack shares on purpose
            for other in _holders(engine, launch.name)[1] if is_unplanned else ():
                if ids := held_cards(other, launch.recipe.target, plan.device_ids):
                    place = f" on {plan.node.address}" if plan.node else ""
                    yield (
                        f"{launch_name_in(other.labels)} holds device{'s' * (len(ids) > 1)} "
                        f"{format_ids(ids)}{place}, which {launch.name} now shares with it"
                    )

    def _replan(self, options: LaunchOptions) -> Launch:
        return self._workspace.launch(self._asked.recipe, options, self._found)

    def _choices_of_cards(self) -> Iterator[tuple[int, ...]]:
        launch, hardware = self._asked, self._asked.hardware
        if hardware is None or launch.options.nodes or names_its_devices(launch.recipe):
            return
        count = selection(launch.recipe, launch.options, hardware.profile)

        def held(holders: Sequence[Container]) -> set[int]:
            return {n for c in holders for n in held_cards(c, launch.recipe.target, hardware.ids)}

        if isinstance(count, int):
            yield from choices(hardware, count, held(self._own), held(self._others))

    def _free_port(self) -> int | None:
        """The port that the launch already has, or else the first free one from the recipe's up."""
        plan = self._asked.plans[0]
        if plan.endpoint is None:
            return None
        if own := next(filter(None, map(_served_port, self._own)), None):
            return own
        taken = {port for other in self._others for port in held_ports(other)}
        taken |= {each.host_port for each in plan.other_ports}
        address, is_seen = plan.endpoint.bind, self._engines[0].is_local
        for port in range(plan.endpoint.host_port, 65536):
            if port not in taken and not (is_seen and is_port_in_use(address, port)):
                return port
        raise HostError(
            f"no port is free from {plan.endpoint.host_port} up", fix="name one: --port"
        )


def running_plan(workspace: Workspace, name: str) -> RunningPlan | None:
    """What runs under this name on the usual engine. With no engine, `run` says so later."""
    with suppress(HostError):
        for container in _holders(connect(workspace.environ), name)[0]:
            plan = recorded_plan(container)
            ids, command = (tuple(plan.get(key, ())) for key in ("device_ids", "command"))
            return RunningPlan(container.labels.get(TARGET_LABEL, ""), ids, command)
    return None


def _holders(engine: Engine, name: str) -> tuple[list[Container], list[Container]]:
    """The containers that run under this name, and the others that run or are about to."""
    ours = containers.list_ours(engine)
    own = [each for each in ours if launch_name_in(each.labels) == name]
    others = [c for c in ours if c not in own and (c.is_running or _is_about_to_start(c))]
    return [each for each in own if each.is_running], others


def _is_about_to_start(container: Container) -> bool:
    age = datetime.now(timezone.utc) - container.created
    # A `docker run` that fails leaves its container as "created" for good.
    return container.state == "created" and age < _LONGEST_WAIT_TO_START
