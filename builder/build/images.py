"""Making sure that an engine has a recipe's image."""

import re
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from builder.build.bases import Base, base_as_is, find_base, is_built_on, pull_base
from builder.build.drift import check_image, check_recipe
from builder.build.freshness import changed_wheels, has_moved_image, input_labels, other_images
from builder.build.origin import local_mismatch, not_the_recipes, own_local_image, registry_mismatch
from builder.common.errors import HostError, InputError, WorkError
from builder.common.masking import mask
from builder.common.reporting import SILENT, Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.dockerfile.fingerprint import LOADED
from builder.dockerfile.own_context import own_context
from builder.dockerfile.own_dockerfile import context_sources
from builder.dockerfile.plan import BASE_CONTENT_LABEL, BASE_ID_LABEL, BuildPlan
from builder.dockerfile.syntax import read_instructions
from builder.engine.builders import Builder, BuildLine
from builder.engine.choosing import BuilderName as BuilderName
from builder.engine.choosing import choose_builder
from builder.engine.connection import Engine, connect
from builder.engine.images import find_image, pull, remove_tag, triggers
from builder.engine.registry import registry_digest
from builder.launch.weights import all_sources
from builder.recipe.schema import Recipe
from builder.recipe.secrets import refuse_copied_secrets
from builder.site.references import Reference, parse_reference
from builder.workspace import Workspace
from builder.workspace.state import exclusively, log_file, log_writer, note_need, note_use

_LINES_SHOWN = 25
_LINES_DIAGNOSED = 5000


class BuildOptions(Struct, frozen=True, kw_only=True):
    """The flags of `imgkit build`."""

    force: bool = False
    pull_base: bool = False
    builder: BuilderName = "auto"
    tags: tuple[str, ...] = ()
    push: bool = False
    create_repository: bool = False
    locked: bool = False


class Built(Struct, frozen=True, omit_defaults=True):
    recipe: str
    image: str | None
    status: Literal["built", "unchanged", "failed"]
    digest: str | None  # the image's id, or after `--push` the registry's digest
    tags: tuple[str, ...] = ()
    pulled: bool = False
    pushed: bool = False
    error: str | None = None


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


def using(engine: Engine, reporter: Reporter) -> Engine:
    """`engine`, with a note if it is remote: a Docker context can change the machine unnoticed."""
    if not engine.is_local:
        reporter.note(f"Using the engine at {engine.url}")
    return engine


def ensure_image(
    workspace: Workspace, plan: BuildPlan, engine: Engine, options: BuildOptions, reporter: Reporter
) -> Built:
    """Keep the engine's image, or pull the registry's, or else build it; then mind the lock."""
    note_use(workspace, plan.recipe.path, plan.identity.name)
    is_first = find_image(engine, plan.image) is None
    built = _obtain(workspace, plan, engine, options, reporter)
    note_need(workspace, built.image or plan.image, is_first=is_first)
    for source in all_sources(plan.recipe):
        note_need(workspace, source.folder(workspace.site.models_dir))
    if plan.identity.pins and (options.locked or built.status == "built"):
        plan = replace(plan, image=built.image or plan.image)
        _base(workspace, engine, plan, reporter)
        check_image(engine, plan, locked=options.locked, reporter=reporter)
    return built


def _obtain(
    workspace: Workspace, plan: BuildPlan, engine: Engine, options: BuildOptions, reporter: Reporter
) -> Built:
    name = plan.recipe.name
    with exclusively(workspace, f"{plan.image} on {engine.url}", reporter):
        if plan.identity.as_is:
            with _pull_advice(workspace, engine):
                image, is_new = base_as_is(engine, plan, reporter, always_pull=options.pull_base)
            return Built(name, plan.image, "unchanged", image.id, pulled=is_new)
        if options.pull_base:
            _base(workspace, engine, plan, reporter, always_pull=True)
            _pull_others(workspace, engine, plan, reporter, refresh=True)
        if not options.force:
            if current := _current_id(engine, plan, reporter):
                return Built(name, plan.image, "unchanged", current)
            may_pull = workspace.site.registry and not options.push
            if may_pull and (pulled := _pulled_id(engine, plan, reporter)):
                return Built(name, plan.image, "unchanged", pulled, pulled=True)
        refuse_copied_secrets(plan.recipe, "the image", section="image")
        cached = cache_image(workspace, plan, options)
        builder, has_mounts = choose_builder(engine, plan, options.builder, cached)
        if plan.identity.fingerprint != plan.identity.inputs:
            reporter.warn(
                f"{plan.image} came in a bundle from another release, and this build replaces it; "
                f"remove {LOADED} to give builds tags of their own"
            )
        here = find_base(engine, plan)
        reporter.note(f"{name} needs {plan.image}, from {here.name if here else plan.base}")
        base = _base(workspace, engine, plan, reporter)
        named = plan.image
        plan = workspace.build_plan(
            plan.recipe, buildkit=has_mounts, base=base.name if base else None
        )
        if plan.image != named:
            reporter.warn(
                f"a file that '{name}' copies has just changed, and so has its tag; "
                "if it is a log, name it in .dockerignore"
            )
        _pull_others(workspace, engine, plan, reporter, refresh=False)
        if plan.first:
            _require_trigger_files(workspace, engine, plan)
            for each in plan.weights_left_out:
                reporter.note(f"Leaving {each} out of the context, as `models_dir` holds weights")
            _build(workspace, engine, plan.first, base, builder, options.force, reporter)
        try:
            image_id = _build(workspace, engine, plan, base, builder, options.force, reporter)
        finally:
            if plan.first:
                remove_tag(engine, plan.first.image, force=True)
    return Built(name, plan.image, "built", image_id)


