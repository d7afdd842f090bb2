"""Asks the applier a question inside a throw-away container of an image."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from builder.common.errors import WorkError
from builder.dockerfile.context import Entry, gather
from builder.engine import containers
from builder.engine.connection import Engine
from builder.engine.temporary import temporary_container
from builder.patch import context_files
from builder.recipe.project import inside_file

PROBE_HOME = "/.imgkit-probe"
_NEEDS_PYTHON = (
    "the image needs Python 3.8 or later; if that is not `python3`, set image.python, or give "
    "`imgkit patch` --python"
)


@contextmanager
def ask_applier(
    engine: Engine,
    image: str,
    python: str,
    arguments: Sequence[str],
    files: Mapping[str, bytes] | None = None,
    user: str | None = None,
) -> Iterator[tuple[Any, str]]:
    """Run the applier in `image`. Gives its JSON answer, and the container, to read files from."""
    upload = gather(inside_file("patcher"), "patcher")
    upload |= {path: Entry(data) for path, data in (files or {}).items()}
    placed = {f"{PROBE_HOME[1:]}/{path}": entry for path, entry in upload.items()}
    command = [python, f"{PROBE_HOME}/patcher", *arguments]
    with temporary_container(engine, image, command, files=placed, user=user) as name:
        try:
            output = containers.start_attached(engine, name, f"{python} in the image")
        except WorkError as error:
            error.fix = _NEEDS_PYTHON
            raise
        yield _answer(list(output)), name


def check_in_image(
    engine: Engine,
    image: str,
    python: str,
    patches: Sequence[Path],
    *flags: str,
    user: str | None = None,
) -> Any:
    """The applier's results for these patches, each on top of the last."""
    places = {f"{number}/{folder.name}": folder for number, folder in enumerate(patches)}
    files = {
        f"{place}/{path}": data
        for place, folder in places.items()
        for path, data in context_files(folder).items()
    }
    arguments = ["--check", *flags, *(f"{PROBE_HOME}/{place}" for place in places)]
    with ask_applier(engine, image, python, arguments, files, user) as (answer, _):
        return answer


def _answer(output: Sequence[tuple[str, bool]]) -> Any:
    text = "\n".join(line for line, is_stderr in output if not is_stderr)
    # A vendor's sitecustomize may print before or after the answer.
    for opening in re.finditer(r"^[\[{]$", text, re.MULTILINE):
        try:
            return json.JSONDecoder().raw_decode(text, opening.start())[0]
        except ValueError:
            continue
    raise WorkError(
        "the patch applier did not run in the image",
        details=[line for line, _ in output[-10:]],
        fix=_NEEDS_PYTHON,
    )
