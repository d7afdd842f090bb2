"""What may be signed, and the SBOM and the provenance that go with a pushed image."""

from collections.abc import Callable
from functools import cache

from builder.build.slsa import slsa_provenance
from builder.common.errors import WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import find_image
from builder.recipe.schema import Recipe
from builder.recipe.secrets import refuse_copied_secrets
from builder.sbom import make_sbom, require_syft
from builder.signing.cosign import Cosign
from builder.signing.images import PROVENANCE, SBOM, Documents, Signatures, Signed
from builder.signing.keys import trusted_keys
from builder.signing.signer import Signer, site_signer
from builder.site.references import Reference, parse_reference
from builder.workspace import Workspace
from builder.workspace.state import was_made_here


def push_signer(workspace: Workspace, reporter: Reporter) -> Signer | None:
    """The site's key, once all that a push will need to sign and to check is known to work."""
    trusted = {key.id for key in trusted_keys(workspace.site)}
    if signer := site_signer(workspace.site, workspace.environ):
        require_syft(workspace.environ)
        if trusted and signer.public_key.id not in trusted:
            reporter.warn(
                "'signing.trusted' lacks this key, so this site will refuse what it signs"
            )
    elif trusted:
        Cosign(workspace.environ, "the site's 'signing.trusted'")
    return signer


def our_signature(
    workspace: Workspace, engine: Engine | None, image: Reference, signer: Signer | None
) -> Signed | None:
    """The image's signature by the site's own key, or by one that it trusts."""
    keys = [*([signer.public_key] if signer else []), *trusted_keys(workspace.site)]
    distinct = list({key.id: key for key in keys}.values())
    return Signatures(workspace.site, workspace.environ, engine).find(image, distinct)


def require_vouched_for(
    workspace: Workspace, engine: Engine, recipe: Recipe, signer: Signer
) -> None:
    """Refuse to sign the engine's image if only its tag and its labels say that it is ours."""
    local = find_image(engine, name := workspace.image(recipe))
    if recipe.image.as_is or local is None or was_made_here(workspace, local.id):
        return
    repository = parse_reference(name).repository if workspace.site.registry else None
    pulled = map(parse_reference, local.repo_digests)
    there = (each for each in pulled if each.repository == repository)
    if not any(our_signature(workspace, engine, each, signer) for each in there):
        raise WorkError(
            f"will not sign {name}: you have not built or loaded it here, "
            "and no key of this site has signed it",
            fix=f"`imgkit build {recipe.name} --force` builds it here",
        )


def attestations(
    workspace: Workspace,
    engine: Engine,
    plan: BuildPlan,
    local_name: Callable[[], str],
    reporter: Reporter,
) -> Documents:
    """Each is made when it is first needed. Only then does `local_name` have to get the image."""

    def provenance() -> object:
        refuse_copied_secrets(plan.recipe, "the image's provenance", section="image")
        if (image := find_image(engine, name := local_name())) is None:
            raise WorkError(f"the engine has no image {name}")
        return slsa_provenance(workspace, engine, plan, image)

    return {
        PROVENANCE: cache(provenance),
        SBOM: cache(lambda: make_sbom(workspace, engine, local_name(), reporter=reporter)),
    }
