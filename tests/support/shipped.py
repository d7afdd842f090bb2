"""The recipes that imgkit ships, and files that must follow the code."""

import os

from builder import Workspace
from tests.support.images import ROOT

_WORKSPACE = Workspace(ROOT, {})
_ALL = (_WORKSPACE.recipe(name, parents=True) for name in _WORKSPACE.project.recipe_names())
SHIPPED = {recipe.name: recipe for recipe in _ALL if not recipe.abstract}


def assert_current(path, text):
    if os.environ.get("IMGKIT_UPDATE_GOLDEN"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert path.read_text() == text, "if the change is meant, run `make golden`"


def server_command(plan):
    """A vLLM plan's command, without the wrappers that load the vendor's files and the guard."""
    return plan.command[plan.command.index("guard") + 1 :]