def cache_image(workspace: Workspace, plan: BuildPlan, options: BuildOptions) -> Reference | None:
    """The tag that names the last pushed buildx build of this image, as a source of layers."""
    if options.builder != "buildx" or not workspace.site.registry:
        return None
    return replace(parse_reference(plan.image), tag="buildcache")


def _pulled_id(engine: Engine, plan: BuildPlan, reporter: Reporter) -> str | None:
    """Pull the registry's image, and give its id. None means build, as when a registry is down."""
    image, identity = parse_reference(plan.image), plan.identity
    here = find_image(engine, plan.image)
    if here and not local_mismatch(engine, here, identity.fingerprint):  # its base has moved
        return None
    try:
        if (digest := registry_digest(engine, image)) is None:
            return None
        wanted = identity.fingerprint
        if reason := registry_mismatch(engine, image, digest, identity.platform, wanted, reporter):
            raise WorkError(not_the_recipes(image, plan.recipe.name, reason))
        pull(engine, image, identity.platform, reporter)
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


def _base(
    workspace: Workspace,
    engine: Engine,
    plan: BuildPlan,
    reporter: Reporter,
    *,
    always_pull: bool = False,
) -> Base | None:
    if str(plan.base) == "scratch":
        return None
    with _pull_advice(workspace, engine):
        here = None if always_pull else find_base(engine, plan)
        return here or pull_base(engine, plan, reporter)


@contextmanager
def _pull_advice(workspace: Workspace, engine: Engine) -> Iterator[None]:
    try:
        yield
    except WorkError as error:
        error.fix = "check the name and `docker login`, name a mirror in imgkit.yaml, or use --base"
        setup = Setup(engine=engine.client)
        raise explained(workspace, error, setup=setup) from error.__cause__


def _pull_others(
    workspace: Workspace, engine: Engine, plan: BuildPlan, reporter: Reporter, *, refresh: bool
) -> None:
    """Pull the other images that the Dockerfile names, which need a login just as the base does."""
    for other in other_images(plan):
        is_here = find_image(engine, str(other)) is not None
        if refresh or not is_here:
            try:
                with _pull_advice(workspace, engine):
                    pull(engine, other, plan.identity.platform, reporter)
            except (WorkError, HostError) as error:
                if not is_here:
                    raise
                reporter.warn(f"{error.message}; using the {other} that is here")


def _require_trigger_files(workspace: Workspace, engine: Engine, plan: BuildPlan) -> None:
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


def _build(
    workspace: Workspace,
    engine: Engine,
    plan: BuildPlan,
    base: Base | None,
    builder: Builder,
    force: bool,
    reporter: Reporter,
) -> str:
    started = time.monotonic()
    log = log_file(workspace, "build", plan.recipe.name)
    secrets = plan.secrets.values()
    recent: deque[BuildLine] = deque(maxlen=_LINES_DIAGNOSED)
    sections = cache(plan.dockerfile.section_at_line)
    announced: set[str] = set()
    labels = {BASE_ID_LABEL: "scratch"}
    if base:
        labels = {BASE_ID_LABEL: base.image.id, BASE_CONTENT_LABEL: base.image.content}
    labels |= input_labels(engine, plan)

    def on_line(line: BuildLine) -> None:
        line = BuildLine(mask(line.text, secrets), line.dockerfile_line, line.is_bookkeeping)
        write(line.text)
        section = sections(line.dockerfile_line)
        if section and section.title not in announced:
            announced.add(section.title)
            reporter.note(f"[{plan.identity.name}] {section.title}")
        if not line.is_bookkeeping and line.text.strip():
            recent.append(line)
            reporter.output(line.text)

    with reporter.activity(f"Building {plan.image}"), log_writer(log, reporter) as write:
        failure = builder(engine, plan, plan.context(labels), use_cache=not force, on_line=on_line)
        if failure:
            write(mask(failure.reason, secrets))
    if failure:
        section = sections(failure.dockerfile_line)
        output = [line.text for line in recent if line.dockerfile_line == failure.dockerfile_line]
        code = re.search(r"(?:non-zero code:|exit code:|exit status) (\d+)\s*$", failure.reason)
        reason = f" with exit code {code[1]}" if code else f": {mask(failure.reason, secrets)}"
        own = plan.dockerfile.source
        in_own = f"{own}:{failure.dockerfile_line}" if own and failure.dockerfile_line else own
        error = WorkError(
            f"'{section.title}' failed{reason}" if section else f"the build failed{reason}",
            where=section.where if section else in_own,
            details=output[-_LINES_SHOWN:],
        )
        error.log = log
        raise explained(workspace, error, output, setup=Setup(plan.recipe, engine.client))
    if (image := find_image(engine, plan.image)) is None:
        raise WorkError(f"the build ended without an error, but the engine has no {plan.image}")
    reporter.note(f"Built {plan.image} in {time.monotonic() - started:.0f} s")
    return image.id
