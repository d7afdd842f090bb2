"""Finding all that is unused, and removing what the user has agreed to."""

import os
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from builder.common.errors import InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.engine.connection import connect
from builder.files import format_size
from builder.plan.launch import launch_name_in
from builder.prune.caches import unused_caches
from builder.prune.holds import Candidate, Unused
from builder.prune.images import unused_images
from builder.prune.references import References, find_references
from builder.prune.weights import unused_weights
from builder.site.references import slug
from builder.workspace import Workspace
from builder.workspace.state import forget, logs_folder


class Release(Struct, frozen=True):
    """What the user agrees to remove, among the things that imgkit keeps in doubt."""

    names: tuple[str, ...] = ()
    everything: bool = False
    only_caches: bool = False  # and nothing else, in doubt or not

    def names_of(self, unused: Unused) -> set[str]:
        """The `names` that mean `unused`. Podman puts a host before the name `build` printed."""
        spellings = (unused.name, re.sub(r"^(docker\.io|localhost)/", "", unused.name))
        return {
            each
            for each in self.names
            if each in spellings or os.path.realpath(each) == unused.name
        }

    def covers(self, candidate: Candidate) -> bool:
        if any(hold.is_certain for hold in candidate.holds):
            return False
        return not candidate.holds or self.everything or bool(self.names_of(candidate.unused))


def find_unused(
    workspace: Workspace, release: Release, reporter: Reporter = SILENT
) -> list[Unused]:
    """What can be removed. Each thing that is kept is reported, with its reason."""
    candidates = _candidates(workspace, release, reporter)
    for name in release.names:
        if not any(name in release.names_of(each.unused) for each in candidates):
            raise InputError(
                f"'{name}' is not something that `prune` keeps in doubt",
                where="--release",
                fix="`imgkit prune --dry-run` names those; what a recipe, a lock or a container "
                "needs cannot be released",
            )
    kept = [each for each in candidates if not release.covers(each)]
    for each in kept:
        size = format_size(each.unused.bytes)
        reporter.note(f"Keeping {each.unused.name} ({size}): {each.holds[0].reason}")
    if any(not each.holds[0].is_certain for each in kept):
        reporter.note("If you know that nothing needs one, add --release NAME, or --release-all")
    return [each.unused for each in candidates if release.covers(each)]


def remove_unused(
    workspace: Workspace, agreed: Sequence[Unused], release: Release, reporter: Reporter = SILENT
) -> tuple[list[Unused], list[WorkError]]:
    """Remove what was `agreed` and is still unused: a launch may have begun since the listing."""
    listed = {each.name: each for each in agreed}
    removed, failures = [], []
    for each in _candidates(workspace, release, SILENT, measure=False):
        if each.unused.name in listed and release.covers(each):
            try:
                with reporter.activity(f"Removing {each.unused.name}"):
                    each.remove()
            except WorkError as error:
                failures.append(error)
                continue
            removed.append(listed[each.unused.name])
            for need in each.needs:
                forget(workspace, need)
    return removed, failures


def _candidates(
    workspace: Workspace, release: Release, reporter: Reporter, *, measure: bool = True
) -> list[Candidate]:
    engine = connect(workspace.environ)
    references = find_references(workspace, engine)
    caches = list(unused_caches(engine, references, measure=measure))
    if release.only_caches:
        return caches
    found = list(unused_images(engine, references))
    if engine.is_local:
        found += unused_weights(workspace.site.models_dir, references, reporter)
    else:
        reporter.note("The engine is on another host, so the weights on this one are left alone")
    return [*found, *caches, *_unused_logs(workspace, references)]


def _unused_logs(workspace: Workspace, references: References) -> Iterator[Candidate]:
    """The logs of no known recipe or container."""
    names = {recipe.name for _, recipe in references.recipes()}
    names |= set(filter(None, (launch_name_in(each.labels) for each in references.containers)))
    slugs = set(map(slug, names))
    for file in sorted(logs_folder(workspace).glob("*.log")):
        found = re.fullmatch(r"(?:build|run)-(.+)", file.stem)
        # A worker's log, and a task's, has its launch's name and then a dot.
        if found and not any(f"{found[1]}.".startswith(f"{each}.") for each in slugs):
            yield Candidate(Unused("log", str(file), file.lstat().st_size), file.unlink)
