"""The rule for every path that a patch states."""

import re
from pathlib import PurePosixPath

from .failure import PatchError


def relative_path(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise PatchError(
            f"the path {name!r} leads outside its folder", fix="write a relative path with no '..'"
        )
    if not path.parts or re.search(r"[\\\x00-\x1f\x7f\ud800-\udfff]", name):
        raise PatchError(f"{name!r} is not a file's path", fix="write a path such as ops/norm.py")
    return path
