"""Building many recipes. Each image is built once, and one failure does not stop the others."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from msgspec.structs import replace

from builder.build.attesting import push_signer
from builder.build.drift import check_recipe
from builder.build.images import ensure_image, using
from builder.build.options import BuildOptions, Built
from builder.build.push import Publisher
from builder.common.errors import ImgkitError, InputError, WorkError
from builder.common.masking import mask
from builder.common.parallel import in_parallel
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.plan import BuildPlan
from builder.engine.connection import connect
from builder.engine.images import add_tag
from builder.recipe.schema import Recipe
from builder.site.references import Reference, parse_reference
from builder.workspace import Workspace


def build_images(
    workspace: Workspace,
    recipes: Mapping[str, Recipe | InputError],
    options: BuildOptions,
    *,
    jobs: int = 1,
    on_error: Callable[[ImgkitError], None] = lambda error: None,
    reporter: Reporter = SILENT,
) -> list[Built]:
    """A result for each of `select`'s recipes. `on_error` hears of a failure as it happens."""

    def failed(name: str, image: str | None, error: ImgkitError) -> Built:
        on_error(error)
        return Built(name, image, "failed", None, error=mask(str(error)))

    def name_of(plan: BuildPlan) -> str:
        is_pushed = options.push and workspace.site.registry
        return str(plan.identity.pushed_name(workspace.site)) if is_pushed else plan.image

    def deliver(plan: BuildPlan, reporter: Reporter) -> Built:
        extra = tags[name_of(plan)]
        if not options.push:
            return _tagged(workspace, plan, extra, options, reporter)
        if plan.identity.as_is and not (extra or workspace.site.registry):
            reporter.note(f"{plan.recipe.name} runs {plan.image}, and no 'registry' takes a copy")
            return Built(plan.recipe.name, plan.image, "unchanged", None)
        return Publisher(workspace, plan, extra, options, signer(), reporter).publish(plans)

    def work(plan: BuildPlan, reporter: Reporter) -> Built:
        try:
            return deliver(plan, reporter)
        except ImgkitError as error:
            return failed(plan.recipe.name, plan.image, error)
        except OSError as error:
            reason = WorkError(error.strerror or str(error), where=error.filename)
            return failed(plan.recipe.name, plan.image, reason)

    entries: list[BuildPlan | Built] = []
    for reference, recipe in recipes.items():
        if isinstance(recipe, InputError):
            entries.append(failed(reference, None, recipe))
            continue
        try:
            check_recipe(workspace, recipe, locked=options.locked, reporter=reporter)
            entries.append(workspace.build_plan(recipe, buildkit=options.builder == "buildx"))
        except ImgkitError as error:
            entries.append(failed(recipe.name, None, error))
    plans: dict[str, BuildPlan] = {}
    for entry in entries:
        if isinstance(entry, BuildPlan):
            plans.setdefault(name_of(entry), entry)
    tags = _extra_tags(plans, options)
    signer = cache(partial(push_signer, workspace, reporter))
    if jobs == 1 or len(plans) < 2:
        outcomes = [work(plan, reporter) for plan in plans.values()]
    else:
        tasks = [(plan.recipe.name, partial(work, plan)) for plan in plans.values()]
        outcomes = in_parallel(tasks, jobs, reporter)
    by_image = dict(zip(plans, outcomes, strict=True))
    return [
        replace(by_image[name_of(entry)], recipe=entry.recipe.name)
        if isinstance(entry, BuildPlan)
        else entry
        for entry in entries
    ]


def _tagged(
    workspace: Workspace,
    plan: BuildPlan,
    tags: list[Reference],
    options: BuildOptions,
    reporter: Reporter,
) -> Built:
    engine = using(connect(workspace.environ), reporter)
    built = ensure_image(workspace, plan, engine, options, reporter)
    for tag in tags:
        add_tag(engine, str(built.image), tag)
    return replace(built, tags=tuple(map(str, tags)) or ())


def _extra_tags(
    plans: Mapping[str, BuildPlan], options: BuildOptions
) -> dict[str, list[Reference]]:
    """What each `--tag` means for each image. No two images may claim one name."""
    owners: dict[Reference, BuildPlan] = {}
    tags: dict[str, list[Reference]] = {name: [] for name in plans}
    for name, plan in plans.items():
        for text in options.tags:
            tag = _tag_reference(text, name)
            if plan.identity.as_is and tag.repository == parse_reference(plan.image).repository:
                continue  # that repository is its maker's
            if tag not in owners:
                owners[tag] = plan
                tags[name].append(tag)
            elif owners[tag].image != plan.image:
                raise InputError(
                    f"{tag} would name the different images of "
                    f"'{owners[tag].recipe.name}' and '{plan.recipe.name}'",
                    where="--tag",
                    fix="give a bare tag such as 'latest', and each image its own 'image.name'",
                )
    return tags


def _tag_reference(text: str, image: str) -> Reference:
    is_whole = ":" in text or "/" in text
    repository = parse_reference(image).repository
    tag = parse_reference(text if is_whole else f"{repository}:{text}", "--tag")
    if tag.digest:
        raise InputError("a tag cannot hold a digest", where="--tag", fix="leave out the @ part")
    return replace(tag, tag=tag.tag or "latest")
