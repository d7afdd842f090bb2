"""Making sure that an engine has a recipe's image."""

from msgspec.structs import replace

from builder.build.bases import base_as_is, find_base, is_built_on, warn_of_moved_tag
from builder.build.building import build_anew
from builder.build.drift import check_image, check_recipe
from builder.build.freshness import changed_wheels, has_moved_image
from builder.build.ingredients import obtain_base, pull_advice, pull_others
from builder.build.options import BuildOptions, Built
from builder.build.origin import local_mismatch, not_the_recipes, own_local_image, registry_mismatch
from builder.build.pushed_images import explain_record, pushed_to_use, take_pushed
from builder.build.records import forget_push
from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.plan import BuildPlan
from builder.engine.choosing import BuilderName
from builder.engine.connection import Engine, connect
from builder.engine.images import find_image
from builder.engine.registry import registry_digest, registry_has
from builder.launch.weights import all_sources
from builder.recipe.schema import Recipe
from builder.signing.cosign import NoCosignError
from builder.signing.images import UnsignedError
from builder.signing.pulling import pull, trusted_name
from builder.site.references import parse_reference
from builder.site.settings import Site
from builder.workspace import Workspace
from builder.workspace.state import exclusively, note_need, note_use, was_made_here


def build_image(
    workspace: Workspace,
    recipe: Recipe,
    *,
    engine: Engine | None = None,
    force: bool = False,
    pull_base: bool = False,
    builder: BuilderName = "auto",
    locked: bool = False,
    reporter: Reporter = SILENT,
) -> Built:
    """Build the image unless the engine or the registry has it. `force` also ignores the cache."""
    check_recipe(workspace, recipe, locked=locked, reporter=reporter)
    plan = workspace.build_plan(recipe, buildkit=builder == "buildx")
    engine = using(engine or connect(workspace.environ), reporter)
    options = BuildOptions(force=force, pull_base=pull_base, builder=builder, locked=locked)
    return ensure_image(workspace, plan, engine, options, reporter)


def image_to_launch(
    workspace: Workspace, recipe: Recipe, engine: Engine, reporter: Reporter
) -> str:
    """Make sure that the engine has the recipe's image, and give the name to start it by."""
    name = str(build_image(workspace, recipe, engine=engine, reporter=reporter).image)
    pushed = workspace.pushed_image(recipe)
    return str(pushed) if pushed and str(replace(pushed, digest="")) == name else name


def using(engine: Engine, reporter: Reporter) -> Engine:
    """`engine`, with a note if it is remote: a Docker context can change the machine unnoticed."""
    if not engine.is_local:
        reporter.note(f"Using the engine at {engine.url}")
    return engine


def ensure_image(
    workspace: Workspace,
    plan: BuildPlan,
    engine: Engine,
    options: BuildOptions,
    reporter: Reporter,
    *,
    must_be_own: bool = False,
) -> Built:
    """Keep the engine's image, or pull the registry's, or else build it; then mind the lock.

    With `must_be_own`, an image that this user did not build or load is built again.
    """
    note_use(workspace, plan.recipe.path, plan.identity.name)
    with exclusively(workspace, f"{plan.image} on {engine.url}", reporter):
        here = find_image(engine, plan.image)
        if must_be_own and here and not (options.force or was_made_here(workspace, here.id)):
            own_local_image(engine, plan, reporter)  # another's image must not lose its only name
            reporter.note(f"{plan.image} was not built here, so it is built again to be signed")
            options = replace(options, force=True)  # so that no layer of it serves as a cache
        is_anew = options.push or options.pull_base or (options.force and not plan.identity.as_is)
        pushed = None if is_anew else _pushed(workspace.site, plan, engine, reporter)
        built = pushed or _obtain(workspace, plan, engine, options, reporter)
    if options.pull_base:
        warn_of_moved_tag(engine, plan, reporter)
    if plan.pushed and built.status == "built":
        forget_push(workspace, plan.pushed, reporter)
    note_need(workspace, built.image or plan.image, is_first=here is None)
    for source in all_sources(plan.recipe):
        note_need(workspace, source.folder(workspace.site.models_dir))
    is_copy = pushed and plan.identity.as_is
    if plan.identity.pins and not is_copy and (options.locked or built.status == "built"):
        plan = replace(plan, image=built.image or plan.image)
        obtain_base(workspace, engine, plan, reporter)
        check_image(engine, plan, locked=options.locked, reporter=reporter)
    return built


def _pushed(site: Site, plan: BuildPlan, engine: Engine, reporter: Reporter) -> Built | None:
    if (pushed := pushed_to_use(site, engine, plan, reporter)) is None:
        return None
    try:
        image, is_new = take_pushed(site, engine, plan, pushed, reporter)
    except WorkError as error:
        explain_record(error, plan)
        raise
    tag = str(replace(pushed, digest=""))
    return Built(plan.recipe.name, tag, "unchanged", image.id, pulled=is_new)


def _obtain(
    workspace: Workspace, plan: BuildPlan, engine: Engine, options: BuildOptions, reporter: Reporter
) -> Built:
    name, site = plan.recipe.name, workspace.site
    if plan.identity.as_is:
        with pull_advice(workspace, engine):
            image, is_new = base_as_is(site, engine, plan, reporter, always_pull=options.pull_base)
        return Built(name, plan.image, "unchanged", image.id, pulled=is_new)
    if options.pull_base:
        obtain_base(workspace, engine, plan, reporter, always_pull=True)
        pull_others(workspace, engine, plan, reporter, refresh=True)
    if not options.force:
        if current := _current_id(engine, plan, reporter):
            return Built(name, plan.image, "unchanged", current)
        may_pull = site.registry and not options.push
        if may_pull and (pulled := _pulled_id(site, engine, plan, reporter)):
            return Built(name, plan.image, "unchanged", pulled, pulled=True)
    return build_anew(workspace, plan, engine, options, reporter)


def _pulled_id(site: Site, engine: Engine, plan: BuildPlan, reporter: Reporter) -> str | None:
    """Pull the registry's image, and give its id. None means build, as when a registry is down."""
    image, identity = parse_reference(plan.image), plan.identity
    here = find_image(engine, plan.image)
    if here and not local_mismatch(engine, here, identity.fingerprint):  # its base has moved
        return None
    try:
        if not registry_has(engine, image):
            return None
        trusted = trusted_name(site, engine, image)
        digest = trusted.digest or registry_digest(engine, image, may_pull=True) or ""
        there, wanted = replace(image, digest=digest), identity.fingerprint
        if reason := registry_mismatch(site, engine, there, identity.platform, wanted, reporter):
            raise WorkError(not_the_recipes(image, plan.recipe.name, reason))
        pull(site, engine, image, identity.platform, reporter)
    except (UnsignedError, NoCosignError):
        raise
    except (WorkError, HostError) as error:
        reporter.warn(f"{error}; building it here instead")
        return None
    return _current_id(engine, plan, reporter)


def _current_id(engine: Engine, plan: BuildPlan, reporter: Reporter) -> str | None:
    """The image's id, unless it is missing or the name of an image that it is made of has moved."""
    if (image := own_local_image(engine, plan, reporter)) is None:
        return None
    base = find_base(engine, plan)
    if (base and not is_built_on(image, base.image)) or has_moved_image(engine, plan, image):
        return None
    if projects := changed_wheels(plan, image):
        reporter.warn(
            f"the files of {', '.join(projects)} in 'pip.find_links' have changed since "
            f"{plan.image} was built; `imgkit build {plan.recipe.name} --force` uses them"
        )
    return image.id
