"""The volumes of compile caches: which one suits the image and driver that are here, and making it.

A plan names its volume after the image's name, which can come to mean another image. So a volume
has a label that says what it was filled with.
"""

import hashlib
from contextlib import suppress

import docker.errors

from builder.common.errors import WorkError
from builder.dockerfile.context import Entry
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, find_image
from builder.engine.temporary import temporary_container
from builder.launch.caches import in_volume, without_variables
from builder.plan.cache import CompileCache, is_root
from builder.plan.launch import LaunchPlan
from builder.recipe.values import Mount

STAMP_LABEL = "imgkit.cache"


def fit_cache(engine: Engine, plan: LaunchPlan) -> LaunchPlan:
    """The plan with a volume that nothing else has filled, and the image's own cache variables."""
    if plan.cache is None or (image := find_image(engine, plan.image)) is None:
        return plan
    stamp, usual = _stamp(image, plan.cache), plan.cache.volume
    other = f"{usual}-{stamp}"
    labels = _labels(engine, usual)
    is_suitable = labels is None or labels.get(STAMP_LABEL) == stamp
    if not is_suitable or _labels(engine, other) is not None:
        plan = in_volume(plan, other)
    return without_variables(plan, image.variables)


def make_volume(engine: Engine, plan: LaunchPlan) -> None:
    """Make the volume of the plan's cache, unless it exists."""
    if plan.cache is None or _labels(engine, plan.cache.volume) is not None:
        return
    if (image := find_image(engine, plan.image)) is None:
        return  # creating the container will say so
    volume = plan.cache.volume
    with engine.calling(f"create the volume {volume}"):
        engine.api.create_volume(volume, labels={STAMP_LABEL: _stamp(image, plan.cache)})
    if not (engine.is_podman or is_root(plan.user or image.user)):  # Podman hands it over itself
        _open_to_all(engine, image.id, volume)


def make_empty_volume(engine: Engine, name: str) -> None:
    if _labels(engine, name) is None:
        with engine.calling(f"create the volume {name}"):
            engine.api.create_volume(name)


def volume_names(engine: Engine) -> list[str]:
    with engine.calling("list volumes"):
        return sorted(each["Name"] for each in engine.api.volumes()["Volumes"] or ())


def volume_sizes(engine: Engine) -> dict[str, int]:
    """The bytes in each volume. Empty if the engine is busy counting for someone else."""
    with suppress(WorkError), engine.calling("measure volumes"):
        found = engine.request("GET", "/system/df", params={"type": "volume"}).json()["Volumes"]
        return {each["Name"]: max(each["UsageData"]["Size"], 0) for each in found or ()}
    return {}


def remove_volume(engine: Engine, name: str) -> None:
    """Remove a volume. The engine refuses while a container has it."""
    with engine.calling(f"remove the volume {name}"), suppress(docker.errors.NotFound):
        engine.api.remove_volume(name)


def _stamp(image: LocalImage, cache: CompileCache) -> str:
    return hashlib.sha256(f"{image.id} {cache.driver}".encode()).hexdigest()[:8]


def _labels(engine: Engine, volume: str) -> dict[str, str] | None:
    """A volume's labels. None if there is no such volume."""
    with engine.calling(f"inspect the volume {volume}"), suppress(docker.errors.NotFound):
        return dict(engine.api.inspect_volume(volume).get("Labels") or {})
    return None


def _open_to_all(engine: Engine, image: str, volume: str) -> None:
    """Let any user write to a new volume, even if the image has no folder that passes that on."""
    folder = {"imgkit-volume": Entry(kind="folder", private_mode=0o1777)}
    with temporary_container(engine, image, files=folder, mounts=[Mount(volume, "/imgkit-volume")]):
        pass  # the upload has set the mode, so the image needs no shell
