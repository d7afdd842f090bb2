"""Getting the very image that was pushed: the one in the lock, or a signed copy."""

from msgspec.structs import replace

from builder.build.bases import pull_platform
from builder.build.origin import local_mismatch, own_local_image
from builder.common.errors import HostError, WorkError
from builder.common.reporting import Reporter
from builder.dockerfile.lock import FILE_NAME
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, add_tag, find_image
from builder.engine.registry import registry_has
from builder.signing.images import Signatures, UnsignedError
from builder.signing.keys import trusted_keys
from builder.signing.pulling import pull
from builder.site.references import Reference, needs_signature
from builder.site.settings import Site


def pushed_to_use(
    site: Site, engine: Engine, plan: BuildPlan, reporter: Reporter
) -> Reference | None:
    """The pushed image that stands for the recipe's on this engine, with its digest."""
    identity = plan.identity
    if pull_platform(engine, plan) != identity.platform:  # a copy is for one kind of machine
        return None
    if plan.pushed or identity.is_loaded or not (identity.as_is and site.registry):
        return plan.pushed
    copy = identity.pushed_name(site)
    if not needs_signature(site, copy):
        return None
    try:
        reason = "" if registry_has(engine, copy) else f"the site's registry has no {copy}"
    except (WorkError, HostError) as error:
        reason = error.message
    if reason:
        reporter.warn(
            f"{reason}; using {plan.image}, which no key of this site has signed. "
            f"`imgkit build {plan.recipe.name} --push` copies and signs it"
        )
        return None
    signed = Signatures(site, engine.environ, engine).require_as(copy, trusted_keys(site))
    return replace(copy, digest=signed.digest)


def take_pushed(
    site: Site, engine: Engine, plan: BuildPlan, pushed: Reference, reporter: Reporter
) -> tuple[LocalImage, bool]:
    """Put the image with this digest under its tag. Gives it, and whether it had to be pulled."""
    identity, tag = plan.identity, replace(pushed, digest="")
    if not identity.as_is:
        own_local_image(engine, plan, reporter)  # another's image must not lose its only name
    here = find_image(engine, str(pushed.exact()))
    image = here or pull(site, engine, pushed.exact(), identity.platform, reporter)
    if not identity.as_is and (reason := local_mismatch(engine, image, identity.fingerprint)):
        raise WorkError(f"{pushed} is not the image of '{plan.recipe.name}': {reason}")
    add_tag(engine, image.id, tag)
    return image, here is None


def explain_record(error: WorkError, plan: BuildPlan) -> None:
    """Say what to do about a recorded image that cannot be had. No other one takes its place."""
    if plan.pushed and not isinstance(error, UnsignedError):
        error.fix = error.fix or (
            f"{FILE_NAME} records this digest. Check the registry, or record the one that it has "
            f"now with `imgkit build {plan.recipe.name} --push`, or remove the line under 'pushed'"
        )
