"""Volumes of compile caches that this user's launches and exports named, and no container has."""

from collections.abc import Iterator
from functools import partial

from builder.engine.caches import remove_volume, volume_names, volume_sizes
from builder.engine.connection import Engine
from builder.plan.cache import VOLUME_PREFIX
from builder.prune.holds import Candidate, Unused, export_holds
from builder.prune.references import References


def unused_caches(engine: Engine, references: References, *, measure: bool) -> Iterator[Candidate]:
    """`measure` asks for their sizes, which an old engine takes seconds to count."""
    # A name alone proves nothing, since anyone can give a volume such a name.
    ours = {need.what for need in references.needs if need.what.startswith(VOLUME_PREFIX)}
    ours -= {volume for container in references.containers for volume in container.volumes}
    for _, recipe in references.recipes():  # one that was imported from a printed line, say
        ours -= {
            each.source for each in (*(recipe.container.mounts or ()), *recipe.container.volumes)
        }
    names = [name for name in volume_names(engine) if name in ours] if ours else []
    sizes = volume_sizes(engine) if names and measure else {}
    for name in names:
        needs = tuple(need for need in references.needs if need.what == name)
        holds = tuple(export_holds(references, [name], needs))
        unused = Unused("cache", name, sizes.get(name, 0))
        yield Candidate(unused, partial(remove_volume, engine, name), holds, needs)
