"""Building an image on an engine, with its log and its progress."""

import re
import time
from collections import deque
from contextlib import suppress
from functools import cache
from pathlib import Path

from builder.build.bases import Base, find_base
from builder.build.freshness import input_labels
from builder.build.ingredients import (
    cache_image,
    obtain_base,
    pull_others,
    require_trigger_files,
    usable_cache,
)
from builder.build.options import BuildOptions, Built
from builder.common.errors import InputError, WorkError
from builder.common.masking import mask
from builder.common.reporting import Reporter
from builder.diagnose.explain import explained
from builder.diagnose.figures import Setup
from builder.dockerfile.fingerprint import LOADED
from builder.dockerfile.plan import BASE_CONTENT_LABEL, BASE_ID_LABEL, BuildPlan
from builder.engine.builders import Builder, BuildLine
from builder.engine.choosing import choose_builder
from builder.engine.connection import Engine
from builder.engine.images import find_image, remove_tag
from builder.recipe.secrets import refuse_copied_secrets
from builder.site.settings import Site
from builder.workspace import Workspace
from builder.workspace.state import log_file, log_writer, note_made

_LINES_SHOWN = 25
_LINES_DIAGNOSED = 5000
_RESTARTS = 2


class _LostImage(WorkError):
    """Another program removed an image that the build was using."""


def build_anew(
    workspace: Workspace, plan: BuildPlan, engine: Engine, options: BuildOptions, reporter: Reporter
) -> Built:
    """Build the image here, whatever the engine and the registry have under its name."""
    # From the start, as the base may be gone too, and the builder would pull it with no check.
    for _ in range(_RESTARTS):
        with suppress(_LostImage):
            return _obtain_and_build(workspace, plan, engine, options, reporter)
        reporter.warn("an image was removed while the build used it, so the build starts again")
    return _obtain_and_build(workspace, plan, engine, options, reporter)


def _obtain_and_build(
    workspace: Workspace, plan: BuildPlan, engine: Engine, options: BuildOptions, reporter: Reporter
) -> Built:
    name, site = plan.recipe.name, workspace.site
    refuse_copied_secrets(plan.recipe, "the image", section="image")
    _refuse_copied_key(site, plan)
    cached = cache_image(workspace, plan, options)
    source = usable_cache(site, engine, cached, reporter) if cached and not options.force else None
    builder, has_mounts = choose_builder(
        engine, plan, options.builder, source, keeps_cache=bool(cached)
    )
    if plan.identity.fingerprint != plan.identity.inputs:
        reporter.warn(
            f"{plan.image} came in a bundle from another release, and this build replaces it; "
            f"remove {LOADED} to give builds tags of their own"
        )
    here = find_base(engine, plan)
    reporter.note(f"{name} needs {plan.image}, from {here.name if here else plan.base}")
    base = obtain_base(workspace, engine, plan, reporter)
    named = plan.image
    plan = workspace.build_plan(plan.recipe, buildkit=has_mounts, base=base.name if base else None)
    if plan.image != named:
        reporter.warn(
            f"a file that '{name}' copies has just changed, and so has its tag; "
            "if it is a log, name it in .dockerignore"
        )
    pull_others(workspace, engine, plan, reporter, refresh=False)
    if plan.first:
        require_trigger_files(workspace, engine, plan)
        for each in plan.weights_left_out:
            reporter.note(f"Leaving {each} out of the context, as `models_dir` holds weights")
        _build(workspace, engine, plan.first, base, builder, options.force, reporter)
    try:
        image_id = _build(workspace, engine, plan, base, builder, options.force, reporter)
    finally:
        if plan.first:
            remove_tag(engine, plan.first.image, force=True)
    note_made(workspace, image_id)
    return Built(name, plan.image, "built", image_id)


def _refuse_copied_key(site: Site, plan: BuildPlan) -> None:
    if (key := site.signing.key_file) is None:
        return
    files = plan.dockerfile.files | (plan.first.dockerfile.files if plan.first else {})
    paths = (each.content for each in files.values() if isinstance(each.content, Path))
    if key.resolve() in map(Path.resolve, paths):
        raise InputError(
            f"the image of '{plan.recipe.name}' would hold the site's private key",
            where=key,
            fix="move the key out of the folders that the recipe copies",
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
            write(masked_reason := mask(failure.reason, secrets))
    if failure and failure.has_lost_image:
        raise _LostImage(
            f"an image was removed while the build used it: {masked_reason}",
            fix="build again when nothing else removes images from this engine",
        )
    if failure:
        section = sections(failure.dockerfile_line)
        output = [line.text for line in recent if line.dockerfile_line == failure.dockerfile_line]
        code = re.search(r"(?:non-zero code:|exit code:|exit status) (\d+)\s*$", failure.reason)
        reason = f" with exit code {code[1]}" if code else f": {masked_reason}"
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
