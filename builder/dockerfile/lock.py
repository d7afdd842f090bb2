"""imgkit.lock: which entry belongs to a recipe, and what differs when none does."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from builder.dockerfile.instructions import pip_list
from builder.dockerfile.own_dockerfile import read_own_dockerfile
from builder.dockerfile.pins import Pins
from builder.files import dump_yaml, load, read_text
from builder.hardware.devices import ARCHITECTURES
from builder.recipe.schema import Recipe
from builder.recipe.steps import Step
from builder.recipe.values import Commit, Word, text_like

FILE_NAME = "imgkit.lock"
_ALWAYS_WRITTEN = ("images", "models")

Digest = Annotated[str, text_like("a digest, as sha256:HEX", r"sha256:[0-9a-f]{64}")]


class LockedImage(Struct, frozen=True):
    recipes: tuple[str, ...]
    declared: tuple[str, ...]  # what the recipes asked for
    resolved: Pins  # what they got


class Lock(Struct, frozen=True):
    version: int = 1
    images: dict[str, LockedImage] = {}
    models: dict[str, Word] = {}
    parents: dict[str, Commit] = {}
    pushed: dict[Word, Digest] = {}  # by REGISTRY/NAME:FINGERPRINT

    @property
    def recipe_names(self) -> set[str]:
        return {name for entry in self.images.values() for name in entry.recipes}

    def image_for(self, declared: tuple[str, ...]) -> LockedImage | None:
        return next((each for each in self.images.values() if each.declared == declared), None)

    def image_of(self, recipe_name: str) -> LockedImage | None:
        return next((each for each in self.images.values() if recipe_name in each.recipes), None)

    def with_image(
        self, name: str, recipe_name: str, declared: tuple[str, ...], pins: Pins
    ) -> "Lock":
        """The lock with this recipe's entry set. An entry that no recipe uses is dropped."""
        images = {}
        for key, entry in self.images.items():
            users = {each for each in entry.recipes if each != recipe_name}
            if entry.declared == declared:
                images[key] = LockedImage(tuple(sorted(users | {recipe_name})), declared, pins)
            elif users:
                images[key] = LockedImage(tuple(sorted(users)), entry.declared, entry.resolved)
        if all(entry.declared != declared for entry in images.values()):
            key = name
            while key in images:
                key = f"{key}.{recipe_name}"
            images[key] = LockedImage((recipe_name,), declared, pins)
        return replace(self, images=dict(sorted(images.items())))

    def with_model(self, source: str, commit: str) -> "Lock":
        return replace(self, models=dict(sorted((self.models | {source: commit}).items())))

    def with_parents(self, commits: dict[str, str]) -> "Lock":
        return replace(self, parents=dict(sorted((self.parents | commits).items())))

    def text(self) -> str:
        data = msgspec.json.decode(msgspec.json.encode(self))
        data = {key: value for key, value in data.items() if value or key in _ALWAYS_WRITTEN}
        return "# Written by `imgkit lock`. Commit it.\n" + dump_yaml(data)


def read_lock(root: Path) -> Lock:
    return load(root / FILE_NAME, Lock) if (root / FILE_NAME).exists() else Lock()


def has_comments(root: Path) -> bool:
    """Whether the lock file holds a user's comments, which writing it again would lose."""
    if not (root / FILE_NAME).exists():
        return False
    ours = set(read_lock(root).text().splitlines())
    return any(
        "#" in line and line not in ours for line in read_text(root / FILE_NAME).splitlines()
    )


def with_locked_base(recipe: Recipe, former: Sequence[str], lock: Lock) -> Recipe:
    """The recipe, on one of its `former` bases if the lock has it only with that one.

    A new release may change a shipped recipe's base, and must not change what a lock builds.
    """
    if not lock.images or lock.image_for(declaration(recipe)):
        return recipe
    versions = (replace(recipe, image=replace(recipe.image, base=base)) for base in former)
    return next((each for each in versions if lock.image_for(declaration(each))), recipe)


def declaration(recipe: Recipe) -> tuple[str, ...]:
    """All that decides which packages a build installs. A patch or a copied file does not."""
    steps = (line for step in recipe.image.steps for line in _declared(step, recipe))
    start = f"base {recipe.image.base}"
    if own := read_own_dockerfile(recipe):
        start = f"dockerfile sha256:{hashlib.sha256(own.text.encode()).hexdigest()}"
    return (start, f"platform {platform_of(recipe)}", *steps)


def _declared(step: Step, recipe: Recipe) -> Iterator[str]:
    yield from (f"apt {package}" for package in step.apt or ())
    if source := step.source:
        yield f"source {source.url or source.git} {source.sha256 or source.commit}"
    if step.run:
        yield f"run {step.run.strip()}"
    if pip := step.pip:
        flags = ["--no-deps"] if pip.no_deps else []
        flags += ["--index-url", pip.index_url] if pip.index_url else []
        flags += ["-e", pip.editable] if pip.editable else []
        if flags or pip.options:
            yield " ".join(["pip", *flags, *pip.options])
        yield from (f"pip {package}" for package in pip.packages)
        for path in filter(None, (pip.requirements, pip.constraints)):
            text = pip_list(path, recipe.where("image.steps"))
            yield f"pip {path.name} sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def platform_of(recipe: Recipe) -> str:
    machine = os.uname().machine
    return recipe.image.platform or f"linux/{ARCHITECTURES.get(machine, machine)}"
