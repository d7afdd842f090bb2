"""Where recipes, templates and patches are found: a project's own folder first, and ours last."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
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
    def __init__(
        self, root: Path, built_in: Path = BUILT_IN, drafts: Mapping[Path, str] | None = None
    ) -> None:
        """`drafts` are recipes that are not written yet: the text that each file will have."""
        self.drafts = drafts or {}
        self.root = Path(os.path.abspath(root))
        self.built_in = built_in
        self.roots = (self.root,) if self.root.resolve() == built_in else (self.root, built_in)
        self._unreadable: list[OSError] = []
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def root_of(self, folder: Path) -> Path:
        """The project of the recipes in `folder`: where its recipes/ is, or else `folder`."""
        for each in (folder, *folder.parents):
            if each == self.root:
                break
            if each.name == "recipes":
                return each.parent
        return folder

    def roots_from(self, folders: Iterable[Path]) -> tuple[Path, ...]:
        """The projects of `folders`, and then this one. The built-in one is always the last."""
        found = dict.fromkeys([*map(self.root_of, folders), self.root])
        return (*(root for root in found if root != self.roots[-1]), self.roots[-1])

    def owns(self, recipe_file: Path) -> bool:
        """Whether a recipe is this project's, and not that of another, which may lie inside it."""
        folder = recipe_file.parent
        return folder.is_relative_to(self.root) and self.root_of(folder) in (self.root, folder)

    def _recipes_in(self, root: Path) -> dict[str, list[Path]]:
        if root not in self._listings:
            unreadable = self._unreadable if root in self.roots else []
            files = self._listings[root] = _recipe_files(root, unreadable.append)
            for draft in self.drafts if root == self.root else ():
                if not draft.exists():
                    files.setdefault(draft.stem, []).insert(0, draft)
        return self._listings[root]

    def recipe_names(self) -> list[str]:
        """Every name that means one file. Two projects under recipes/ may use the same name."""
        names: dict[str, bool] = {}
        for root in reversed(self.roots):
            for name, files in self._recipes_in(root).items():
                names[name] = len(files) == 1 or self.root_of(files[0].parent) == root
        return sorted(name for name, is_clear in names.items() if is_clear)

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
        self, reference: str, *, children: Sequence[Path] = (), where: object = None
    ) -> Path:
        """The file for a name or a path, as the first of `children` means it.

        The others are that file's descendants. Any of them may extend the one whose name it takes.
        """
        if is_path(reference):
            start = children[0].parent if children else self.root
            path = Path(os.path.abspath(start / os.path.expanduser(reference)))
            if not (path.is_file() or path in self.drafts):
                fix = "" if children else hub_hint(reference)
                raise InputError(f"no recipe file at {display_path(path)}", where=where, fix=fix)
            return path
        named: list[Path] = []
        for root in self.roots_from(child.parent for child in children):
            named += self._recipes_in(root).get(reference, ())
            files = [file for file in named if file not in children]
            if len(files) > 1 and self.root_of(files[0].parent) != root:
                both = " and ".join(map(display_path, files[:2]))
                raise InputError(f"'{reference}' names {both}", where=where, fix="give its path")
            if files:
                return files[0]
        if not named:
            raise self._no_recipe(reference, where)
        return named[0]

    def _no_recipe(self, name: str, where: object) -> InputError:
        for fault in self.unreadable_folders().values():
            return fault
        close = suggest(name, self.recipe_names())
        fix = close if close.startswith("did") else "`imgkit list` shows the recipes"
        if any(path.stem == name for path in (self.root / "stacks").glob("*.y*ml")):
            fix = f"a stack has that name: use `imgkit up {name}`, or one of its recipes"
        return InputError(f"no recipe named '{name}'", where=where, fix=fix)

    def is_built_in(self, recipe_file: Path) -> bool:
        return recipe_file.resolve().is_relative_to(self.built_in.resolve() / "recipes")

    def patch_folder(self, name: str) -> Path:
        """A patch that the user names. `patch_folders` finds those of a recipe."""
        return find_patch(self.roots, name)

    def patch_names(self) -> list[str]:
        return _patch_names(self.roots)


def find_patch(roots: Sequence[Path], name: str, where: object = None) -> Path:
    for root in roots:
        if (root / "patches" / name / "patch.yaml").is_file():
            return root / "patches" / name
    fix = suggest(name, _patch_names(roots)) or f"write patches/{name}/patch.yaml"
    raise InputError(f"no patch named '{name}'", where=where, fix=fix)


def _patch_names(roots: Sequence[Path]) -> list[str]:
    files = (file for root in roots for file in root.glob("patches/*/patch.yaml"))
    return sorted({file.parent.name for file in files})


def _recipe_files(root: Path, on_error: Callable[[OSError], None]) -> dict[str, list[Path]]:
    """Each name's files: the project's own, and then those of the projects under its recipes/."""
    files: dict[str, list[Path]] = {}
    nested = []
    for parent, folders, names in os.walk(root / "recipes", onerror=on_error):
        if "recipes" in folders and parent != str(root / "recipes"):
            nested.append(Path(parent))  # its patches, stacks and site file are YAML too
            folders.clear()
            continue
        # A folder named `files` holds what recipes copy, which may be YAML too.
        folders[:] = sorted(name for name in folders if name != "files" and name[0] != ".")
        for name in sorted(names):
            stem, suffix = os.path.splitext(name)
            if suffix not in _RECIPE_SUFFIXES or name[0] == ".":
                continue
            path = Path(parent, name)
            if stem in files:
                raise InputError(
                    f"{display_path(files[stem][0])} is also named '{stem}'",
                    where=display_path(path),
                    fix="rename one of them",
                )
            files[stem] = [path]
    for project in nested:
        for name, theirs in _recipe_files(project, on_error).items():
            files.setdefault(name, []).append(theirs[0])
    return files
