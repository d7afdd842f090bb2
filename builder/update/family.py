"""The recipes that one update touches, as they were and as its edits leave them."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml
from msgspec.structs import replace

from builder.common.errors import InputError
from builder.dockerfile.lock import declaration
from builder.dockerfile.own_dockerfile import base_of, read_own_dockerfile
from builder.files import read_yaml
from builder.files.reading import display_path
from builder.recipe.merge import step_id
from builder.recipe.schema import Recipe
from builder.recipe.steps import Step
from builder.update.drafts import Drafts
from builder.update.edits import dockerfile_texts, drop_steps, start_child, step_nodes
from builder.update.yaml_text import NotEditable, with_value
from builder.workspace import Workspace


class Family:
    """A recipe and those around it. Each edit is a draft, and is proved by loading it again."""

    def __init__(self, workspace: Workspace, recipe: Recipe, scratch: Path) -> None:
        self.name = recipe.name
        self.drafts = Drafts()
        self._workspace = workspace.without_lock()
        self._scratch = scratch
        project = workspace.project
        self._recipe = recipe
        self._file = recipe.path if project.owns(recipe.path) else None
        locked = workspace.lock.recipe_names
        self.before = {recipe.name: recipe}
        # Shipped recipes extend a child that takes their parent's name.
        takes_a_name = not self._file or any(f.stem == recipe.name for f in recipe.lineage[:-1])
        for name in set(project.recipe_names()) - {recipe.name}:
            if takes_a_name or name in locked or project.owns(project.recipe_file(name)):
                with suppress(InputError):  # it was broken before, and `validate` says so
                    other = self._workspace.recipe(name, parents=True)
                    declaration(other)  # which reads its Dockerfile and its requirements
                    self.before[name] = other

    def now(self) -> dict[str, Recipe]:
        """Each recipe as the drafts leave it, parents first."""
        workspace = self._workspace.with_drafts(self.drafts.changed)
        recipes = {}
        for name in sorted(self.before):
            reference = str(self._file or self._recipe.path) if name == self.name else name
            recipes[name] = self._with_drafted_dockerfile(workspace.recipe(reference, parents=True))
        return dict(sorted(recipes.items(), key=lambda each: len(each[1].lineage)))

    def set_base(self, base: str) -> None:
        if base == base_of(self._recipe):
            return
        if not (own := read_own_dockerfile(self._recipe)):
            self._set(self._own_file(), ["image", "base"], base)
        elif self._workspace.project.owns(own.path):
            for text in dockerfile_texts(self.drafts[own.path], own, base):
                self.drafts[own.path] = text
                with suppress(InputError):
                    drafted = read_own_dockerfile(self._with_drafted_dockerfile(self._recipe))
                    others = {base if each == own.base else each for each in own.images.values()}
                    if drafted and drafted.base == base and {*drafted.images.values()} == others:
                        return
        if base_of(self.now()[self.name]) != base:
            where = display_path(own.path if own else self._recipe.path)
            fix = f"write {base} there yourself, and run this again"
            raise InputError("imgkit cannot change the base in this file", where=where, fix=fix)

    def set_server_versions(self, versions: Mapping[str, str]) -> None:
        """Write `image.supports.version`, by recipe. One that is not named keeps the one it had."""
        recipes = self.now()
        for name in list(recipes):
            wanted = versions.get(name, self.before[name].image.supports.version)
            is_own = self._workspace.project.owns(recipes[name].path)
            if is_own and wanted and wanted != recipes[name].image.supports.version:
                self._set(recipes[name].path, ["image", "supports", "version"], wanted)
                recipes = self.now()

    def drop_patches(self, merged: dict[str, Collection[str]]) -> None:
        """Take out the steps of these patches, by recipe. Every other step has to stay."""
        if any(merged.values()):
            self._own_file()
        recipes = self.now()
        removed: dict[Path, list[str]] = {}
        documents = {each.path: self.drafts.changed.get(each.path) for each in recipes.values()}
        wanted = {}
        for name, recipe in recipes.items():
            steps = list(zip(recipe.image.steps, step_nodes(recipe), strict=True))
            patches = merged.get(name, ())
            wanted[name] = [_unplaced(step) for step, _ in steps if step.patch not in patches]
            dropped = [step_id(node) or "" for step, node in steps if step.patch in patches]
            gone: set[str] = set().union(*(removed.get(file, ()) for file in recipe.lineage[:-1]))
            removed[recipe.path] = dropped
            if (dropped or gone) and self._workspace.project.owns(recipe.path):
                with self._editing(recipe.path, f"take out the steps {', '.join(dropped or gone)}"):
                    document = read_yaml(recipe.path, documents[recipe.path])
                    text = drop_steps(self.drafts[recipe.path], document, recipe, dropped, gone)
                    self.drafts[recipe.path] = text
        for name, recipe in self.now().items():
            if [*map(_unplaced, recipe.image.steps)] != wanted[name]:
                raise self._would_break(name, recipe, wanted[name])

    def _would_break(self, name: str, recipe: Recipe, wanted: list[Step]) -> InputError:
        kept = {step.patch for step in recipe.image.steps}
        if lost := [step.patch for step in wanted if step.patch not in kept]:
            return InputError(
                f"'{name}' still needs the patch {lost[0]} on {base_of(recipe)}, and would lose it",
                where=display_path(recipe.path),
                fix=f"run `imgkit update {name}` first, or give it steps of its own",
            )
        return _by_hand(recipe.path, "take out the merged patches' steps")

    def _set(self, path: Path, keys: list[str], value: str) -> None:
        with self._editing(path, f"set '{'.'.join(keys)}' to {value}"):
            self.drafts[path] = with_value(self.drafts[path], keys, value)

    def _own_file(self) -> Path:
        self._file = self._file or start_child(self._workspace.project, self._recipe, self.drafts)
        return self._file

    @contextmanager
    def _editing(self, path: Path, task: str) -> Iterator[None]:
        try:
            yield
        except (NotEditable, yaml.YAMLError) as error:
            raise _by_hand(path, task) from error
        try:
            read_yaml(path, self.drafts.changed.get(path))
        except InputError as error:  # as when an anchor has gone with its step
            raise _by_hand(path, task) from error

    def _with_drafted_dockerfile(self, recipe: Recipe) -> Recipe:
        """A build reads a Dockerfile from the disk, so its draft goes in a scratch folder."""
        image = recipe.image
        texts = {path.resolve(): text for path, text in self.drafts.changed.items()}
        if not image.dockerfile or (text := texts.get(image.dockerfile.resolve())) is None:
            return recipe
        draft = self._scratch / image.dockerfile.name
        draft.write_text(text, encoding="utf-8")
        with suppress(FileNotFoundError):
            shutil.copy(f"{image.dockerfile}.dockerignore", f"{draft}.dockerignore")
        context = image.context or image.dockerfile.parent
        return replace(recipe, image=replace(image, dockerfile=draft, context=context))


def _unplaced(step: Step) -> Step:
    return replace(step, before=None)


def _by_hand(path: Path, task: str) -> InputError:
    return InputError(
        f"imgkit cannot {task} here without changing something else",
        where=display_path(path),
        fix="do that yourself, or write out what an alias (*name) stands for; then run this again",
    )
