"""What a load would write, what stands in its way, and whether it fits on the disk."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from builder.bundle.applying import wheels_folder
from builder.bundle.digests import file_sha256
from builder.bundle.edits import earlier_lock
from builder.bundle.index import MODEL, WHEELS
from builder.bundle.merge import Merge, as_update, plan_merge, plan_stack_merge
from builder.bundle.reading import Bundle
from builder.bundle.weights import WeightsUpdate, bundled_manifests, compare
from builder.common.errors import HostError
from builder.common.reporting import Reporter
from builder.files import format_size
from builder.files.reading import display_path
from builder.weights.disk import free_space, nearest_existing
from builder.weights.folder import partial_bytes
from builder.workspace import Workspace

OnConflict = Literal["refuse", "keep", "replace"]


class LoadPlan(Struct):
    merges: list[Merge]
    model_folders: dict[str, Path]
    weight_updates: list[WeightsUpdate]
    wheels: dict[str, Path]
    conflicts: list[str]
    accepted: set[str]  # the recipes that go ahead


def plan_load(
    workspace: Workspace,
    staged: Workspace,
    bundle: Bundle,
    on_conflict: OnConflict,
    reporter: Reporter,
) -> LoadPlan:
    plan, manifests = LoadPlan([], {}, [], {}, [], set()), bundled_manifests(bundle)
    compared: set[Path] = set()
    index, earlier = bundle.index, earlier_lock(bundle.index.update or None)
    softened = partial(
        as_update, root=workspace.project.root, bundle=bundle, keeps_edits=on_conflict != "replace"
    )

    def goes_ahead(conflicts: Sequence[str]) -> bool:
        plan.conflicts.extend(conflicts)
        if on_conflict != "keep":
            return True
        for conflict in conflicts:
            reporter.note(f"Kept as it is: {conflict}")
        return not conflicts

    for recipe in bundle.index.recipes:
        lock = plan.merges[-1].lock if plan.merges else workspace.lock
        commits = {key: manifests[each].commit for key, each in recipe.all_weights.items()}
        merge = softened(plan_merge(workspace, lock, staged, recipe, commits, earlier))
        if goes_ahead(merge.conflicts):
            plan.merges.append(merge)
            plan.accepted.add(recipe.name)
        for key, weights in recipe.all_weights.items():
            if (folder := merge.folders[key]) not in compared:
                compared.add(folder)
                update = compare(bundle, weights, manifests[weights], folder, reporter)
                conflicts = [update.conflict] if update.conflict else []
                if goes_ahead(conflicts) and not update.is_complete:
                    plan.weight_updates.append(update)
        if recipe.weights:
            plan.model_folders[recipe.name] = merge.folders[MODEL]
    for name in bundle.index.stacks or ():
        lock = plan.merges[-1].lock if plan.merges else workspace.lock
        merge = softened(plan_stack_merge(workspace, lock, staged.project.root, name))
        if goes_ahead(merge.conflicts):
            plan.merges.append(merge)
    for name in bundle.names_in(WHEELS):
        member, target = f"{WHEELS}/{name}", wheels_folder(workspace) / name
        found = file_sha256(target) if target.is_file() else None
        is_outdated = found is None or (index.update and found == index.update.parts.get(member))
        if found != bundle.checksums[member] and (
            is_outdated or goes_ahead([f"{display_path(target)} differs"])
        ):
            plan.wheels[member] = target
    return plan


def require_space(bundle: Bundle, plan: LoadPlan) -> None:
    sizes = [(each.folder, sum(file.size for file in each.wanted)) for each in plan.weight_updates]
    # What an interrupted load left unfinished is removed before anything is written.
    sizes += [(each.folder, -partial_bytes(each.folder)) for each in plan.weight_updates]
    sizes += [(target.parent, bundle.members[name].size) for name, target in plan.wheels.items()]
    for folder, needed in _by_disk(sizes).items():
        if (free := free_space(folder)) is not None and needed > free:
            raise HostError(
                f"the bundle needs {format_size(needed)} here, and {format_size(free)} is free",
                where=folder,
                fix="free some space, or set 'models_dir' in imgkit.yaml; nothing was changed",
            )


def _by_disk(sizes: Iterable[tuple[Path, int]]) -> Mapping[Path, int]:
    disks: dict[int, Path] = {}
    totals: Counter[Path] = Counter()
    for folder, size in sizes:
        existing = nearest_existing(folder)
        totals[disks.setdefault(existing.stat().st_dev, existing)] += size
    return totals
