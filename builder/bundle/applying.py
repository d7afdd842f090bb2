"""An update at its site: finding what it left out, and checking that none was skipped."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from builder.bundle.digests import file_sha256
from builder.bundle.images import lacking_images
from builder.bundle.index import (
    PROJECT,
    RECIPES,
    SBOMS,
    WEIGHTS,
    WHEELS,
    Index,
    Update,
    split_weights,
    update_volume,
)
from builder.bundle.members import Member
from builder.bundle.project import portable_project
from builder.bundle.reading import Bundle
from builder.bundle.resolved import sources_by_key
from builder.common.errors import ImgkitError, InputError
from builder.common.parallel import parallel_map
from builder.common.reporting import Advance, Reporter
from builder.dockerfile.fingerprint import LOADED
from builder.engine.caches import volume_names
from builder.engine.connection import Engine
from builder.weights.revisions import earlier_revisions
from builder.workspace import Workspace

_MOST_NAMED = 20


def update_note(update_id: str) -> str:
    """The project's file that notes an update."""
    return f".imgkit/updates/{update_id}"


def wheels_folder(workspace: Workspace) -> Path:
    return workspace.site.pip.find_links or workspace.project.root / WHEELS


def refuse_skipped(workspace: Workspace, update: Update, engine: Engine | None) -> None:
    """A full bundle leaves no note, as the first releases left none. It is known by its content."""
    root, ids = workspace.project.root, filter(None, (update.id, update.follows))
    if not update.follows or any((root / update_note(each)).exists() for each in ids):
        return
    is_first_load = not (root / LOADED).exists()  # start.sh may have applied the others
    if not (engine and is_first_load and update_volume(update.follows) in volume_names(engine)):
        raise InputError(
            f"an update was skipped: this project has not loaded {update.earlier}; "
            "nothing was changed",
            fix="load that one first, or make an update since the last bundle that this site has",
        )


def completed(
    workspace: Workspace, bundle: Bundle, update: Update, engine: Engine | None, reporter: Reporter
) -> Bundle:
    """The update as a whole bundle, in which each file that it left out is the site's own copy."""
    wanted = {n: each for n, each in bundle.left_out.items() if not n.startswith(f"{SBOMS}/")}
    places = _places(workspace, bundle, update, wanted)
    copies = {name: list(filter(os.path.isfile, paths)) for name, paths in places}

    def find(name: str, advance: Advance) -> Path | None:
        return next((p for p in copies[name] if file_sha256(p, advance) == wanted[name]), None)

    total = sum(paths[0].stat().st_size for paths in copies.values() if paths)
    with reporter.progress("Checking what this site has", total, "bytes") as advance:
        found = dict(zip(wanted, parallel_map(find, list(wanted), advance), strict=True))
    lacking = lacking_images(bundle, update, engine) if engine else []
    lacking += (
        f"{name}: {copies[name][0]} has other content" if copies[name] else name
        for name, path in found.items()
        if path is None
    )
    if lacking:
        more = len(lacking) - _MOST_NAMED
        raise InputError(
            f"this site lacks what the update expects from {update.earlier}; nothing was changed",
            details=[*lacking[:_MOST_NAMED], *([f"and {more:,} more"] if more > 0 else [])],
            fix="load that bundle again, or make a bundle without --since",
        )
    members = {name: Member(path, 0, path.stat().st_size) for name, path in found.items() if path}
    return replace(bundle, members=bundle.members | members, checksums=bundle.checksums | wanted)


def _places(
    workspace: Workspace, bundle: Bundle, update: Update, names: Iterable[str]
) -> Iterator[tuple[str, list[Path]]]:
    """Where `load` or start.sh may have left each file of the earlier bundle."""
    assert bundle.index.contents
    path, root = bundle.path.resolve(), workspace.project.root
    unpacked = [path, *(path.parent / name for name in reversed(update.folders))]
    own_files, own_models = _own_paths(workspace, bundle.index)
    models = {}
    for inside in {*update.commits, *bundle.index.contents.commits}:
        usual = workspace.site.models_dir / inside
        revisions = (each for each, _ in earlier_revisions(usual))
        models[inside] = [usual, *filter(None, [own_models.get(inside)]), *revisions]
    for name in names:
        aliases = dict.fromkeys([name, update.moved.get(name, name)])
        top, _, rest = name.partition("/")
        if top == WEIGHTS:
            inside_models = filter(None, (split_weights(each, models) for each in aliases))
            loaded = [folder / file for model, file in inside_models for folder in models[model]]
        elif top == PROJECT:
            loaded = [root / rest, *filter(None, [own_files.get(rest)])]
        else:
            loaded = [wheels_folder(workspace) / rest]
        yield name, [*loaded, *(folder / each for folder in unpacked for each in aliases)]


def _own_paths(workspace: Workspace, index: Index) -> tuple[dict[str, Path], dict[str, Path]]:
    """The files and models of the project's own recipes, which `load` keeps to if it can."""
    files: dict[str, Path] = {}
    models = {}
    for bundled in index.recipes:
        with suppress(ImgkitError):
            recipe = workspace.recipe(bundled.name)
            if not recipe.path.is_relative_to(workspace.project.root / RECIPES):
                for key, source in sources_by_key(recipe).items():
                    if weights := bundled.all_weights.get(key):
                        models[weights.folder] = source.folder(workspace.site.models_dir)
                entries = portable_project(workspace, [recipe])[1].items()
                files |= {n: each.content for n, each in entries if isinstance(each.content, Path)}
    return files, models
