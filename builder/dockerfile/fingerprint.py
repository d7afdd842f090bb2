"""The fingerprint in an image's tag, and the fingerprints that loaded bundles brought.

Tags are stored in registries and on air-gapped hosts, so what is hashed here may never change
for an existing recipe. tests/dockerfile/test_revisions.py holds it still.
"""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from builder.dockerfile.context import Context, Entry, digest, gather
from builder.dockerfile.instructions import pip_list
from builder.dockerfile.sections import Dockerfile
from builder.dockerfile.templates import own_templates
from builder.files import read_text
from builder.patch import context_files
from builder.recipe.parts import patch_folders
from builder.recipe.project import INSIDE, Project
from builder.recipe.schema import Recipe

# What imgkit itself puts in an image counts by its revision, and not by its text. Raise one when
# the image would behave differently. A test fails until each edit is judged one way or the other.
REVISIONS = {
    # The instructions that are written for a section of the Dockerfile
    "environment": 1, "keep": 1, "verify": 1,
    "apt": 1, "pip": 1, "source": 1, "copy": 1, "patch": 1, "run": 1,
    # The programs in builder/inside
    "apt_mirrors.sh": 1,
    "byzer_server": 2,
    "fetch_source.sh": 1,
    "fetch_weights.py": 2,
    "gateway": 1,
    "inventory.py": 1,
    "keep.py": 1,
    "paddle_server": 2,
    "patcher": 2,
    "ray_cluster.py": 1,
    "request.py": 1,
    "sagemaker_adapter.py": 1,
}  # fmt: skip

LOADED = ".imgkit/loaded"


def recipe_digest(
    recipe: Recipe,
    platform: str,
    pins: object,
    context: Context | None = None,
    *,
    covers_modes: bool = True,
) -> str:
    """A hash of the image's keys, the files that they name and the lock, but nothing of imgkit.

    A user's own Dockerfile and its `context` count in the place of a base's name.
    """
    if dockerfile := recipe.image.dockerfile:
        files = {**(context or {}), "Dockerfile": Entry(read_text(dockerfile).encode())}
        image = replace(recipe.image, base=digest(files), dockerfile=None, context=None)
        recipe = replace(recipe, image=image)
    steps = []
    for number, step in enumerate(recipe.image.steps):
        where = recipe.where(f"image.steps[{number}]")
        contents = []
        if step.copy and step.copy.source.parent != INSIDE:
            contents.append(digest(gather(step.copy.source, "", where, keeps_private=covers_modes)))
        if step.pip:
            paths = filter(None, (step.pip.requirements, step.pip.constraints))
            contents += [pip_list(path, where) for path in paths]
        steps.append([_plain(replace(step, id=None, before=None)), contents])
    keys = _plain(replace(recipe.image, name=None, template=None, platform=None, steps=()))
    assert isinstance(keys, dict)
    keys.pop("supports", None)
    return _hash(keys, steps, platform, _plain(pins))


def fingerprint(recipe: Recipe, keys: str, dockerfile: Dockerfile) -> str:
    """A hash of the recipe's digest (`keys`), the patches, the template and imgkit's revisions."""
    copied = (step.copy.source for step in recipe.image.steps if step.copy)
    used = {section.kind for section in dockerfile.sections}
    used |= {name.split("/")[1] for name in dockerfile.files if name.startswith("imgkit/")}
    used |= {source.name for source in copied if source.parent == INSIDE}
    patches = digest(
        {n: entry for n, entry in dockerfile.files.items() if n.startswith("patches/")}
    )
    revisions = {name: REVISIONS[name] for name in used}
    return _hash(keys, patches, dockerfile.template_lines(), revisions)


def loaded_record(recipe: Recipe, project: Project, name: str, keys: str) -> Path:
    """The file in which `imgkit load` notes a bundled image's fingerprint.

    Its name covers all that the user can edit and nothing that a release can change.
    """
    found = patch_folders(project, recipe)
    folders = [found[step.patch] for step in recipe.image.steps if step.patch]
    patches = [context_files(each) for each in folders if each.parents[1] not in project.roots[1:]]
    templates = [read_text(path) for path in own_templates(project, recipe).values()]
    own = _hash(name, keys, patches, templates, recipe.target, recipe.image.template)
    return project.root / LOADED / own


def _plain(value: object) -> object:
    """`value` as plain data, without empty keys, so that a new key changes no existing tag."""
    if isinstance(value, Struct):
        return {key: plain for key, each in asdict(value).items() if (plain := _plain(each))}
    return ascii(value.name) if isinstance(value, Path) else value


def _hash(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()[:16]
