"""The format: a plain tar of plain files under one folder, described by its first file."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from builder.common.errors import InputError
from builder.stack.schema import NAME
from builder.weights.names import is_safe

VERSION = 1
VERSION_WITH_STACKS = 2  # a release that knows no stacks would load only their recipes

INDEX = "bundle.json"  # first, so that a newer format is known before anything else is read
CHECKSUMS = "SHA256SUMS"  # last, so that a bundle cut short has none
SCRIPT = "start.sh"
IMAGES = "images.tar"
LAUNCHES = "launch"
PROJECT = "project"
WEIGHTS = "weights"
WHEELS = "wheels"

RECIPES = "recipes/bundled"  # inside the project
LOCAL_MODELS = "_local"  # inside the weights: models that came from a folder

ModelKey = tuple[str, ...]  # where a recipe's `model` section names some weights
MODEL: ModelKey = ("source",)
VOCABULARY: ModelKey = ("harmony",)

_PART = re.compile(rf"{RECIPES}/files/[^/]+|patches/[^/]+|templates/.+")


class BundledWeights(Struct, frozen=True):
    source: str
    folder: str


class BundledRecipe(Struct, frozen=True):
    name: str
    image: str
    fingerprint: str
    parts: tuple[str, ...]  # the project's files and folders that the image is made from
    weights: BundledWeights | None = None
    adapters: dict[str, BundledWeights] = {}
    vocabulary: BundledWeights | None = None

    @property
    def all_weights(self) -> dict[ModelKey, BundledWeights]:
        adapters: dict[ModelKey, BundledWeights] = {
            ("adapters", name): each for name, each in self.adapters.items()
        }
        found = {MODEL: self.weights, **adapters, VOCABULARY: self.vocabulary}
        return {key: each for key, each in found.items() if each}


class Index(Struct, frozen=True, kw_only=True):
    """The content of bundle.json, with the links, folders and modes that a disk or tar may lose."""

    version: int = VERSION
    kind: Literal["images", "wheels"]
    imgkit: str
    recipes: tuple[BundledRecipe, ...]
    image_ids: dict[str, str]
    folders: tuple[str, ...]
    programs: tuple[str, ...]
    links: dict[str, str]
    private_modes: dict[str, int] = {}  # of the files and folders that others may not read
    stacks: tuple[str, ...] | UnsetType = UNSET

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


class _IndexVersion(Struct):
    version: int


def recipe_file(name: str) -> str:
    return f"{RECIPES}/{name}.yaml"


def stack_file(name: str) -> str:
    return f"stacks/{name}.yaml"


def launch_file(name: str) -> str:
    return f"{LAUNCHES}/{name}.sh"


def damaged(problem: str, where: object) -> InputError:
    fix = "copy the bundle again, or make it again; nothing from it was used"
    return InputError(f"the bundle is damaged: {problem}", where=where, fix=fix)


def unsafe(problem: str, where: object) -> InputError:
    fix = "`imgkit bundle` never writes this, so do not unpack it"
    return InputError(f"the bundle is not safe to use: {problem}", where=where, fix=fix)


def decode_index(data: bytes, where: object) -> Index:
    try:
        version = msgspec.json.decode(data, type=_IndexVersion).version
        if version > (newest := VERSION_WITH_STACKS):
            message = f"the bundle has format version {version}, and this imgkit reads {newest}"
            raise InputError(message, where=where, fix="upgrade imgkit, or use its start.sh")
        return msgspec.json.decode(data, type=Index)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise damaged(f"{INDEX}: {error}", where) from error


def link_stays_inside(name: str, target: str) -> bool:
    """Whether the link `name` points inside its recipe's own files."""
    inside = re.fullmatch(rf"{RECIPES}/files/[^/]+/(.+)", name)
    steps = PurePosixPath(target).parts
    climbs = steps.count("..")
    if inside is None or not target or target.startswith("/") or "\0" in target:
        return False
    # `..` may only lead the target, since after a link it could go anywhere.
    return ".." not in steps[climbs:] and climbs <= inside[1].count("/")


def hazards(index: Index, files: Collection[str]) -> Iterator[str]:
    """Describe each entry that could make `load` write where it must not."""
    names = [*index.folders, *index.programs, *index.links, *index.private_modes]
    for recipe in index.recipes:
        names += [recipe_file(recipe.name), *recipe.parts]
        names += (each.folder for each in recipe.all_weights.values())
        if not re.fullmatch(r"[0-9a-f]{16}", recipe.fingerprint):
            yield f"{recipe.fingerprint!r} is not a fingerprint"
        if "/" in recipe.name:
            yield f"{recipe.name!r} is not a recipe's name"
        yield from (
            f"it would write {part!r}" for part in recipe.parts if not _PART.fullmatch(part)
        )
    for name in index.stacks or ():
        if not re.fullmatch(NAME, name):
            yield f"{name!r} is not a stack's name"
    yield from (f"the path {name!r} escapes" for name in names if not is_safe(name))
    for name, mode in index.private_modes.items():
        if mode & ~0o751:
            yield f"{name!r} would get the mode {mode:o}"
    for name, target in index.links.items():
        if not link_stays_inside(name, target):
            yield f"the link {name!r} escapes, to {target!r}"
    links = {f"{PROJECT}/{name}" for name in index.links}
    folders = {f"{PROJECT}/{name}" for name in index.folders}
    leaves = {*files, *links}
    for name in (*leaves, *folders):
        is_twice = (name in files) + (name in links) + (name in folders) > 1
        if is_twice or any(str(parent) in leaves for parent in PurePosixPath(name).parents):
            yield f"{name!r} would be written through a link or over a file"
