"""Getting what a build starts from: its base, the other images that it names, and a cache."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from builder.build.bases import Base, find_base, pull_base
from builder.build.freshness import other_images
from builder.build.options import BuildOptions
from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.dockerfile.own_context import own_context
from builder.dockerfile.own_dockerfile import context_sources
from builder.dockerfile.plan import BuildPlan
from builder.dockerfile.syntax import read_instructions
from builder.engine.connection import Engine
from builder.engine.images import LocalImage, find_image, triggers
from builder.signing.images import UnsignedError
from builder.signing.pulling import pull, trusted_name
from builder.site.references import Reference, needs_signature, parse_reference
from builder.site.settings import Site
from builder.workspace import Workspace


def obtain_base(
    workspace: Workspace,
    engine: Engine,
    plan: BuildPlan,
    reporter: Reporter,
    *,
    always_pull: bool = False,
) -> Base | None:
    if str(plan.base) == "scratch":
        return None
    with pull_advice(workspace, engine):
        here = None if always_pull else find_base(engine, plan)
        if here and _builder_would_pull(workspace.site, plan, here.name, here.image):
            here = None
        return here or pull_base(workspace.site, engine, plan, reporter)


def pull_others(
    workspace: Workspace, engine: Engine, plan: BuildPlan, reporter: Reporter, *, refresh: bool
) -> None:
    """Pull the other images that the Dockerfile names, which need a login just as the base does."""
    site, others = workspace.site, other_images(plan)
    if plan.first and site.signing.trusted:  # the builder would pull what RUN --mount names
        others += (each for each in other_images(plan.first) if needs_signature(site, each))
    for other in dict.fromkeys(others):
        here = find_image(engine, str(other))
        is_here = here is not None and not _builder_would_pull(site, plan, other, here)
        if refresh or not is_here:
            try:
                with pull_advice(workspace, engine):
                    pull(site, engine, other, plan.identity.platform, reporter)
            except (WorkError, HostError) as error:
                if not is_here:
                    raise
                reporter.warn(f"{error.message}; using the {other} that is here")


def _builder_would_pull(site: Site, plan: BuildPlan, name: Reference, here: LocalImage) -> bool:
    """A builder replaces an image for another kind of machine, and checks no signature."""
    is_for_another = here.architecture not in ("", *plan.identity.platform.split("/"))
    return is_for_another and not plan.identity.as_is and needs_signature(site, name)


@contextmanager
def pull_advice(workspace: Workspace, engine: Engine) -> Iterator[None]:
    try:
        yield
    except UnsignedError:
        raise
    except WorkError as error:
        error.fix = "check the name and `docker login`, name a mirror in imgkit.yaml, or use --base"
        setup = Setup(engine=engine.client)
        raise explained(workspace, error, setup=setup) from error.__cause__


def require_trigger_files(workspace: Workspace, engine: Engine, plan: BuildPlan) -> None:
    """Refuse a base whose ONBUILD reads files that the tag, made with no engine, does not cover."""
    sent = plan.first.dockerfile.files if plan.first else {}
    for name in (plan.base, *plan.other_bases.values()):
        image = None if str(name) == "scratch" else find_image(engine, str(name))
        text = "\n".join(triggers(engine, image) if image else ())
        sources = [s for each in read_instructions(text) for s in context_sources(each, text, {})]
        read = own_context(plan.recipe, workspace.project, workspace.host_paths, sources)
        if missing := sorted(read.files.keys() - sent.keys()):
            raise InputError(
                f"{name} has an ONBUILD that reads {missing[0]}, which the tag does not cover",
                where=plan.recipe.where("image.dockerfile"),
                fix="before its FROM, add the lines `FROM scratch` and `COPY . /`",
            )


def cache_image(workspace: Workspace, plan: BuildPlan, options: BuildOptions) -> Reference | None:
    """The tag that names the last pushed buildx build of this image, as a source of layers."""
    if options.builder != "buildx" or not workspace.site.registry:
        return None
    return replace(parse_reference(plan.image), tag="buildcache")


def usable_cache(
    site: Site, engine: Engine, cached: Reference, reporter: Reporter
) -> Reference | None:
    """Its layers become ours, so a site that signs or checks takes only those of a signed image."""
    if site.signing.key and not needs_signature(site, cached):
        reporter.note(
            "The registry's build cache is not used, as no 'signing.trusted' vouches for it"
        )
        return None
    try:
        return trusted_name(site, engine, cached).exact()
    except UnsignedError:  # as before the first push
        return None
