"""Gives a server whose root is read-only the two places that it must write to."""

from pathlib import PurePosixPath

from msgspec.structs import replace

from builder.plan.launch import LaunchPlan
from builder.recipe.env_files import names_in_env_files
from builder.recipe.schema import Recipe

_TMP = "/tmp"
_HOMES = ("/root", "/home")


def with_scratch_space(plan: LaunchPlan, recipe: Recipe) -> LaunchPlan:
    """The plan with /tmp in memory, and its home there, unless the recipe has placed them."""
    mounted = [PurePosixPath(mount.target) for mount in plan.mounts]
    mounted += [PurePosixPath(tmpfs.partition(":")[0]) for tmpfs in plan.tmpfs]
    if PurePosixPath(_TMP) not in mounted:
        # Servers load the kernels that they compile there, and Docker's default is noexec.
        plan = replace(plan, tmpfs=(*plan.tmpfs, f"{_TMP}:exec"))
    given = {*plan.env, *recipe.container.env, *recipe.image.env}
    has_home = "HOME" in given | set(names_in_env_files(plan.env_files))
    has_home |= any(path.is_relative_to(home) for path in mounted for home in _HOMES)
    if has_home or recipe.container.as_is:
        return plan
    return replace(plan, env=plan.env | {"HOME": _TMP})
