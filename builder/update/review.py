"""Looks into the old base and the new one, for each recipe that moves."""

from collections.abc import Collection, Iterator
from functools import cache

from msgspec.structs import replace

from builder.build.recipe_trial import requirements_of, try_patches
from builder.build.trial_builds import starting_point, starts_on_base
from builder.common.errors import ImgkitError
from builder.common.reporting import Reporter
from builder.common.text import listed, version_numbers
from builder.dockerfile.pins import Pins, required_names
from builder.engine.connection import Engine
from builder.engine.inventory import installed_packages
from builder.files.reading import display_path
from builder.inside.patcher.versions import without_suffix
from builder.patch.checking import DeepResult
from builder.recipe.parts import patch_folders
from builder.recipe.schema import Recipe, Supports
from builder.servers import find_server
from builder.servers.flag_table import read_flag_table
from builder.update.bases import NewBase, OldBase, find_old_base
from builder.update.overtaken import (
    Packages,
    Remark,
    lost_flags,
    overtaken_keeps,
    overtaken_pins,
    stale_claims,
)
from builder.update.relocking import current_pins, lock_entry
from builder.update.verdicts import PatchVerdict, TriedPatch, judge
from builder.workspace import Workspace


class Review:
    """`before` has every recipe around as it was, and `moving` those that move, on the new base."""

    def __init__(
        self,
        workspace: Workspace,
        engine: Engine,
        before: dict[str, Recipe],
        moving: dict[str, Recipe],
        new: NewBase,
        reporter: Reporter,
    ) -> None:
        self._workspace = workspace
        self._engine = engine
        self._before = before
        self._moving = moving
        self._new = new
        self._reporter = reporter
        self._old: dict[str, OldBase] = {}
        self._verdicts: dict[str, list[PatchVerdict]] = {}
        self._inventories: dict[object, Packages] = {}
        for name in moving:
            if twin := next((n for n in self._old if self._build(n) == self._build(name)), None):
                self._old[name], self._verdicts[name] = self._old[twin], self._verdicts[twin]
            else:
                entry = lock_entry(workspace.lock, before[name])
                self._old[name] = find_old_base(workspace, engine, before[name], entry, new)
                self._verdicts[name] = self._judge(name)

    def verdicts(self) -> tuple[PatchVerdict, ...]:
        return tuple(dict.fromkeys(each for found in self._verdicts.values() for each in found))

    def merged_patches(self) -> dict[str, Collection[str]]:
        return {
            name: [each.patch for each in verdicts if each.status == "upstream"]
            for name, verdicts in self._verdicts.items()
        }

    def remarks(self) -> tuple[Remark, ...]:
        return tuple(dict.fromkeys(each for name in self._moving for each in self._remarks(name)))

    def server_versions(self) -> dict[str, str]:
        """The new `image.supports.version` of each recipe that states another release."""
        return {
            name: version
            for name, recipe in self._moving.items()
            if (stated := recipe.image.supports.version)
            and (version := self._server_version(recipe))
            and version_numbers(version) != version_numbers(stated)
        }

    def _build(self, name: str) -> object:
        """All that a recipe's verdicts depend on."""
        recipe, before = self._moving[name], self._before[name]
        image = replace(recipe.image, name=None, supports=Supports(), verify=())
        entry = lock_entry(self._workspace.lock, before)
        return image, patch_folders(self._workspace.project, recipe), before.image.base, entry

    def _new_pins(self, recipe: Recipe) -> Pins | None:
        """What the build will be held to. An entry that does not move keeps its packages."""
        return current_pins(self._workspace.lock, self._engine, recipe, self._new) or self._new.pins

    def _judge(self, name: str) -> list[PatchVerdict]:
        workspace, engine, reporter = self._workspace, self._engine, self._reporter
        recipe, old = self._moving[name], self._old[name]

        @cache
        def on_old_base() -> list[DeepResult]:
            try:
                return try_patches(workspace, engine, old.recipe, old.pins, reporter)
            except ImgkitError as error:
                reporter.warn(f"the old base cannot be compared: {error.message}")
                return []

        installed = (*old.pins.pip, *old.pins.pip_from_source) if old.pins else ()
        pins = self._new_pins(recipe)
        new = try_patches(workspace, engine, recipe, pins, reporter, installed=installed)
        folders = patch_folders(workspace.project, recipe)
        patches = (TriedPatch(folders[each.patch], each) for each in new)
        return [self._with_advice(judge(each, on_old_base), each) for each in patches]

    def _with_advice(self, verdict: PatchVerdict, patch: TriedPatch) -> PatchVerdict:
        """Say where a conflict is to be mended, so that the mending breaks no other recipe."""
        if not verdict.fix:
            return verdict
        project, folder = self._workspace.project, display_path(patch.folder)
        staying = [
            f"'{name}'"
            for name, each in sorted(self._before.items())
            if name not in self._moving
            and project.owns(each.path)
            and any(step.patch == verdict.patch for step in each.image.steps)
            and not each.abstract
        ]
        renamed = "under a new name, for this recipe's step"
        if patch.folder.parent == project.root / "patches":
            where = f"The patch is {folder}"
        else:
            is_shipped = patch.folder.parent == project.built_in / "patches"
            where = f"To edit the patch, copy {folder} into patches/"
            where += "" if is_shipped else f" {renamed}"
        if staying:
            where += f". It must still fit {listed(staying, 'and')}, or else be copied {renamed}"
        return replace(verdict, fix=f"{verdict.fix}. {where}")

    def _remarks(self, name: str) -> Iterator[Remark]:
        recipe, old = self._moving[name], self._old[name]
        image = recipe.image
        if any(step.pip for step in image.steps):
            yield from overtaken_pins(recipe, self._new_packages(recipe))
        if image.keep:
            is_at_hand = old.here and not image.dockerfile
            earlier = self._packages(old.recipe, old.pins) if is_at_hand else None
            yield from overtaken_keeps(recipe, earlier, self._new_packages(recipe))
        is_the_bases = self._is_server_the_bases(recipe)
        if is_the_bases:
            yield from lost_flags(recipe, self._server_version(recipe))
        if not (old.here and old.here.image.id == self._new.base.image.id):
            is_known = bool(self._server_version(recipe)) or not is_the_bases
            yield from stale_claims(recipe, has_new_version=is_known)

    def _new_packages(self, recipe: Recipe) -> Packages:
        return self._packages(recipe, self._new.pins)

    def _packages(self, recipe: Recipe, pins: Pins | None) -> Packages:
        """The Python packages that the recipe's first step finds."""
        image, engine = recipe.image, self._engine
        start = image.base if starts_on_base(image) else (recipe.name, image.base, image.dockerfile)
        if (key := (start, image.python, pins and pins.base_digest)) not in self._inventories:
            with starting_point(self._workspace, engine, recipe, pins, self._reporter) as name:
                found = installed_packages(engine, name, [image.python])
            self._inventories[key] = {p.name: p.version for p in found if p.kind == "pip"}
        return self._inventories[key]

    def _is_server_the_bases(self, recipe: Recipe) -> bool:
        """Whether the base brings the server. One that a step installs stays as it is."""
        steps, server = recipe.image.steps, recipe.serve.server
        named = required_names(line for s in steps if s.pip for line in requirements_of(s.pip))
        folders = (s.source.to.rstrip("/").rpartition("/")[2] for s in steps if s.source)
        return server not in {*named, *folders}

    def _server_version(self, recipe: Recipe) -> str | None:
        has_flags = read_flag_table(find_server(recipe.serve.server).folder)
        if not (has_flags and self._is_server_the_bases(recipe)):
            return None
        packages = self._new_packages(recipe)
        version = without_suffix(packages.get(recipe.serve.server, ""))
        return version if version and version_numbers(version) else None
