"""The format: a plain tar of plain files under one folder, described by its first file."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, count
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from builder.common.errors import InputError
from builder.dockerfile.lock import FILE_NAME
from builder.stack.schema import NAME
from builder.weights.names import is_safe

VERSION = 1
VERSION_WITH_STACKS = 2  # a release that knows no stacks would load only their recipes
VERSION_WITH_UPDATES = 3  # also of a signed bundle, whose signature is in no list of checksums

INDEX = "bundle.json"  # first, so that a newer format is known before anything else is read
CHECKSUMS = "SHA256SUMS"  # last, so that a bundle cut short has none
SIGNATURE = "SHA256SUMS.sig"
SCRIPT = "start.sh"
IMAGES = "images.tar"
LAUNCHES = "launch"
PROJECT = "project"
SBOMS = "sbom"
WEIGHTS = "weights"
WHEELS = "wheels"

RECIPES = "recipes/bundled"  # inside the project
LOCAL_MODELS = "_local"  # inside the weights: models that came from a folder

ModelKey = tuple[str, ...]  # where a recipe's `model` section names some weights
MODEL: ModelKey = ("source",)
VOCABULARY: ModelKey = ("harmony",)

_UPDATE_ID = re.compile(r"[a-z0-9_.-]{1,60}-[0-9a-f]{16}")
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


class HeldImage(Struct, frozen=True):
    layers: tuple[str, ...]
    content: str


class Contents(Struct, frozen=True):
    """All that a site has once it has a bundle. A later update is made from this alone."""

    folder: str  # the one that the bundle unpacks to
    images: dict[str, HeldImage]
    files: dict[str, str]  # the SHA-256 of the project's files, the weights, wheels and SBOMs
    commits: dict[str, str]  # of each folder of weights
    texts: dict[str, str]  # of the `text_files`
    sboms: dict[str, str] = {}  # a digest of what each describes, as two scans never agree


class Update(Struct, frozen=True):
    """What an update needs to know of the earlier bundle. It leaves out what that one held."""

    id: str
    follows: str | None  # the earlier one's id, if that was an update too
    folders: tuple[str, ...]  # those of all the earlier bundles, with the latest last
    images: tuple[str, ...]  # those in images.tar
    layers: dict[str, tuple[str, ...]]  # those that images.tar lacks, by the image that has them
    moved: dict[str, str]  # the earlier name of a file that is left out, if it had another
    # What the earlier bundle wrote, which tells a site's own edits from it:
    parts: dict[str, str]  # a digest of each recipe, each of its parts, each stack and each wheel
    commits: dict[str, str]
    texts: dict[str, str]

    @property
    def earlier(self) -> str:
        return f"the earlier bundle '{self.folders[-1]}'"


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
    contents: Contents | UnsetType = UNSET  # the first releases listed none
    update: Update | UnsetType = UNSET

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


def text_files(recipes: Iterable[BundledRecipe]) -> list[str]:
    """What `load` does not copy as it is: the lock, and each recipe that names a local model."""
    local = (
        recipe_file(recipe.name)
        for recipe in recipes
        if any(each.folder.startswith(f"{LOCAL_MODELS}/") for each in recipe.all_weights.values())
    )
    return [f"{PROJECT}/{name}" for name in (FILE_NAME, *local)]


def split_weights(name: str, folders: Iterable[str]) -> tuple[str, str] | None:
    """Which of the weights' `folders` holds the file `name`, and its path in there."""
    inside = name.removeprefix(f"{WEIGHTS}/")
    folder = max((each for each in folders if inside.startswith(f"{each}/")), key=len, default=None)
    return (folder, inside.removeprefix(f"{folder}/")) if folder else None


def folder_name(output: Path, taken: Collection[str] = ()) -> str:
    """The folder that the bundle unpacks to. It never has the name of the bundle's own file."""
    name = re.sub(r"[^\w.-]", "-", output.stem[:60]).strip(".-") or "bundle"
    name = f"{name}.unpacked" if name == output.name else name
    return next(
        each for each in chain([name], (f"{name}.{n}" for n in count(2))) if each not in taken
    )


def update_volume(update_id: str) -> str:
    """The empty volume that notes an update in an engine, where start.sh can find the note too."""
    return f"imgkit-update-{update_id}"


def damaged(problem: str, where: object) -> InputError:
    fix = "copy the bundle again, or make it again; nothing from it was used"
    return InputError(f"the bundle is damaged: {problem}", where=where, fix=fix)


def unsafe(problem: str, where: object) -> InputError:
    fix = "`imgkit bundle` never writes this, so do not unpack it"
    return InputError(f"the bundle is not safe to use: {problem}", where=where, fix=fix)


def decode_index(data: bytes, where: object) -> Index:
    try:
        version = msgspec.json.decode(data, type=_IndexVersion).version
        if version > (newest := VERSION_WITH_UPDATES):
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
    if index.contents:
        names += (*index.contents.files, *index.contents.commits, index.contents.folder)
    if update := index.update:
        names += (*update.folders, *update.moved.values(), *update.commits)
        ids = filter(None, (update.id, update.follows))
        if not (index.contents and update.folders and all(map(_UPDATE_ID.fullmatch, ids))):
            yield "it does not say what it updates"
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
