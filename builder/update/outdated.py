"""`imgkit outdated`: which bases and models have moved on since the recipes took them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from builder.build.bases import Base
from builder.build.drift import base_digest
from builder.common.errors import ImgkitError, InputError, WorkError
from builder.common.parallel import parallel_map
from builder.common.reporting import SILENT, Reporter
from builder.dockerfile.own_dockerfile import read_own_dockerfile
from builder.dockerfile.pins import Pins
from builder.engine.connection import Engine, connect_if_any
from builder.engine.images import find_image
from builder.files.reading import display_path
from builder.recipe.schema import Recipe
from builder.recipe.source import ModelSource, parse_source
from builder.site.references import Reference, mirrored_reference, parse_reference
from builder.update.newest import is_rolling, newest_in, repository_of
from builder.weights.catalogue import open_store, read_catalogue
from builder.weights.manifest import state
from builder.workspace import Workspace
from builder.workspace.selection import select


class Outdated(Struct, frozen=True):
    """A base or a model that is not known to be current."""

    recipe: str
    what: Literal["base", "model"]
    current: str | None
    latest: str | None
    status: Literal["newer", "moved", "unknown", "failed"]
    message: str
    command: tuple[str, ...] | None = None  # imgkit's arguments, to take `latest`


class _News(Struct, frozen=True):
    status: Literal["newer", "moved", "unknown"]
    current: str
    latest: str | None
    message: str


class _BaseInUse(Struct, frozen=True):
    name: Reference
    digest: str | None  # what the name stood for when it was locked or pulled
    holder: Literal["recipe", "lock", "engine"]


class _ModelInUse(Struct, frozen=True):
    source: ModelSource
    commit: str
    holder: Literal["recipe", "lock", "folder"]


def recipes_in_use(
    workspace: Workspace, overrides: Sequence[str], reporter: Reporter = SILENT
) -> dict[str, Recipe | InputError]:
    """The project's own recipes and the shipped ones that it has locked, or else all shipped."""
    project, recipes = workspace.project, select(workspace, (), overrides, reporter)
    if not (names := sorted(workspace.lock.recipe_names.intersection(project.recipe_names()))):
        return recipes
    own = {
        name: each
        for name, each in recipes.items()
        if isinstance(each, InputError) or not project.is_built_in(each.path)
    }
    return own | select(workspace, names, overrides, reporter)


def find_outdated(
    workspace: Workspace,
    recipes: Mapping[str, Recipe | InputError],
    on_error: Callable[[ImgkitError], None],
    reporter: Reporter = SILENT,
) -> list[Outdated]:
    """Each question is asked once, however many recipes share it. A failure stops no other."""
    engine = cache(lambda: connect_if_any(workspace.environ))
    in_use: dict[str, Sequence[_BaseInUse | _ModelInUse] | ImgkitError] = {}
    for name, recipe in recipes.items():
        try:
            if isinstance(recipe, InputError):
                raise recipe
            in_use[name] = [*_bases(workspace, recipe, engine), *_models(workspace, recipe)]
        except ImgkitError as error:
            in_use[name] = error
    lists = (each for each in in_use.values() if not isinstance(each, ImgkitError))
    questions = list(dict.fromkeys(question for each in lists for question in each))
    with reporter.activity("Asking for newer bases and models"):
        replies = parallel_map(lambda question, _: _ask(workspace, question), questions)
    answers = dict(zip(questions, replies, strict=True))

    rows = []
    for name, used in in_use.items():
        recipe = recipes[name]
        if isinstance(used, ImgkitError):
            on_error(used)
            rows.append(Outdated(name, "base", None, None, "failed", str(used)))
        elif isinstance(recipe, Recipe):
            for each in used:
                rows += _rows(workspace, name, recipe, each, answers[each], on_error)
    return rows


def _bases(
    workspace: Workspace, recipe: Recipe, engine: Callable[[], Engine | None]
) -> Iterator[_BaseInUse]:
    own, pins = read_own_dockerfile(recipe), workspace.identity(recipe).pins or Pins()
    base = own.base if own else recipe.image.base
    locked = dict.fromkeys(own.images.values() if own else ()) | pins.other_bases
    for text, digest in (locked | {base: pins.base_digest}).items():
        name = parse_reference(text)
        if text == "scratch":
            continue
        if name.digest:
            yield _BaseInUse(name, name.digest, "recipe")
        elif digest:
            yield _BaseInUse(name, digest, "lock")
        else:
            yield _pulled(workspace, name, engine())


def _pulled(workspace: Workspace, name: Reference, engine: Engine | None) -> _BaseInUse:
    """With no lock, a build takes the engine's copy of a base, however old."""
    for each in (mirrored_reference(name, workspace.site.mirrors), name):
        if engine and (image := find_image(engine, str(each))):
            return _BaseInUse(name, base_digest(engine, Base(each, image), SILENT), "engine")
    return _BaseInUse(name, None, "engine")


