"""The rule for every path that a patch states."""

import re
from pathlib import PurePosixPath

from .failure import PatchError

_LONGEST_PATH = 1024


def relative_path(name: str) -> PurePosixPath:
    if len(name) > _LONGEST_PATH:
        raise PatchError(f"a path is over the limit of {_LONGEST_PATH:,} characters")
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise PatchError(
            f"the path {name!r} leads outside its folder", fix="write a relative path with no '..'"
        )
    if not path.parts or re.search(r"[\\\x00-\x1f\x7f\ud800-\udfff]", name):
        raise PatchError(f"{name!r} is not a file's path", fix="write a path such as ops/norm.py")
    return path
