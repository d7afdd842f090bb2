"""The SBOMs of a signed bundle: one for each image, with the models of its recipes."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from builder.bundle.digests import digest_of
from builder.bundle.index import SBOMS, Contents, Index
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import Engine
from builder.recipe.schema import Recipe
from builder.sbom import make_sbom
from builder.sbom.models import listed_models
from builder.workspace import Workspace


def with_sboms(
    workspace: Workspace,
    engine: Engine,
    contents: Contents,
    recipes: Mapping[str, Sequence[Recipe]],
    earlier: Index | None,
    reporter: Reporter,
) -> tuple[Contents, dict[str, bytes]]:
    """List an SBOM for the `recipes` of each image, and make those that `earlier` lacks."""
    subjects, checksums, made = {}, {}, {}
    had = earlier and earlier.contents
    for image, held in contents.images.items():
        name = f"{SBOMS}/{recipes[image][0].name}.cdx.json"
        subjects[name] = digest_of([image, held, listed_models(workspace, recipes[image], SILENT)])
        if had and had.sboms.get(name) == subjects[name] and name in had.files:
            checksums[name] = had.files[name]
        else:
            document = make_sbom(workspace, engine, image, recipes[image], reporter=reporter)
            made[name] = msgspec.json.encode(document) + b"\n"
            checksums[name] = hashlib.sha256(made[name]).hexdigest()
    return replace(contents, files=contents.files | checksums, sboms=subjects), made
