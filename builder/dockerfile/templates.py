"""Jinja for Dockerfile templates: strict, sandboxed, and with the user's folder first."""

import os
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path

import jinja2
import jinja2.meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from builder.common.errors import ImgkitError, InputError, suggest
from builder.dockerfile import quoting
from builder.files import read_text
from builder.files.reading import display_path
from builder.recipe.parts import roots_for
from builder.recipe.project import Project
from builder.recipe.schema import Recipe

BUILT_IN_PREFIX = "imgkit/"


class _Loader(jinja2.BaseLoader):
    """Finds templates. `imgkit/NAME` is always the built-in one, so that a user's can extend it."""

    def __init__(self, roots: tuple[Path, ...]) -> None:
        self._folders = [root / "templates" for root in roots]

    def get_source(
        self, environment: jinja2.Environment, template: str
    ) -> tuple[str, str, Callable[[], bool]]:
        folders = self._folders[-1:] if template.startswith(BUILT_IN_PREFIX) else self._folders
        parts = jinja2.loaders.split_template_path(template.removeprefix(BUILT_IN_PREFIX))
        paths = [folder.joinpath(*parts) for folder in folders]

        def newest() -> tuple[Path, int] | None:
            return next(((path, path.stat().st_mtime_ns) for path in paths if path.is_file()), None)

        if (found := newest()) is None:
            raise jinja2.TemplateNotFound(template)
        return read_text(found[0]), str(found[0]), lambda: newest() == found

    def list_templates(self) -> list[str]:
        return [path.name for folder in self._folders for path in folder.glob("*.j2")]


@lru_cache(maxsize=8)
def _environment(roots: tuple[Path, ...]) -> jinja2.Environment:
    environment = ImmutableSandboxedEnvironment(
        loader=_Loader(roots), undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    environment.filters |= {
        "word": quoting.word,
        "shell": quoting.shell_word,
        "run": quoting.run_script,
    }
    return environment


def render(project: Project, recipe: Recipe, variables: Mapping[str, object]) -> str:
    name, roots = _template_of(project, recipe)
    environment, where = _environment(roots), recipe.where("image.template")
    try:
        return environment.get_template(name).render(variables)
    except jinja2.TemplateNotFound as error:
        fix = suggest(str(error.name), environment.list_templates())
        raise InputError(
            f"no template named '{error.name}'", where=_line_of(error) or where, fix=fix
        ) from error
    except jinja2.TemplateSyntaxError as error:
        raise InputError(
            f"not a valid template: {error.message}",
            where=f"{display_path(Path(error.filename or name))}:{error.lineno}",
            fix="put text that holds {{, {% or {# between {% raw %} and {% endraw %}",
        ) from error
    except RecursionError:
        raise InputError(
            f"the template '{name}' extends or includes itself",
            where=where,
            fix=f"to extend the built-in one, name it '{BUILT_IN_PREFIX}{name}'",
        ) from None
    except ImgkitError:
        raise
    except Exception as error:  # a template is a user's program, and can raise anything
        raise InputError(
            f"the template failed: {error}",
            where=_line_of(error) or where,
            fix=f"a template can use {', '.join(sorted(variables))}",
        ) from error


def own_templates(project: Project, recipe: Recipe) -> dict[str, Path]:
    """The templates, other than built-in ones, that the recipe's Dockerfile is made from."""
    first, roots = _template_of(project, recipe)
    folders = [root / "templates" for root in roots if root in (project.root, *roots[:-1])]
    names = [first]
    used: dict[str, Path] = {}
    for name in names:
        searched = [] if name.startswith(BUILT_IN_PREFIX) else folders
        own = next((each / name for each in searched if (each / name).is_file()), None)
        path = own or project.built_in / "templates" / name.removeprefix(BUILT_IN_PREFIX)
        used |= {os.path.normpath(name): own} if own else {}
        parsed = jinja2.Environment().parse(read_text(path) if path.is_file() else "")
        for other in jinja2.meta.find_referenced_templates(parsed):
            if other is None:  # a name that is worked out while rendering could be any
                return _all_templates(folders)
            names += [] if other in names else [other]
    return used


def _all_templates(folders: list[Path]) -> dict[str, Path]:
    files = ((folder, path) for folder in reversed(folders) for path in folder.rglob("*"))
    named = {path.relative_to(folder).as_posix(): path for folder, path in files if path.is_file()}
    return dict(sorted(named.items()))


def _line_of(error: Exception) -> str | None:
    line, frame = None, error.__traceback__
    while frame:
        if "__jinja_exception__" in frame.tb_frame.f_globals:
            line = f"{display_path(Path(frame.tb_frame.f_code.co_filename))}:{frame.tb_lineno}"
        frame = frame.tb_next
    return line


def _template_of(project: Project, recipe: Recipe) -> tuple[str, tuple[Path, ...]]:
    """The recipe's own template, or else its target's, or else the one for any accelerator.

    The projects to search come with it. Its own is the first, so that it finds its own parts.
    """
    roots = roots_for(project, recipe, "image.template" if recipe.image.template else None)
    usual = (f"{recipe.target}.Dockerfile.j2", "accelerator.Dockerfile.j2")
    for name in (recipe.image.template,) if recipe.image.template else usual:
        for root in roots:
            if (root / "templates" / name).is_file():
                return name, roots if root == roots[-1] else tuple(dict.fromkeys([root, *roots]))
    return name, roots