def _models(workspace: Workspace, recipe: Recipe) -> Iterator[_ModelInUse]:
    """A model that is neither pinned, locked nor fetched will be fetched at its newest."""
    is_ours = not recipe.container.as_is
    for source in map(parse_source, recipe.model.sources if recipe.model and is_ours else ()):
        if source.scheme == "local":
            continue
        if source.revision and re.fullmatch("[0-9a-f]{7,64}", source.revision):
            yield _ModelInUse(source, source.revision, "recipe")
        elif commit := workspace.lock.models.get(str(source)):
            yield _ModelInUse(source, commit, "lock")
        elif manifest := state(source, workspace.site.models_dir).manifest:
            yield _ModelInUse(source, manifest.commit, "folder")


def _ask(workspace: Workspace, used: _BaseInUse | _ModelInUse) -> list[_News] | ImgkitError:
    try:
        if isinstance(used, _BaseInUse):
            return list(_ask_registry(workspace, used))
        return list(_ask_store(workspace, used))
    except ImgkitError as error:
        return error


def _ask_registry(workspace: Workspace, used: _BaseInUse) -> Iterator[_News]:
    name, plain = used.name, replace(used.name, digest="")
    with repository_of(workspace, name) as (repository, tag):
        newest = newest_in(repository, name, tag)
        if has_newer := parse_reference(newest.base).tag != name.tag:
            yield _News("newer", str(name), newest.base, "a newer tag of the same shape")
        now = repository.digest(tag) if used.digest and (name.tag or not name.digest) else None
        if now and now != used.digest and used.digest not in repository.platform_digests(now):
            message = f"the tag has moved since the {used.holder} took it"
            yield _News("moved", f"{plain}@{used.digest}", f"{plain}@{now}", message)
    if newest.doubt and not has_newer and not (now and is_rolling(name)):
        yield _News("unknown", str(name), None, newest.doubt)


def _ask_store(workspace: Workspace, used: _ModelInUse) -> Iterator[_News]:
    site, is_pinned = workspace.site, used.holder == "recipe"
    source = replace(used.source, revision=None) if is_pinned else used.source
    with open_store(source, workspace.environ, site.mirrors, site.ca_bundle) as store:
        if store.is_offline:
            raise WorkError("HF_HUB_OFFLINE forbids asking the Hub", where=source, fix="unset it")
        latest = read_catalogue(source, store, None).commit
        if latest.startswith("sha256:"):  # a hash of the listing, which a store has for a commit
            if is_pinned:
                yield _News("unknown", used.commit, None, f"{source} names no newest commit")
                return
            with suppress(WorkError):  # an earlier release's hash of the same files
                latest = read_catalogue(source, store, used.commit).commit
    if not latest.startswith(used.commit):
        message = f"{source} has moved since the {used.holder} took it"
        yield _News("moved", used.commit, latest, message)


def _rows(
    workspace: Workspace,
    name: str,
    recipe: Recipe,
    used: _BaseInUse | _ModelInUse,
    answers: list[_News] | ImgkitError,
    on_error: Callable[[ImgkitError], None],
) -> list[Outdated]:
    what: Literal["base", "model"] = "base" if isinstance(used, _BaseInUse) else "model"
    if isinstance(answers, ImgkitError):
        on_error(answers)
        current = str(used.name) if isinstance(used, _BaseInUse) else used.commit
        return [Outdated(name, what, current, None, "failed", str(answers))]
    return [
        Outdated(
            name,
            what,
            each.current,
            each.latest,
            each.status,
            each.message,
            _command(workspace, name, recipe, used, each) if each.latest else None,
        )
        for each in answers
    ]


def _command(
    workspace: Workspace, name: str, recipe: Recipe, used: _BaseInUse | _ModelInUse, answer: _News
) -> tuple[str, ...] | None:
    """None where only an edit helps: to a Dockerfile's other images, or to a model's commit."""
    if isinstance(used, _BaseInUse) and _is_movable(workspace, recipe, used.name, answer):
        update = ("update", _stating_base(workspace, recipe) or name)
        same_tag = answer.latest if used.holder == "recipe" else used.name
        return update if answer.status == "newer" else (*update, f"--base={same_tag}")
    if answer.status == "newer" or used.holder == "recipe":
        return None
    if used.holder == "engine":
        return ("build", name, "--pull")
    return ("lock" if used.holder == "lock" else "fetch", name, "--update")


def _is_movable(workspace: Workspace, recipe: Recipe, image: Reference, answer: _News) -> bool:
    """`update` moves a recipe's last base, and edits no Dockerfile of another project."""
    if not (own := read_own_dockerfile(recipe)):
        return True
    needs_edit = answer.status == "newer" or image.digest
    return image == parse_reference(own.base) and (
        workspace.project.owns(own.path) or not needs_edit
    )


def _stating_base(workspace: Workspace, recipe: Recipe) -> str | None:
    """The project's own recipe that names the base. Moving it moves all of its children."""
    key = "image.dockerfile" if recipe.image.dockerfile else "image.base"
    project, place = workspace.project, recipe.where(key).source
    files = ((name, project.recipe_file(name)) for name in project.recipe_names())
    stating = (name for name, file in files if project.owns(file) and display_path(file) == place)
    return next(stating, None)
