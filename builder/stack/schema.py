"""Every key of a stack's file, and where such files are. docs/stacks.md is the reference."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta, Struct
from msgspec.structs import asdict

from builder.common.errors import InputError, suggest
from builder.files import LocalPath, Location, Mapping, Size, decode, read_text, read_yaml
from builder.files.decoding import require_version
from builder.files.nodes import locate
from builder.files.reading import display_path
from builder.plan.routes import HoldLimits, Routes
from builder.recipe.project import Project, is_path
from builder.recipe.values import Count, Line, Port, Word

FORMAT_VERSION = 1
NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}"

_SUFFIXES = (".yaml", ".yml")
_MOST_SERVERS = 64
_OWN_KEY = r"""(?m)^(\{.*|[ \t]*(?="))?["']?(servers|gateway)["']? *:"""
_Seconds = Annotated[int, Meta(title="from 0 to 86,400 seconds", ge=0, le=86_400)]
_ShortName = Annotated[
    str, Meta(title="a name of up to 40 letters, digits, '_' and '-'", pattern=rf"^{NAME}\Z")
]


class TlsFiles(Struct, frozen=True):
    cert: LocalPath  # with its chain
    key: LocalPath


class HoldKeys(Struct, frozen=True):
    seconds: _Seconds = HoldLimits().seconds
    requests: Annotated[int, Meta(title="from 0 to 4,096", ge=0, le=4096)] = HoldLimits().requests


class GatewayKeys(Struct, frozen=True):
    """The stack's one address."""

    port: Port = 8000
    bind: Word = "127.0.0.1"
    tls: TlsFiles | None = None
    max_body: Size | None = None
    hold: HoldKeys = HoldKeys()
    drain_seconds: _Seconds = Routes().drain_seconds


class ServerKeys(Struct, frozen=True):
    """A recipe or a model to serve."""

    shorthand: ClassVar[str] = "recipe"

    recipe: Line
    name: _ShortName | None = None
    aliases: tuple[Line, ...] = ()
    replicas: Count = 1
    set: dict[Word, str] = {}  # as for --set


class StackKeys(Struct, frozen=True, kw_only=True):
    """An imgkit stack: the servers of one host behind one address."""

    version: int
    description: Line = ""
    gateway: GatewayKeys = GatewayKeys()
    servers: tuple[ServerKeys, ...]

    def __post_init__(self) -> None:
        if not 1 <= sum(each.replicas for each in self.servers) <= _MOST_SERVERS:
            problem = f"a stack has from 1 to {_MOST_SERVERS} servers, with their replicas"
            raise InputError(problem, fix="change 'servers'; `imgkit down` stops them all")


class Stack(StackKeys, frozen=True, kw_only=True):
    name: str
    path: Path
    tree: Mapping

    def where(self, key: str) -> Location:
        return locate(self.tree, key)


def stack_files(project: Project) -> list[Path]:
    return sorted(filter(_holds_a_stack, (project.root / "stacks").glob("[!.]*")))


def _holds_a_stack(path: Path) -> bool:
    """Whether a file has a stack's keys. Other tools keep their files in `stacks` too."""
    with suppress(InputError):
        return path.suffix in _SUFFIXES and bool(re.search(_OWN_KEY, read_text(path)))
    return False


def stack_names(project: Project) -> list[str]:
    return sorted({file.stem for file in stack_files(project)})


def is_stack(reference: str, project: Project) -> bool:
    """Whether `reference` names a stack's file. A recipe of the same name wins."""
    if is_path(reference):
        return _holds_a_stack(project.root / os.path.expanduser(reference))
    return reference in stack_names(project) and reference not in project.recipe_names()


def stack_name(reference: str) -> str:
    return Path(reference).stem if is_path(reference) else reference


def load_stack(project: Project, reference: str) -> Stack:
    path = _stack_file(project, reference)
    if not re.fullmatch(NAME, path.stem):
        fix = "rename the file: use up to 40 letters, digits, '_' and '-'"
        raise InputError(f"'{path.stem}' cannot name a stack", where=display_path(path), fix=fix)
    if path.stem in project.recipe_names():
        problem = f"a recipe is also named '{path.stem}'"
        raise InputError(problem, where=display_path(path), fix="rename the stack's file")
    tree = read_yaml(path)
    require_version(tree, FORMAT_VERSION)
    assert isinstance(tree, Mapping)
    return Stack(**asdict(decode(tree, StackKeys)), name=path.stem, path=path, tree=tree)


def _stack_file(project: Project, reference: str) -> Path:
    if is_path(reference):
        return Path(os.path.abspath(project.root / os.path.expanduser(reference)))
    files = (project.root / "stacks" / f"{reference}{suffix}" for suffix in _SUFFIXES)
    match [file for file in files if file.is_file()]:
        case [file]:
            return file
        case [first, second]:
            problem = f"{display_path(first)} is also named '{reference}'"
            raise InputError(problem, where=display_path(second), fix="remove one of them")
    fix = suggest(reference, stack_names(project)) or f"write stacks/{reference}.yaml"
    raise InputError(f"no stack named '{reference}'", fix=fix)
