"""A parent in a git repository: its address, and the files that it may name."""

import re
from pathlib import Path

from msgspec import Struct

from builder.common.errors import InputError
from builder.common.masking import holds_secret
from builder.recipe.project import INSIDE
from builder.recipe.schema import Recipe

_FORM = "git+URL@REF#NAME, such as git+https://example.com/team/images.git@main#base"
# The first @ after the host ends the URL, since a REF may hold slashes.
_ADDRESS = re.compile(
    r"git\+(?P<url>(?:(?:https?|ssh|git)://\w[^/\s]*/|file:///|\w[\w.-]*@\w[\w.-]*:(?!:))[^#\n]+?)"
    r"(?<!/)/?@(?P<ref>\w[^\s~^:?*\[\\#]*)#(?P<name>[^#]+)"
)


class GitParent(Struct, frozen=True):
    url: str
    ref: str
    name: str  # a recipe's name, or its path from the top of the repository

    @property
    def revision(self) -> str:
        """What the lock pins to a commit."""
        return f"git+{self.url}@{self.ref}"

    @property
    def names_a_commit(self) -> bool:
        return re.fullmatch(r"[0-9a-f]{40}", self.ref) is not None


def is_git_address(reference: str) -> bool:
    return re.match(r"git\+|git@|(https?|ssh|git)://", reference) is not None


def parse_git_parent(text: str, where: object = None) -> GitParent:
    if holds_secret(text) or "?" in text:
        raise InputError(
            "the parent's address holds a password, a token or a query",
            where=where,
            fix="take it out: git logs in with its own credential helper, or with your SSH key",
        )
    found = _ADDRESS.fullmatch(text)
    if found is None or not text.isprintable():
        raise InputError(f"{text!r} is not a parent's address", where=where, fix=f"write {_FORM}")
    return GitParent(**found.groupdict())


def refuse_files_outside(recipe: Recipe, checkout: Path) -> None:
    """Keep a parent from putting this host's files in the image, which its commit would not pin."""
    paths = {"image.dockerfile": recipe.image.dockerfile, "image.context": recipe.image.context}
    for number, step in enumerate(recipe.image.steps):
        key = f"image.steps[{number}]"
        paths[f"{key}.copy.from"] = step.copy.source if step.copy else None
        paths[f"{key}.pip.requirements"] = step.pip.requirements if step.pip else None
        paths[f"{key}.pip.constraints"] = step.pip.constraints if step.pip else None
    for key, path in paths.items():
        where = recipe.where(key)
        if not (path and where.folder.is_relative_to(checkout)):
            continue
        if path.parent != INSIDE and not path.resolve().is_relative_to(checkout):
            raise InputError(
                f"this parent reads {path.resolve()}, which is outside its repository",
                where=where,
                fix="commit the file beside the parent, or name it in your own recipe",
            )
