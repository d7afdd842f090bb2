"""Starts the containers of a launch, watches them, and leaves none behind after a failure."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from builder.common.errors import ImgkitError, WorkError
from builder.common.masking import mask
from builder.common.reporting import Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.engine import containers, creation
from builder.engine.caches import make_volume
from builder.engine.connection import Engine
from builder.plan.launch import GRACE_SECONDS, LaunchPlan
from builder.recipe.schema import Recipe
from builder.service.instances import Instance, how_it_ended, stop_and_remove
from builder.workspace import Workspace
from builder.workspace.state import note_need

OnLine = Callable[[str, bool], None]
"""Takes a line of output, and whether it is stderr's."""

_RESTART_SECONDS = 0.5  # Podman calls a container exited until it has started it again
_LINES_SHOWN = 25
_LINES_DIAGNOSED = 20_000


class Supervisor:
    def __init__(
        self, workspace: Workspace, reporter: Reporter, recipe: Recipe | None = None
    ) -> None:
        self._setup = Setup(recipe)
        self._workspace = workspace
        self._reporter = reporter
        self._plans: list[LaunchPlan] = []
        self._recent: list[deque[str]] = []
        # A node's rank, with a line of its output or None at its end.
        self._events: queue.Queue[tuple[int, tuple[str, bool] | None]] = queue.Queue(4096)
        self._is_listening = True
        self._ended: int | None = None
        self._restarts: dict[int, int] = {}
        self.instances: list[Instance] = []

    def start(
        self, plans: Sequence[LaunchPlan], engines: Sequence[Engine], *, detach: bool
    ) -> None:
        self.create(plans, engines, detach=detach)
        self.start_created()

    def create(
        self, plans: Sequence[LaunchPlan], engines: Sequence[Engine], *, detach: bool
    ) -> None:
        """Create the containers, with no restart policy yet, so that a bad start cannot loop."""
        self._setup = replace(self._setup, engine=engines[0].client)
        with self._explaining():
            for plan, engine in zip(plans, engines, strict=True):
                self._create_one(plan, engine, detach)

    def discard(self) -> None:
        """Remove what was created and never started."""
        for instance in self.instances:
            containers.remove(instance.engine, instance.container.id)
        self.instances, self._plans, self._recent = [], [], []

    def start_created(self) -> None:
        with self._explaining():
            for rank, each in enumerate(self.instances):
                container = each.container
                self._listen(
                    rank, containers.start_attached(each.engine, container.id, container.name)
                )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except WorkError as error:
            raise explained(self._workspace, error, setup=self._setup) from error.__cause__

    def _create_one(self, plan: LaunchPlan, engine: Engine, detach: bool) -> None:
        if plan.restart and containers.can_change_restart_policy(engine):
            plan = replace(plan, restart=None)
        if plan.cache:
            note_need(self._workspace, plan.cache.volume)  # by which `prune` knows it for ours
            make_volume(engine, plan)
        try:
            container_id = creation.create(engine, plan, detach=detach)
            container = containers.inspect(engine, container_id)
        except KeyboardInterrupt:
            # The engine goes on creating it, and the name was free a moment ago.
            containers.remove(engine, plan.name)
            raise
        if container is None:
            raise WorkError(f"{plan.name} was removed before it could start")
        self.instances.append(Instance(engine, container))
        self._plans.append(plan)
        self._recent.append(deque(maxlen=_LINES_DIAGNOSED))

    def _listen(self, rank: int, output: Iterator[tuple[str, bool]]) -> None:
        secrets = self.instances[rank].secrets
        threading.Thread(target=self._forward, args=(rank, output, secrets), daemon=True).start()

    def _forward(self, rank: int, output: Iterator[tuple[str, bool]], secrets: list[str]) -> None:
        # A lost engine ends the stream too; whoever looks at the container next will say so.
        with suppress(ImgkitError):
            for line, is_stderr in output:
                if self._is_listening:
                    self._events.put((rank, (mask(line, secrets), is_stderr)))
        self._events.put((rank, None))

    def watch(self, on_line: OnLine, until: Callable[[], bool] = lambda: False) -> int | None:
        """Pass output on until a container ends, and give its rank; or None once `until` holds."""
        while self._ended is None and not until():
            try:
                rank, event = self._events.get(timeout=0.05)
            except queue.Empty:
                continue
            if event is None:
                self._ended = rank
                break
            line, is_stderr = event
            self._recent[rank].append(line)
            node = self._plans[rank].node
            on_line(f"[{node.address}] {line}" if node else line, is_stderr)
        return self._ended

    def exit_code(self, rank: int) -> int | None:
        """The exit code of a container whose output has ended. None if `imgkit stop` ended it."""
        instance = self.instances[rank]
        while container := containers.inspect(instance.engine, instance.container.id):
            if container.is_being_stopped or container.state == "removing":
                break
            was_restarted = container.restarts > self._restarts.get(rank, 0)
            if was_restarted or container.state == "restarting" or not container.is_running:
                self._recent[rank].extend(how_it_ended(container))
                return container.exit_code
            time.sleep(0.1)
        return None

    def resume(self, rank: int) -> bool:
        """Listen again to a container that has ended, if the engine starts it again."""
        engine, container_id = self.instances[rank].engine, self.instances[rank].container.id
        while (now := containers.inspect(engine, container_id)) and now.restart_policy != "no":
            time.sleep(_RESTART_SECONDS)
            now = containers.inspect(engine, container_id)
            if now is None or now.is_being_stopped or not now.is_running:
                break
            if now.state != "restarting":
                self._restarts[rank], self._ended = now.restarts, None
                lines = containers.log_lines(engine, container_id, follow=True, tail=0)
                self._listen(rank, ((line, False) for line in lines))
                return True
        return False

    def failure(
        self, error: WorkError, rank: int = 0, *, stalled: bool = False, seen: str | None = None
    ) -> ImgkitError:
        """End the launch, and give `error` the end of a node's log and a diagnosis.

        `seen` is a fact about the head that its log does not hold.
        """
        recent = (*(self._recent[rank] if self._recent else ()), *filter(None, [seen]))
        error.details = recent[-_LINES_SHOWN:]
        error.log = self.end(grace_seconds=5, seen=seen).get(rank)
        return explained(self._workspace, error, recent, stalled=stalled, setup=self._setup)

    def detach(self) -> None:
        """Stop listening, and leave the containers as they are."""
        self._is_listening = False
        self.instances = []
        with suppress(queue.Empty):
            while True:
                self._events.get_nowait()

    def end(self, grace_seconds: int = GRACE_SECONDS, seen: str | None = None) -> dict[int, object]:
        """Stop and remove what was started. Returns each node's kept log."""
        instances, logs = self.instances, {}
        self.detach()
        for rank, instance in enumerate(instances):
            try:
                now = containers.inspect(instance.engine, instance.container.id)
                if now and now.replaced_as:  # another imgkit keeps it for a rollback
                    continue
                logs[rank] = stop_and_remove(
                    self._workspace, instance, grace_seconds, self._reporter, None if rank else seen
                )
            except KeyboardInterrupt:  # a second Ctrl-C will not wait
                grace_seconds = 0
                containers.remove(instance.engine, instance.container.id)
            except ImgkitError as error:
                self._reporter.warn(f"{instance.container.name} may be left behind: {error}")
        return dict(logs)
