"""From a name to a Recipe: the target's defaults, each ancestor, the file, then `--set`."""

import os
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import cast

from msgspec import Struct
from msgspec.structs import asdict

from builder.common.errors import InputError, suggest
from builder.files import Location, Mapping, Scalar, YamlNode, decode, read_yaml
from builder.files.decoding import require_version
from builder.files.nodes import find, from_python, is_null
from builder.recipe.merge import merge
from builder.recipe.overrides import parse_override
from builder.recipe.project import Project, is_path
from builder.recipe.remote import GitParent, is_git_address, parse_git_parent, refuse_files_outside
from builder.recipe.schema import FORMAT_VERSION, Recipe, RecipeKeys
from builder.recipe.secrets import refuse_written_secrets

MAX_ANCESTORS = 32

_NOT_INHERITED = ("abstract", "description", "extends", "proof")


class Conventions(Struct, frozen=True):
    """What the loader must know of targets and servers."""

    target_defaults: Callable[[str, Location], dict[str, object]]
    has_dashed_flags: Callable[[str], bool]
    api_key_variable: Callable[[str], str | None]
    blanks: dict[str, object]  # for the keys that a parent leaves to its children


Checkout = Callable[[GitParent, object], Path]
"""Gives the folder with a parent's repository, which is named after the commit."""


class RecipeLoader:
    """Loads recipes. Each file is read once, however many recipes extend it."""

    def __init__(self, project: Project, conventions: Conventions, checkout: Checkout) -> None:
        self._project = project
        self._conventions = conventions
        self._checkout = checkout
        self._documents: dict[Path, Mapping] = {}

    def load(
        self, reference: str, overrides: Iterable[str] = (), *, parents: bool = False
    ) -> Recipe:
        """Load a recipe. With `parents`, an abstract one loads too, with blanks for its gaps."""
        if reference.startswith("git+") and not parents:
            raise InputError(
                "a recipe in a git repository is used as a parent",
                fix="write its address under 'extends', or give it to `imgkit new NAME --from`",
            )
        checkouts: dict[str, Path] = {}
        path = self._file(reference, [], None, checkouts)
        files = self._lineage(path, checkouts)
        layers: list[YamlNode] = [_heritable(self._document(file)) for file in files[:-1]]
        layers.append(self._document(path))
        layers += [parse_override(text, self._project.root) for text in overrides]
        tree = self._merged(layers, self._document(path).at)
        complete: YamlNode = tree
        if _is_set([tree], "abstract"):
            if not parents:
                raise InputError(
                    f"'{path.stem}' is abstract: it is only a parent for other recipes",
                    where=tree.entries["abstract"].at,
                    fix=f"start one with `imgkit new NAME --from {path.stem}`",
                )
            complete = merge(from_python(self._conventions.blanks, tree.at), tree)
        keys = asdict(decode(complete, RecipeKeys))
        if len(layers) > len(files) or not all(map(self._project.is_built_in, files)):
            keys["proof"] = "unproven"
        commits = {revision: folder.name for revision, folder in checkouts.items()}
        recipe = Recipe(
            **keys,
            name=path.stem,
            path=path,
            tree=tree,
            lineage=tuple(files),
            parent_commits=commits,
        )
        for checkout in checkouts.values():
            refuse_files_outside(recipe, checkout)
        refuse_written_secrets(recipe, self._conventions.api_key_variable(recipe.serve.server))
        return recipe

    def is_abstract(self, reference: str) -> bool:
        return _is_set([self._document(self._project.recipe_file(reference))], "abstract")

    def _document(self, path: Path) -> Mapping:
        if path not in self._documents:
            document = read_yaml(path, self._project.drafts.get(path))
            require_version(document, FORMAT_VERSION)
            self._documents[path] = cast(Mapping, document)
        return self._documents[path]

    def _file(
        self, reference: str, children: list[Path], where: object, checkouts: dict[str, Path]
    ) -> Path:
        """The file that `reference` means. A repository that it is in is added to `checkouts`."""
        if not is_git_address(reference):
            return self._project.recipe_file(reference, children=children, where=where)
        parent = parse_git_parent(reference, where)
        top = checkouts[parent.revision] = self._checkout(parent, where)
        theirs = Project(top, top)
        names = theirs.recipe_names()
        if is_path(parent.name):
            if (file := top / parent.name).is_file() and file.resolve().is_relative_to(top):
                return Path(os.path.normpath(file))
        elif parent.name in names:
            return theirs.recipe_file(parent.name)
        raise InputError(
            f"{parent.revision} has no recipe '{parent.name}' at commit {top.name[:12]}",
            where=where,
            fix=suggest(parent.name, names) or "after the #, give its path in the repository",
        )

    def _lineage(self, path: Path, checkouts: dict[str, Path]) -> list[Path]:
        """The files that `path` extends, the eldest first, and then `path` itself."""
        files = [path]
        while (parent := find(self._document(files[0]), "extends")) and not is_null(parent):
            name = decode(parent, str, "extends")
            file = self._file(name, files, parent.at, checkouts)
            if file in files:
                circle = " -> ".join(each.stem for each in [*reversed(files), file])
                raise InputError(
                    f"recipes extend each other: {circle}", where=parent.at, fix="break the circle"
                )
            if len(files) > MAX_ANCESTORS:
                raise InputError(
                    f"'{path.stem}' has more than {MAX_ANCESTORS} ancestors",
                    where=parent.at,
                    fix="merge some of them",
                )
            files.insert(0, file)
        return files

    def _merged(self, layers: list[YamlNode], at: Location) -> Mapping:
        server = _last(layers, "serve", "server")
        as_is = {key for key in ("image", "container") if _is_set(layers, key, "as_is")}
        is_dashed = server is None or self._conventions.has_dashed_flags(server.text)
        if is_dashed and "container" not in as_is:
            layers = [_with_dashed_arguments(layer) for layer in layers]
        start: YamlNode = Mapping({}, at)
        if target := _last(layers, "target"):
            defaults = self._conventions.target_defaults(target.text, target.at)
            defaults = {key: value for key, value in defaults.items() if key not in as_is}
            start = from_python(defaults, Location(f"target {target.text}"))
        return Mapping(cast(Mapping, reduce(merge, layers, start)).entries, at)


