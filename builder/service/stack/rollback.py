"""`imgkit rollback STACK`: go back on the swaps of the last `up`."""

from builder.common.errors import WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import connect
from builder.plan.stack import member_launch_name
from builder.service.gateway import require_gateway, stack_instances
from builder.service.rollback import rollback
from builder.service.swap import recover
from builder.workspace import Workspace
from builder.workspace.state import exclusively


def rollback_stack(workspace: Workspace, stack: str, reporter: Reporter = SILENT) -> list[str]:
    """Give each server that was swapped its earlier container, the last one first.

    Returns their names. After a failure or a kill, the next call goes on with the rest.
    """
    engine = connect(workspace.environ)
    with exclusively(workspace, f"stack-{stack}", reporter):
        recover(workspace, stack, reporter)
        gateway = require_gateway(workspace, engine, stack, reporter)
        kept = {e.member_name for e in stack_instances(engine, stack) if e.container.replaced_as}
        before = gateway.routes()
        swapped = [name for name in reversed(before.swapped) if name in kept]
        if not (swapped or before.returned):
            raise WorkError(
                f"'{stack}' has nothing to go back to",
                fix="`imgkit up` keeps each server that it swaps, until `imgkit down`",
            )
        for name in swapped:
            rollback(workspace, member_launch_name(stack, name), reporter)
        with gateway.changing() as routes:
            returned = routes.returned
            routes.swapped, routes.returned, routes.is_changing = returned, [], False
    return returned
