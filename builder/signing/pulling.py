"""The one way to pull an image. It holds the site's registry to `signing.trusted`."""

from msgspec.structs import replace

from builder.common.reporting import Reporter
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, add_tag
from builder.engine.unchecked_pull import pull_unchecked
from builder.signing.images import Signatures
from builder.signing.keys import trusted_keys
from builder.site.references import Reference, needs_signature
from builder.site.settings import Site


def trusted_name(site: Site, engine: Engine, image: Reference) -> Reference:
    """`image`, held to a signed digest if the site asks for one. Else raises UnsignedError."""
    if not needs_signature(site, image):
        return image
    signed = Signatures(site, engine.environ, engine).require(image, trusted_keys(site))
    return replace(image, digest=signed.digest)


def pull(
    site: Site, engine: Engine, image: Reference, platform: str | None, reporter: Reporter
) -> LocalImage:
    """Pull an image. A failed pull is an error even if an older copy is here."""
    trusted = trusted_name(site, engine, image)  # the tag may move once it has been checked
    pulled = pull_unchecked(engine, trusted, platform, reporter)
    if trusted != image:
        add_tag(engine, pulled.id, image)
    return pulled
