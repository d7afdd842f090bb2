"""What exports need: a note of each as it is made, and the files that are on this host."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from builder.common.reporting import Reporter
from builder.export.document import EXPORT_HEADER
from builder.files.forms import home_folder
from builder.launch.weights import all_sources
from builder.recipe.schema import Recipe
from builder.workspace import Workspace
from builder.workspace.state import note_need, note_use

_OF_THE_HOST = ("etc/systemd/system", "etc/containers/systemd", "etc/kubernetes/manifests")
_OF_THE_USER = ("systemd/user", "containers/systemd")
_SUFFIXES = ("", ".sh", ".yaml", ".yml", ".service", ".container")
_DEPTH = 3  # a project may be a home folder
_LARGEST = 1 << 20


def note_export(
    workspace: Workspace,
    recipe: Recipe,
    image: str,
    models_dir: Path,
    file: Path | None,
    reporter: Reporter,
    caches: Iterable[str] = (),
) -> None:
    """Record the image, mounts, weights and caches that an export needs, so `prune` keeps them."""
    mounts = (*(recipe.container.mounts or ()), *recipe.container.volumes)
    needed: list[str | Path] = [
        image,
        *caches,
        *(Path(each.source) for each in mounts if not each.is_volume),
    ]
    for source in all_sources(recipe):
        # Weights for another `models_dir` may be this host's too, under the name of a share.
        needed += [source.folder(each) for each in (models_dir, workspace.site.models_dir)]
    note_use(workspace, recipe.path)
    if not all(note_need(workspace, each, export=recipe.name, file=file) for each in needed):
        reporter.warn(
            f"cannot write to {workspace.state_dir}, so `imgkit prune` may not know of this export"
        )


def find_exports(projects: list[Workspace], written: Iterable[Path]) -> dict[Path, str]:
    """The text of each export of any release: among the units, in the projects, and `written`."""
    first = projects[0]
    home = home_folder(first.environ)
    config = Path(first.environ.get("XDG_CONFIG_HOME") or home / ".config")
    folders = [first.site.host_root / each for each in _OF_THE_HOST]
    folders += [config / each for each in _OF_THE_USER]
    folders += [each.project.root for each in projects]
    found = {}
    for path in dict.fromkeys([*(f for each in folders for f in _files(each, _DEPTH)), *written]):
        with suppress(OSError):
            if path.is_file() and (text := _exported_text(path)):
                found[path] = text
    return found


def names(text: str, what: str) -> bool:
    """Whether `text` holds this image or path whole, and not as the start of a longer name."""
    return re.search(rf"{re.escape(what)}(?![\w.-])", text) is not None


def _files(folder: Path, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda each: each.name):
            if not entry.is_dir(follow_symlinks=False):
                if os.path.splitext(entry.name)[1] in _SUFFIXES:
                    yield Path(entry.path)
            elif depth > 1 and not entry.name.startswith("."):
                yield from _files(Path(entry.path), depth - 1)


def _exported_text(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(1024).replace(b"\r\n", b"\n")
        return os.fsdecode(start + file.read(_LARGEST)) if re.search(EXPORT_HEADER, start) else ""
