"""`imgkit verify`: whether a key that the site trusts has signed an image."""

from msgspec import Struct
from msgspec.structs import replace

from builder.build.provenance import recipe_named
from builder.common.errors import InputError, suggest
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import connect_if_any
from builder.recipe.schema import Recipe
from builder.signing.images import Signatures
from builder.signing.keys import PublicKey, trusted_keys
from builder.signing.signer import site_signer
from builder.site.references import Reference, parse_reference
from builder.workspace import Workspace


class VerifiedImage(Struct, frozen=True):
    image: str
    digest: str
    key: str
    key_id: str
    attestations: tuple[str, ...]


def verify_image(
    workspace: Workspace,
    reference: str,
    overrides: tuple[str, ...] = (),
    reporter: Reporter = SILENT,
) -> VerifiedImage:
    """Check what a recipe's launch would pull, or else the image named `reference`."""
    recipe = recipe_named(workspace, reference, overrides, reporter)
    image = _in_registry(workspace, recipe) if recipe else _named(workspace, reference)
    keys = _keys(workspace)
    engine = connect_if_any(workspace.environ)  # it only tells which registries have no TLS
    signatures = Signatures(workspace.site, workspace.environ, engine)
    require = signatures.require_as if recipe and not image.digest else signatures.require
    signed = require(image, keys)
    name = str(replace(image, digest="")) if image.tag else image.repository
    return VerifiedImage(name, signed.digest, signed.key.name, signed.key.id, signed.attestations)


def _in_registry(workspace: Workspace, recipe: Recipe) -> Reference:
    if not workspace.site.registry:
        raise InputError(
            f"a signature is kept in a registry, and '{recipe.name}' is in none",
            fix="set 'registry' in imgkit.yaml, or give the image's whole name",
        )
    return workspace.pushed_image(recipe) or workspace.identity(recipe).pushed_name(workspace.site)


def _named(workspace: Workspace, reference: str) -> Reference:
    if "/" not in reference:  # a mistyped recipe must not become a question to Docker Hub
        close = suggest(reference, workspace.project.recipe_names())
        fix = close if close.startswith("did") else "name an image as HOST/NAME:TAG"
        raise InputError(f"there is no recipe named '{reference}'", fix=fix)
    return parse_reference(reference)


def _keys(workspace: Workspace) -> tuple[PublicKey, ...]:
    """The trusted keys or, at a site that lists none, its own."""
    if keys := trusted_keys(workspace.site):
        return keys
    if signer := site_signer(workspace.site, workspace.environ):
        return (signer.public_key,)
    raise InputError(
        "the site has no key to check a signature with",
        fix="list public keys in imgkit.yaml: signing: {trusted: [cosign.pub]}",
    )