def _last(layers: list[YamlNode], *keys: str) -> Scalar | None:
    values = (find(layer, *keys) for layer in reversed(layers))
    return next((v for v in values if isinstance(v, Scalar) and not is_null(v)), None)


def _is_set(layers: list[YamlNode], *keys: str) -> bool:
    declared = _last(layers, *keys)
    return declared is not None and decode(declared, bool, ".".join(keys))


def _heritable(document: Mapping) -> Mapping:
    entries = {key: value for key, value in document.entries.items() if key not in _NOT_INHERITED}
    return Mapping(entries, document.at)


def _with_dashed_arguments(layer: YamlNode) -> YamlNode:
    """`layer` with one spelling for its flags: `--max_model_len` becomes `max-model-len`."""
    serve, args = find(layer, "serve"), find(layer, "serve", "args")
    if not (
        isinstance(layer, Mapping) and isinstance(serve, Mapping) and isinstance(args, Mapping)
    ):
        return layer
    dashed: dict[str, YamlNode] = {}
    for key, value in args.entries.items():
        # What follows a dot is a key inside the flag's value, and is not ours to respell.
        flag, dot, rest = key.lstrip("-").partition(".")
        name = flag.replace("_", "-") + dot + rest
        if name in dashed:
            raise InputError(
                f"duplicate key 'serve.args.{name}' (first at {dashed[name].at})",
                where=value.at,
                fix="keep one of the two spellings",
            )
        dashed[name] = value
    serve = Mapping(serve.entries | {"args": Mapping(dashed, args.at)}, serve.at)
    return Mapping(layer.entries | {"serve": serve}, layer.at)
