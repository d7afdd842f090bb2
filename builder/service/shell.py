"""A shell in a recipe's container. The `docker` command does the terminal's work."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from builder.build.images import image_to_launch
from builder.common.errors import WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.adapting import adapt_for
from builder.engine.client import run_client
from builder.engine.connection import connect
from builder.launch.docker_run import docker_run_words
from builder.launch.jobs import plan_job, without_accelerators, without_weights
from builder.recipe.schema import Recipe
from builder.service.instances import Instance, running_instance
from builder.service.record import recorded_plan
from builder.workspace import Workspace

_BEST_SHELL = ("sh", "-c", 'exec "$(command -v bash || echo sh)"')


def shell(
    workspace: Workspace,
    recipe: Recipe,
    command: Sequence[str] = (),
    *,
    terminal: bool,
    reference: str | None = None,
    reporter: Reporter = SILENT,
) -> int:
    """Run a shell in the running container, or else in a temporary one. Returns the exit code."""
    launch = workspace.launch_here(recipe)
    plan = plan_job(launch, f"shell-{os.getpid()}", command or _BEST_SHELL)
    try:
        instance = running_instance(workspace, reference or recipe.name)
    except WorkError:
        engine = connect(workspace.environ)
        plan = replace(plan, image=image_to_launch(workspace, recipe, engine, reporter))
        if launch.hardware and not launch.hardware.detected:
            reporter.note(f"No {recipe.target} device is here, so the shell gets none")
            plan = without_accelerators(plan)
        if plan.weights and not plan.weights.folder.is_dir():
            plan = without_weights(plan)
        plan = adapt_for(engine, plan, workspace.site.host_root)
        return run_client(engine, docker_run_words(plan, ["--rm", *_flags(terminal)])[1:])
    return _execute(instance, plan.command, terminal)


def shell_in(instance: Instance, command: Sequence[str] = (), *, terminal: bool) -> int:
    """Run a shell in a container that is known by its name alone, such as a copy."""
    wrapper = recorded_plan(instance.container).get("wrapper", ())
    return _execute(instance, (*wrapper, *(command or _BEST_SHELL)), terminal)


def _execute(instance: Instance, command: Sequence[str], terminal: bool) -> int:
    return run_client(instance.engine, ["exec", *_flags(terminal), instance.container.id, *command])


def _flags(terminal: bool) -> list[str]:
    return ["--interactive", *(["--tty"] if terminal else [])]
