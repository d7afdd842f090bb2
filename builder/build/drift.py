"""What a build installed, and how a recipe or its image differs from imgkit.lock."""

from collections.abc import Iterator, Mapping

from builder.build.bases import Base, find_base
from builder.common.errors import HostError, WorkError
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.lock import FILE_NAME, declaration
from builder.dockerfile.own_dockerfile import read_own_dockerfile
from builder.dockerfile.pins import Pins
from builder.dockerfile.plan import BuildPlan
from builder.engine.archives import portable_id
from builder.engine.connection import Engine
from builder.engine.images import find_image, remove_tag
from builder.engine.inventory import installed_packages
from builder.engine.registry import published_digest
from builder.files.nodes import Scalar, find
from builder.recipe.schema import Recipe
from builder.targets.images import other_bases
from builder.workspace import Workspace


def observe(engine: Engine, plan: BuildPlan, reporter: Reporter = SILENT) -> Pins:
    """The base, and each package that the built image has and the base has not."""
    if (base := find_base(engine, plan)) is None:
        raise WorkError(f"the base {plan.base} is not here", fix="build again with --pull")
    is_pinned_by_id = plan.identity.pins and plan.identity.pins.base_id
    digest = None if is_pinned_by_id else base.name.digest or base_digest(engine, base, reporter)
    added: dict[str, dict[str, str]] = {"apt": {}, "pip": {}, "source": {}}
    if installs_packages(plan.recipe):
        before, after = (
            _inventory(engine, each, plan.recipe) for each in (base.image.id, plan.image)
        )
        for (kind, name), version in sorted(after.items() - before.items()):
            added[kind][name] = version
    base_id = None if digest else portable_id(engine, base.image)
    others = {}
    for name, other in plan.other_bases.items():
        image = None if other.digest else find_image(engine, str(other))
        if found := base_digest(engine, Base(other, image), reporter) if image else other.digest:
            others[name] = found
    return Pins(digest, base_id, added["apt"], added["pip"], tuple(added["source"]), others)


def installs_packages(recipe: Recipe) -> bool:
    own, kinds = read_own_dockerfile(recipe), {step.kind for step in recipe.image.steps}
    return bool(kinds & {"apt", "pip", "run"} or (own and own.runs_commands))


def base_digest(engine: Engine, base: Base, reporter: Reporter) -> str | None:
    """None for a base that no registry is known to have."""
    try:
        return published_digest(engine, base.name, base.image)
    except (WorkError, HostError) as error:
        reporter.note(f"{base.name} counts as a local image, since {error.message}")
        return None


def _inventory(engine: Engine, image: str, recipe: Recipe) -> dict[tuple[str, str], str]:
    """What a lock can pin. A package from a source is pinned by that, whatever its version."""
    return {
        ("source" if each.is_from_source else each.kind, each.name): (
            "-" if each.is_from_source else each.version
        )
        for each in installed_packages(engine, image, [recipe.image.python])
        if each.kind in ("apt", "pip")
    }


def check_recipe(workspace: Workspace, recipe: Recipe, *, locked: bool, reporter: Reporter) -> None:
    """Report a recipe that no longer asks for what was locked. This needs no network."""
    if not (locked or workspace.lock.images):
        return
    lock, declared = workspace.lock, declaration(recipe)
    node = find(recipe.tree, "image", "base")
    written = node.text if isinstance(node, Scalar) else recipe.image.base
    if recipe.image.base in other_bases(recipe.target).former.get(written, ()):
        reporter.note(
            f"{FILE_NAME} keeps '{recipe.name}' on its earlier base, {recipe.image.base}. "
            f"To move to {written}: imgkit lock {recipe.name} --update"
        )
    loose = [f"now: extends {each}" for each in recipe.parent_commits if each not in lock.parents]
    if lock.image_for(declared) and not loose:
        return
    if entry := lock.image_of(recipe.name):
        changes = loose + [f"now: {line}" for line in declared if line not in entry.declared]
        changes += [f"was: {line}" for line in entry.declared if line not in declared]
        _report(recipe, "has changed since", changes or ["its steps moved"], locked, reporter)
    elif locked:
        raise WorkError(f"'{recipe.name}' is not in {FILE_NAME}", fix=f"imgkit lock {recipe.name}")


def check_image(engine: Engine, plan: BuildPlan, *, locked: bool, reporter: Reporter) -> None:
    """Report an image that does not hold what was locked. With `locked`, it loses its tag."""
    wanted = plan.identity.pins
    if wanted is None or not (changes := list(_differences(wanted, observe(engine, plan)))):
        return
    if locked and not plan.identity.as_is:  # whose name is not ours to remove
        remove_tag(engine, plan.image, force=True)
    _report(plan.recipe, "differs from", changes, locked, reporter)


def _differences(wanted: Pins, actual: Pins) -> Iterator[str]:
    if wanted.base_id and wanted.base_id != actual.base_id:
        yield f"the base is {actual.base_id or actual.base_digest}, not {wanted.base_id}"
    yield from _changed("apt", wanted.apt, actual.apt)
    sources = (dict.fromkeys(pins.pip_from_source, "from source") for pins in (wanted, actual))
    yield from _changed("pip", wanted.pip | next(sources), actual.pip | next(sources))


def _changed(kind: str, wanted: Mapping[str, str], actual: Mapping[str, str]) -> Iterator[str]:
    for name in sorted(wanted.keys() | actual.keys()):
        if wanted.get(name) != actual.get(name):
            got, lock = actual.get(name, "not installed"), wanted.get(name, "no such package")
            yield f"{kind} {name} is {got}; the lock has {lock}"


def _report(
    recipe: Recipe, verb: str, changes: list[str], locked: bool, reporter: Reporter
) -> None:
    message = f"'{recipe.name}' {verb} {FILE_NAME}"
    fix = f"to accept this: imgkit lock {recipe.name} --update"
    if locked:
        raise WorkError(message, details=changes, fix=fix)
    reporter.warn(f"{message} ({'; '.join(changes)}); {fix}")
