"""Whether what runs is what a launch asks for now, and if not, what differs.

`run` records the whole plan in a label, so a field that is added to LaunchPlan is compared with no
change here. A container without that record is compared by the engine's description alone.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.common.masking import mask_likely_secrets
from builder.engine.comparison import differing_settings
from builder.engine.connection import Engine
from builder.engine.containers import Container, parse_time
from builder.engine.images import find_image
from builder.launch.caches import in_volume, without_cache, without_variables
from builder.plan.cache import VOLUME_PREFIX
from builder.plan.launch import Launch, LaunchPlan
from builder.recipe.source import ModelSource, parse_source
from builder.service.instances import Instance
from builder.service.mounted import mount_states, replaced_files
from builder.service.record import (
    ADAPTER_REVISIONS,
    MOUNT_STATES,
    PLAN_LABEL,
    REVISION_LABEL,
    beside_the_plan,
    origin_labels,
    recorded_plan,
)
from builder.weights.manifest import MANIFEST, read_manifest
from builder.workspace import Workspace

_LONGEST_VALUE = 80
_CACHE = "cache"


def recorded(workspace: Workspace, launch: Launch, engines: Sequence[Engine]) -> list[LaunchPlan]:
    """The plans to start, once their weights are in place. The printed line has no record."""
    plans, origin = [], origin_labels(workspace, launch)
    for plan, engine in zip(launch.plans, engines, strict=True):
        fields = _fields(plan) | beside_the_plan(launch)
        fields[MOUNT_STATES] = mount_states(plan) if engine.is_local else {}
        if plan.adapters:
            fields[ADAPTER_REVISIONS] = _adapter_revisions(workspace, plan, engine)
        record = origin | {PLAN_LABEL: json.dumps(fields, separators=(",", ":"))}
        if revision := _revision(workspace, launch, engine):
            record[REVISION_LABEL] = revision
        plans.append(replace(plan, labels=plan.labels | record))
    return plans


def differences(
    workspace: Workspace, launch: Launch, running: Sequence[Instance], *, with_edits: bool = False
) -> list[str]:
    """A line for each difference between what runs and what `launch` would start.

    `with_edits` also counts mounted files that the container sees, but may have read only once.
    """
    if not running:
        return []
    if len(running) != len(launch.plans):
        return [f"nodes: {len(running)} running, {len(launch.plans)} wanted"]
    lines: list[str] = []
    for plan, instance in zip(launch.plans, running, strict=True):
        plan = _with_its_cache(plan, instance.container)
        found = list(_image(plan, instance))
        # A push gives the same image another name, which is no reason to restart it.
        renamed = {} if found else {"image": plan.image, "may_pull": plan.may_pull}
        found += _weights(workspace, launch, instance)
        found += _adapters(workspace, plan, instance)
        found += _mounts(plan, instance, with_edits) if instance.engine.is_local else ()
        if record := recorded_plan(instance.container):
            had, has = {_CACHE: bool(record.get(_CACHE))}, {_CACHE: bool(plan.cache)}
            found += _changes("", record | had | renamed, _fields(plan) | has)
            if instance.container.restart_policy == "no":  # it gets its policy once it answers
                plan = replace(plan, restart=None)
        if not found:  # a secret, an env file or `docker update` changes no plan
            settings = differing_settings(instance.engine, plan, instance.container)
            found = [f"{name} differs" for name in settings]
        lines += (f"{plan.name}: {line}" if plan.node else line for line in found)
    return lines


def _with_its_cache(plan: LaunchPlan, container: Container) -> LaunchPlan:
    """The plan with the compile cache that the container has, which is no reason to restart it."""
    if plan.cache is None:
        return plan
    others = set(container.volumes) - {m.source for m in plan.mounts if m != plan.cache.mount}
    if volume := next((name for name in others if name.startswith(VOLUME_PREFIX)), None):
        unset = set(plan.cache.variables) - set(container.env)
        return without_variables(in_volume(plan, volume), unset)
    was_turned_off = _CACHE in recorded_plan(container)  # or else it is older than these caches
    return plan if was_turned_off else without_cache(plan)


def _fields(plan: LaunchPlan) -> Any:
    return json.loads(json.dumps(msgspec.to_builtins(plan, enc_hook=str)))


def _changes(name: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            inner = f"{name}.{key}" if name else key
            if key in old and key in new:
                yield from _changes(inner, old[key], new[key])
            elif name not in ("", "endpoint"):
                yield f"{inner} was {'added' if key in new else 'removed'}"
            # Else it is no field of this release's plan, and the engine's description decides.
    elif name.startswith("env."):
        yield f"{name} has another value"
    elif isinstance(old, list) and isinstance(new, list):
        removed, added = ([x for x in a if x not in b] for a, b in ((old, new), (new, old)))
        parts = [f"{_shown(x)} removed" for x in removed] + [f"{_shown(x)} added" for x in added]
        yield f"{name}: {', '.join(parts) or 'the order or the number of items differs'}"
    else:
        yield f"{name}: {_shown(old)} -> {_shown(new)}"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = {key: each for key, each in value.items() if each}
    text = mask_likely_secrets(json.dumps(value, ensure_ascii=False))
    half = _LONGEST_VALUE // 2
    return text if len(text) <= _LONGEST_VALUE else f"{text[:half]}…{text[-half:]}"


def _image(plan: LaunchPlan, instance: Instance) -> Iterator[str]:
    image = find_image(instance.engine, plan.image)
    if image is None or image.id != instance.container.image_id:
        yield f"the container's image is not the one that is now {plan.image}"


def _mounts(plan: LaunchPlan, instance: Instance, with_edits: bool) -> Iterator[str]:
    container = instance.container
    if (before := recorded_plan(container).get(MOUNT_STATES)) is None:
        paths = replaced_files(plan, since=parse_time(container.started).timestamp() + 1)
        yield from (f"{path} has changed" for path in paths if with_edits)
        return
    for path, (inode, files) in mount_states(plan).items():
        old_inode, old_files = before.get(path, (inode, files))
        if inode != old_inode:
            yield f"{path} was replaced"
        elif with_edits and files != old_files:
            yield f"{path} has changed"


def _weights(workspace: Workspace, launch: Launch, instance: Instance) -> Iterator[str]:
    wanted = _revision(workspace, launch, instance.engine)
    if wanted is None:
        return
    started_with = instance.container.labels.get(REVISION_LABEL)
    if started_with is None and instance.engine.is_local and launch.recipe.model:
        source = parse_source(launch.recipe.model.source)
        is_same = _is_older(workspace, source, instance.container)
        started_with = _on_disk(workspace, source) if is_same else "an earlier revision"
    if started_with not in (None, wanted):
        yield f"weights: {started_with!s:.19} -> {wanted:.19}"


def _adapters(workspace: Workspace, plan: LaunchPlan, instance: Instance) -> Iterator[str]:
    before = recorded_plan(instance.container).get(ADAPTER_REVISIONS, {})
    for name, wanted in _adapter_revisions(workspace, plan, instance.engine).items():
        if before.get(name, wanted) != wanted:
            yield f"adapter {name}: {before[name]:.19} -> {wanted:.19}"


def _adapter_revisions(workspace: Workspace, plan: LaunchPlan, engine: Engine) -> dict[str, str]:
    found = {a.name: _revision_of(workspace, a.weights.source, engine) for a in plan.adapters}
    return {name: revision for name, revision in found.items() if revision}


def _revision(workspace: Workspace, launch: Launch, engine: Engine) -> str | None:
    model = launch.recipe.model
    return _revision_of(workspace, model.source, engine) if model else None


def _revision_of(workspace: Workspace, text: str, engine: Engine) -> str | None:
    """The revision that a fetch would put in place. For a remote engine, only the lock tells."""
    source = parse_source(text)
    locked = workspace.lock.models.get(str(source))
    return locked or (_on_disk(workspace, source) if engine.is_local else None)


def _on_disk(workspace: Workspace, source: ModelSource) -> str:
    """The commit; or for a user's own folder, a hash of its files' names, sizes and times."""
    if source.scheme == "local":
        return f"files:{hashlib.sha256(ascii(_files(workspace, source)).encode()).hexdigest()}"
    with suppress(InputError):
        if manifest := read_manifest(source.folder(workspace.site.models_dir)):
            return manifest.commit
    return "none"


def _files(workspace: Workspace, source: ModelSource) -> list[tuple[str, int, float]]:
    folder = source.folder(workspace.site.models_dir)
    if source.scheme != "local":
        paths = [folder / MANIFEST]
    else:
        paths = [folder] if folder.is_file() else sorted(folder.glob("[!.]*"))
    served = (path for path in paths if path.is_file() and path.suffix not in (".md", ".log"))
    return [(path.name, path.stat().st_size, path.stat().st_mtime) for path in served]


def _is_older(workspace: Workspace, source: ModelSource, container: Container) -> bool:
    """Whether the weights were last written before the container started."""
    started = parse_time(container.started)
    return all(time < started.timestamp() + 1 for _, _, time in _files(workspace, source))
