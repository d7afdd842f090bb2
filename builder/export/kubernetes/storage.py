"""A plan's mounts as a pod's volumes."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct

from builder.export.document import without_empty
from builder.export.kubernetes.cluster import Cluster, object_name
from builder.files.forms import parse_size
from builder.launch.weights import weights_mounts
from builder.plan.cache import VOLUME_PREFIX, is_root
from builder.plan.launch import Launch, LaunchPlan, Weights
from builder.recipe.values import Mount
from builder.targets import find_target

_SHM = "/dev/shm"


class Storage(Struct):
    volumes: list[dict[str, object]] = []
    mounts: list[dict[str, object]] = []
    warnings: list[str] = []

    def add(self, name: str, source: dict[str, object], mount: Mount, sub_path: str = "") -> None:
        # A claim that a pod lists twice leaves it stuck in ContainerCreating.
        same = (v for v in self.volumes if "persistentVolumeClaim" in v and v | source == v)
        volume = next(same, None) or {"name": name, **source}
        if volume not in self.volumes:
            self.volumes.append(volume)
        place = {"mountPath": mount.target, "subPath": sub_path, "readOnly": mount.read_only}
        self.mounts.append({"name": volume["name"], **without_empty(place)})


def pod_storage(plan: LaunchPlan, launch: Launch, cluster: Cluster, models_dir: Path) -> Storage:
    storage = Storage()
    sources = [mount.source for mount in plan.mounts]
    for mount in plan.mounts:
        if mount.options:
            storage.warnings.append(f"'{','.join(mount.options)}' on {mount.target} is left out")
        name = f"{object_name(Path(mount.source).name or 'root')}-{sources.index(mount.source)}"
        weights = _weights_at(mount, plan)
        if plan.cache and mount == plan.cache.mount:
            _add_cache(storage, plan, mount, cluster)
        elif weights and (cluster.models_claim or not weights.files):
            _add_weights(storage, mount, weights, plan, cluster, models_dir)
        elif not mount.is_volume:
            storage.add(name, {"hostPath": {"path": mount.source}}, mount)
        elif claim := cluster.volume_claims.get(mount.source):
            storage.add(name, {"persistentVolumeClaim": {"claimName": claim}}, mount)
        else:
            storage.add(name, {"emptyDir": {}}, mount)
            storage.warnings.append(
                f"the volume '{mount.source}' starts empty in each new pod; "
                f"keep it with --volume-claim {mount.source}=CLAIM"
            )

    # The target's devices come from its device plugin; these are the recipe's own.
    nodes = [f"/dev/{pattern}" for pattern in find_target(launch.recipe.target).device_globs]
    for number, device in enumerate(launch.recipe.container.devices or ()):
        is_accelerator = launch.recipe.container.as_is and any(
            fnmatchcase(device.target, pattern) for pattern in nodes
        )
        if device.is_cdi or is_accelerator:
            storage.warnings.append(f"{device.source} is left out: a device plugin must grant it")
            continue
        source: dict[str, object] = {"hostPath": {"path": device.source}}
        storage.add(f"device-{number}", source, Mount(device.source, device.target))
        if not plan.privileged:
            storage.warnings.append(
                f"{device.source} is mounted, but a pod can open it only if it is privileged "
                "or a device plugin grants it"
            )

    for number, tmpfs in enumerate(plan.tmpfs):
        path, _, options = tmpfs.partition(":")
        size = re.search(r"\bsize=(\w+)(?!%)\b", options)
        limit = size and parse_size(size[1])
        memory = without_empty({"medium": "Memory", "sizeLimit": limit and quantity(limit)})
        storage.add(f"tmpfs-{number}", {"emptyDir": memory}, Mount("tmpfs", path))
        # An emptyDir already allows `exec`.
        if set(options.split(",")) - {"", "exec", size[0] if size and limit else ""}:
            storage.warnings.append(f"of the options of the tmpfs {path}, only a size is kept")

    if _SHM not in (mount["mountPath"] for mount in storage.mounts):
        memory = without_empty(
            {"medium": "Memory", "sizeLimit": plan.shm_size and quantity(plan.shm_size)}
        )
        storage.add("shm", {"emptyDir": memory}, Mount("shm", _SHM))
    return storage


def _add_cache(storage: Storage, plan: LaunchPlan, mount: Mount, cluster: Cluster) -> None:
    """Add the compile cache. A cluster may have no storage class, and may forbid a hostPath."""
    claim = cluster.volume_claims.get(mount.source) or cluster.volume_claims.get(VOLUME_PREFIX)
    if claim is None:
        storage.add(VOLUME_PREFIX, {"emptyDir": {}}, mount)
        return
    # Each image and card has a folder of its own in the claim.
    storage.add(VOLUME_PREFIX, {"persistentVolumeClaim": {"claimName": claim}}, mount, mount.source)
    if not is_root(plan.user):  # an fsGroup would also take over the files in every other claim
        storage.warnings.append(f"the user {plan.user} must be able to write to the claim {claim}")


def path_in_claim(weights: Weights, plan: LaunchPlan, models_dir: Path) -> str:
    """The weights' path in a claim, which holds the models folder.

    A model from outside that folder is at the claim's top, and such an adapter under /adapters.
    """
    if weights.folder.is_relative_to(models_dir):
        return "/".join(weights.folder.relative_to(models_dir).parts)
    return "" if weights == plan.weights else weights.path.lstrip("/")


def _weights_at(mount: Mount, plan: LaunchPlan) -> Weights | None:
    """The weights whose folder, or one of whose files, `mount` is of."""
    place = Path(mount.source)
    found = [w for w in plan.all_weights if place in (w.folder, *(w.folder / f for f in w.files))]
    return next((w for w in found if mount in weights_mounts(w)), found[0] if found else None)


def _add_weights(
    storage: Storage,
    mount: Mount,
    weights: Weights,
    plan: LaunchPlan,
    cluster: Cluster,
    models_dir: Path,
) -> None:
    name = f"weights-{plan.all_weights.index(weights)}".removesuffix("-0")
    if claim := cluster.models_claim:
        file = Path(mount.source).relative_to(weights.folder).parts
        sub_path = "/".join(filter(None, (path_in_claim(weights, plan, models_dir), *file)))
        storage.add(name, {"persistentVolumeClaim": {"claimName": claim}}, mount, sub_path)
    elif cluster.fetch_weights:
        storage.add(name, {"emptyDir": {}}, mount)
        storage.warnings.append("each new pod fetches the weights; keep them with --models-claim")
    else:
        storage.add(name, {"hostPath": {"path": mount.source, "type": "Directory"}}, mount)


def quantity(size: int) -> str:
    for shift, unit in ((30, "Gi"), (20, "Mi")):
        if size % (1 << shift) == 0:
            return f"{size >> shift}{unit}"
    return str(size)
