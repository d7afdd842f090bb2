"""`imgkit rollback`: start again the containers that the last swap replaced."""

from contextlib import suppress

from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.diagnose.explain import explained
from builder.engine import containers
from builder.launch.planner import container_name
from builder.service.identity import is_meant
from builder.service.instances import (
    Instance,
    find_instances,
    recipe_name,
    require_known,
    stop_and_remove,
)
from builder.service.rekeying import with_current_secrets
from builder.service.swap import Journal, Swap, policies, recover_locked, require_swappable
from builder.service.use import claim_of, host_use
from builder.service.waiting import Ready
from builder.service.weights import weights_to_restore
from builder.stack.planner import host_memory
from builder.stack.steps import has_room_for_two
from builder.workspace import Workspace
from builder.workspace.state import exclusively

_LINES_SHOWN = 25


def rollback(workspace: Workspace, reference: str, reporter: Reporter = SILENT) -> Ready | None:
    """Swap the server for the one before it, with the current key. A second rollback undoes it."""
    name = recipe_name(workspace.project, reference)
    with exclusively(workspace, container_name(name), reporter):
        recover_locked(workspace, name, reporter)
        found, silent = find_instances(workspace, name, previous=True)
        if not any(is_meant(workspace, reference, each.container) for each in found):
            found, silent = find_instances(workspace, reference, previous=True)  # says why not
        if silent:
            raise silent[0]
        previous = [each for each in found if each.container.replaced_as]
        if not previous:
            if not found:
                require_known(workspace, reference)
            raise WorkError(
                f"'{name}' has nothing to go back to",
                fix="`imgkit run --replace` keeps what it replaces, until `imgkit stop`",
            )
        current = [each for each in found if each not in previous]
        running = [each for each in current if each.container.is_running]
        require_swappable(running)
        for each in previous:
            weights_to_restore(each)  # raises now, while the server still answers
        previous = with_current_secrets(previous, next(iter(running or current), None))
        for ended in (each for each in current if each not in running):
            stop_and_remove(workspace, ended, 0, reporter)
        engines = list(dict.fromkeys(each.engine.url for each in found))
        journal = Journal(name, engines, policies(running), policies(previous), "no")
        if stack := previous[0].stack:
            journal.stack, journal.is_beside = stack, _fits_beside(workspace, previous[0], stack)
        swap = Swap(workspace, journal, reporter)
        with swap.attempt():
            swap.make_room()
            try:
                swap.start_again(previous)
                return swap.wait_for(previous)
            except WorkError as error:
                error.fix, error.details = "", _end_of_log(previous[0])
                raise explained(workspace, error, error.details) from error.__cause__


def _fits_beside(workspace: Workspace, previous: Instance, stack: str) -> bool:
    """Whether a stack's earlier server can start before the present one stops."""
    use, claim = host_use(previous.engine, stack), claim_of(previous)
    memory, free = host_memory(workspace), host_memory(workspace, "MemAvailable")
    others = [each for name, each in use.own.items() if name != previous.member_name]
    if claim.cards and not claim.fits_beside([*others, *use.others], memory):
        raise HostError(
            f"the earlier '{previous.name}' needs cards that other servers now hold",
            fix=f"put the old settings back in the stack, and run `imgkit up {stack}`",
        )
    name = previous.member_name
    return not previous.is_gateway and has_room_for_two(name, claim, use.own, memory, free)


def _end_of_log(instance: Instance) -> tuple[str, ...]:
    with suppress(WorkError):  # its log driver cannot be read
        lines = containers.log_lines(instance.engine, instance.container.id, tail=_LINES_SHOWN)
        return tuple(instance.redacted(lines))
    return ()
