"""The two images that an update compares: the base that a recipe has had, and the one it gets."""

from msgspec import Struct
from msgspec.structs import replace

from builder.build.bases import Base, find_base
from builder.build.drift import base_digest
from builder.build.ingredients import obtain_base
from builder.build.trial_builds import pinned
from builder.common.errors import HostError, InputError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import LockedImage
from builder.dockerfile.pins import Pins
from builder.dockerfile.plan import BASE_ID_LABEL, TITLE_LABEL
from builder.engine.connection import Engine
from builder.engine.images import add_tag, find_image, list_images
from builder.engine.registry import registry_digest
from builder.recipe.schema import Recipe
from builder.site.references import Reference
from builder.workspace import Workspace


class NewBase(Struct, frozen=True):
    base: Base
    digest: str | None  # None for an image that no registry has
    stale_tag: Reference | None = None  # the engine's name for it, if that is still the old image's

    @property
    def pins(self) -> Pins | None:
        return Pins(self.digest) if self.digest else None

    def take_tag(self, engine: Engine, reporter: Reporter) -> None:
        if tag := self.stale_tag:
            add_tag(engine, self.base.image.id, tag)
            reporter.note(f"{tag} now names the new image on this engine")


def fetch_new_base(
    workspace: Workspace, engine: Engine, recipe: Recipe, reporter: Reporter
) -> NewBase:
    """The image that the recipe's base names today.

    A tag that has moved is pulled by its digest, so that builds keep the old image until the end.
    """
    plan = pinned(workspace, recipe, None).build_plan(recipe)
    here = find_base(engine, plan)
    if here and not here.name.digest and (known := base_digest(engine, here, SILENT)):
        try:
            latest = registry_digest(engine, plan.base_sources[0]) or known
        except (WorkError, HostError) as error:
            reporter.warn(f"{error.message}; using the {here.name} that is here")
            latest = known
        if latest != known:
            reporter.note(f"{here.name} has moved since it was pulled")
            plan = pinned(workspace, recipe, Pins(latest)).build_plan(recipe)
            moved = obtain_base(workspace, engine, plan, reporter)
            assert moved is not None
            return NewBase(moved, latest, here.name if moved.image.id != here.image.id else None)
        return NewBase(here, known)
    if (base := obtain_base(workspace, engine, plan, reporter)) is None:
        raise InputError(f"'{recipe.name}' has no base to move from or to", fix="give --base")
    return NewBase(base, base.name.digest or base_digest(engine, base, reporter))


class OldBase(Struct, frozen=True):
    recipe: Recipe  # on that base, which its file may no longer name
    pins: Pins | None
    here: Base | None  # None until it is pulled


def find_old_base(
    workspace: Workspace, engine: Engine, recipe: Recipe, entry: LockedImage | None, new: NewBase
) -> OldBase:
    """The lock's base, or else the recipe's. If that is the new one, an earlier build's.

    A recipe that has been locked or built on the new base has left any earlier one behind.
    """

    def on(base: str, pins: Pins | None) -> OldBase:
        is_named = base and not recipe.image.dockerfile
        old = replace(recipe, image=replace(recipe.image, base=base)) if is_named else recipe
        return OldBase(old, pins, find_base(engine, pinned(workspace, old, pins).build_plan(old)))

    bases = (line[5:] for line in (entry.declared if entry else ()) if line.startswith("base "))
    old = on(next(bases, ""), entry.resolved if entry else None)
    if entry or not (old.here and old.here.image.id == new.base.image.id):
        return old
    built = list_images(engine, f"{TITLE_LABEL}={workspace.identity(recipe).name}")
    ids = {each.labels.get(BASE_ID_LABEL, "") for each in built} - {""}
    if new.base.image.id in ids:
        return old
    earlier = next((each for each in sorted(ids) if find_image(engine, each)), None)
    return on(earlier, None) if earlier else old
