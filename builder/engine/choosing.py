"""Which builder a build gets, on the engine at hand."""

from functools import partial
from typing import Literal

from docker.utils import version_gte

from builder.common.errors import HostError, InputError
from builder.dockerfile.plan import BuildPlan
from builder.engine.builders import Builder, build_with_sdk
from builder.engine.buildx import build_with_buildx, find_buildx
from builder.engine.connection import Engine
from builder.engine.podman import build_with_podman
from builder.site.references import Reference

BuilderName = Literal["auto", "sdk", "buildx"]

_BUILDKIT_BY_DEFAULT = "1.42"  # the API of Docker 23
_BUILDKIT_NETWORKS = (None, "default", "host", "none")


def choose_builder(
    engine: Engine,
    plan: BuildPlan,
    wanted: BuilderName,
    cache: Reference | None,
    *,
    keeps_cache: bool,
) -> tuple[Builder, bool]:
    """The builder, and whether its Dockerfile may have BuildKit's mounts and secrets."""
    if engine.is_podman:
        return build_with_podman, wanted == "buildx" or (wanted == "auto" and bool(plan.secrets))
    is_current = version_gte(engine.api.api_version, _BUILDKIT_BY_DEFAULT)
    suits_buildkit = wanted == "auto" and is_current and plan.network in _BUILDKIT_NETWORKS
    if wanted == "buildx" or (suits_buildkit and find_buildx(engine)):
        return partial(build_with_buildx, cache=cache, keeps_cache=keeps_cache), True
    if plan.secrets:
        raise InputError(
            "the package index needs a password, which this builder would leave in the image",
            fix="build with --builder buildx, which passes it as a build secret",
        )
    if is_current and (info := engine.describe()).has_containerd_store:
        platform = plan.identity.platform
        if info.architecture not in platform.split("/"):
            raise HostError(
                f"with the containerd image store, Docker's classic builder cannot make {platform}",
                fix="install Docker's buildx plugin, and build with --builder buildx",
            )
    return build_with_sdk, False
