"""The whole order of making an SBOM: scan, add what the scan cannot see, take out the secrets."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

from builder.common.errors import WorkError
from builder.common.masking import mask_likely_secrets
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import Engine
from builder.engine.images import find_image
from builder.recipe.schema import Recipe
from builder.sbom import cyclonedx, spdx
from builder.sbom.models import listed_models
from builder.sbom.patches import held_patches
from builder.sbom.syft import Document, SbomFormat, scan
from builder.site.references import parse_reference
from builder.workspace import Workspace

_URL = re.compile(r"://\S+")
_URL_IN_A_PURL = re.compile(r"%3A%2F%2F[^&\s]+")


def make_sbom(
    workspace: Workspace,
    engine: Engine,
    image: str,
    recipes: Sequence[Recipe] = (),
    *,
    kind: SbomFormat = "cyclonedx",
    reporter: Reporter = SILENT,
) -> Document:
    """The SBOM of an image that the engine has, with the models of `recipes`, ready for JSON."""
    if (local := find_image(engine, image)) is None:
        raise WorkError(f"the engine has no image {image}")
    with reporter.activity(f"Scanning {image}"):
        document, packages = scan(engine, local.id, parse_reference(image), kind)
        patches = held_patches(engine, local.id, image, packages, reporter)
    complete = cyclonedx.complete if kind == "cyclonedx" else spdx.complete
    complete(document, local.id, patches, listed_models(workspace, recipes, reporter))
    return dict(_without_logins(document))


def _without_logins(value: Any) -> Any:
    """A package keeps the address that it was installed from, with any login, and syft shows it."""
    if isinstance(value, dict):
        return {key: _without_logins(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_logins, value))
    if not isinstance(value, str):
        return value
    value = _URL_IN_A_PURL.sub(lambda url: quote(_public(unquote(url[0])), safe=""), value)
    return _URL.sub(lambda url: _public(url[0]), value)


def _public(url: str) -> str:
    return mask_likely_secrets(re.sub(r"^://[^/]*@", "://", url))
