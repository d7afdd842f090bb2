"""A one-off command in a recipe's image, with the launch's devices, mounts and environment."""

from collections.abc import Sequence

from msgspec.structs import replace

from builder.launch import harmony
from builder.launch.caches import without_cache
from builder.launch.planner import container_name
from builder.launch.weights import weights_mounts
from builder.plan.launch import GUARD_VARIABLE, RECIPE_LABEL, SECRETS_LABEL, Launch, LaunchPlan


def plan_job(launch: Launch, job: str, command: Sequence[str]) -> LaunchPlan:
    """The plan of a job named RECIPE.JOB. With no published port, it can run beside the server."""
    plan = without_cache(launch.plans[0])  # which has one writer at a time
    plan = _without_companions(plan)
    return replace(
        plan,
        name=container_name(f"{launch.recipe.name}.{job}"),
        command=(*plan.wrapper, *command),
        labels={RECIPE_LABEL: f"{launch.recipe.name}.{job}", SECRETS_LABEL: " ".join(plan.secrets)},
        env={name: value for name, value in plan.env.items() if name != GUARD_VARIABLE},
        endpoint=None,
        keeps_entrypoint=False,
        other_ports=(),
        restart=None,
        open_at=None,
        assumed_entrypoint=(),
        rotates_log=False,
    )


def _without_companions(plan: LaunchPlan) -> LaunchPlan:
    """The plan with only the model's own weights. A job may be what trains an adapter."""
    dropped, variables = weights_mounts(*plan.all_weights[1:]), harmony.environment(plan.vocabulary)
    return replace(
        plan,
        mounts=tuple(mount for mount in plan.mounts if mount not in dropped),
        env={name: value for name, value in plan.env.items() if name not in variables},
        adapters=(),
        vocabulary=None,
    )


def without_accelerators(plan: LaunchPlan) -> LaunchPlan:
    """The plan for a host with no accelerator: no devices, driver mounts, groups or ulimits."""
    mounts = tuple(mount for mount in plan.mounts if mount not in plan.driver_mounts)
    plan = replace(plan, devices=(), gpus=None, gpu_request=None, runtime=None, device_ids=())
    return replace(plan, groups=(), ulimits={}, mounts=mounts)


def without_weights(plan: LaunchPlan) -> LaunchPlan:
    mounts = tuple(each for each in plan.mounts if each not in weights_mounts(plan.weights))
    return replace(plan, weights=None, mounts=mounts)
