"""Where recipes, templates and patches are found: the user's folder first, then ours."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from builder.common.errors import InputError, suggest
from builder.files.reading import display_path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the three folders inside the package; a checkout has them beside it.
BUILT_IN = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent
INSIDE = _PACKAGE / "inside"
_RECIPE_SUFFIXES = (".yaml", ".yml")


def inside_file(name: str, where: object = None) -> Path:
    """One of the programs that imgkit ships for use inside images."""
    shipped = [entry for entry in os.listdir(INSIDE) if not entry.startswith("_")]
    if name not in shipped:
        raise InputError(f"imgkit ships no '{name}'", where=where, fix=suggest(name, shipped))
    return INSIDE / name


def is_path(reference: str) -> bool:
    return "/" in reference or reference.endswith((*_RECIPE_SUFFIXES, ".gguf"))


def hub_hint(reference: str) -> str:
    """The `fix` for a path that is not there, if it reads as a model's name on the Hub."""
    is_file = reference.endswith((*_RECIPE_SUFFIXES, ".gguf", ".json"))
    is_name = re.fullmatch(r"\w[\w.-]*/\w[\w.:@-]*", reference)
    return f"for a model on the Hub, write hf://{reference}" if is_name and not is_file else ""


class Project:
    def __init__(self, root: Path, built_in: Path = BUILT_IN) -> None:
        self.root = Path(os.path.abspath(root))
        self.built_in = built_in
        self._unreadable: list[OSError] = []
        self.roots = (self.root,) if self.root.resolve() == built_in else (self.root, built_in)

    @cached_property
    def _recipes(self) -> dict[str, list[Path]]:
        """Each name's files, the one that wins first."""
        files: dict[str, list[Path]] = {}
        for root in self.roots:
            for name, path in _recipe_files(root / "recipes", self._unreadable.append).items():
                files.setdefault(name, []).append(path)
        return files

    def recipe_names(self) -> list[str]:
        return sorted(self._recipes)

    def unreadable_folders(self) -> dict[str, InputError]:
        """An error for each folder under recipes/ that cannot be read, and so may hide recipes."""
        self.recipe_names()
        fix = "correct its permissions, or move it out of recipes/"
        faults = {}
        for error in self._unreadable:
            if not isinstance(error, FileNotFoundError | NotADirectoryError):
                folder = display_path(Path(error.filename))
                message = f"cannot read this folder: {error.strerror}"
                faults[folder] = InputError(message, where=folder, fix=fix)
        return faults

    def recipe_file(
        self, reference: str, *, child: Path | None = None, where: object = None
    ) -> Path:
        """The file for a name or a path. A `child` may extend the recipe whose name it takes."""
        if is_path(reference):
            start = child.parent if child else self.root
            path = Path(os.path.abspath(start / os.path.expanduser(reference)))
            if not path.is_file():
                fix = "" if child else hub_hint(reference)
                raise InputError(f"no recipe file at {display_path(path)}", where=where, fix=fix)
            return path
        files = self._recipes.get(reference)
        if not files:
            for fault in self.unreadable_folders().values():
                raise fault
            close = suggest(reference, self._recipes)
            fix = close if close.startswith("did") else "`imgkit list` shows the recipes"
            if any(path.stem == reference for path in (self.root / "stacks").glob("*.y*ml")):
                fix = f"a stack has that name: use `imgkit up {reference}`, or one of its recipes"
            raise InputError(f"no recipe named '{reference}'", where=where, fix=fix)
        return next((path for path in files if path != child), files[0])

    def is_built_in(self, recipe_file: Path) -> bool:
        return recipe_file.resolve().is_relative_to(self.built_in.resolve() / "recipes")

    def patch_folder(self, name: str, where: object = None) -> Path:
        for root in self.roots:
            if (root / "patches" / name / "patch.yaml").is_file():
                return root / "patches" / name
        fix = suggest(name, self.patch_names()) or f"write patches/{name}/patch.yaml"
        raise InputError(f"no patch named '{name}'", where=where, fix=fix)

    def patch_names(self) -> list[str]:
        files = (file for root in self.roots for file in root.glob("patches/*/patch.yaml"))
        return sorted({file.parent.name for file in files})


def _recipe_files(folder: Path, on_error: Callable[[OSError], None]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder, onerror=on_error):
        # A folder named `files` holds what recipes copy, which may be YAML too.
        folders[:] = sorted(name for name in folders if name != "files" and name[0] != ".")
        for name in sorted(names):
            stem, suffix = os.path.splitext(name)
            if suffix not in _RECIPE_SUFFIXES or name[0] == ".":
                continue
            path = Path(parent, name)
            if stem in files:
                raise InputError(
                    f"{display_path(files[stem])} is also named '{stem}'",
                    where=display_path(path),
                    fix="rename one of them",
                )
            files[stem] = path
    return files
