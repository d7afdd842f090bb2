"""Whether the host's files that a container mounts are still the ones that it started with.

A mount holds on to the file or folder itself, not to its name. So after `mv new old` the container
still sees the old one.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from builder.plan.launch import LaunchPlan
from builder.plan.routes import CERTIFICATE_PATH, PRIVATE_KEY_PATH
from builder.recipe.source import parse_source
from builder.recipe.values import Mount

_MOST_FILES = 10_000
# In a folder that it may write to, a server's own files must not count. It only reads these.
_READ_AT_START = (".safetensors", ".gguf", ".bin", ".jinja", ".py")
_RENEWED = (CERTIFICATE_PATH, PRIVATE_KEY_PATH)  # a gateway takes new ones while it runs


def mount_states(plan: LaunchPlan) -> dict[str, tuple[int, str]]:
    """For each mounted host path: its inode, and a hash of the sizes and times of its files."""
    states = {}
    for mount in _watched(plan):
        with suppress(OSError):
            files = ascii(sorted(_files(mount))).encode()
            states[mount.source] = (os.stat(mount.source).st_ino, hashlib.sha256(files).hexdigest())
    return states


def replaced_files(plan: LaunchPlan, since: float) -> Iterator[str]:
    """The mounted files that were moved or written after `since`."""
    for path in (Path(mount.source) for mount in _watched(plan)):
        if path.suffix in _READ_AT_START and path.is_file() and path.stat().st_ctime > since:
            yield str(path)


def _watched(plan: LaunchPlan) -> Iterator[Mount]:
    """The mounts to compare: not volumes, the driver's files, or weights that have a commit."""
    fetched = [w.folder for w in plan.all_weights if parse_source(w.source).scheme != "local"]
    for mount in plan.mounts:
        is_known = Path(mount.source) in fetched
        if not (
            mount.is_volume or is_known or mount in plan.driver_mounts or mount.target in _RENEWED
        ):
            yield mount


def _files(mount: Mount) -> Iterator[tuple[str, int, int, int]]:
    source = Path(mount.source)
    inside = (path for pattern in ("[!.]*", "[!.]*/[!.]*") for path in source.glob(pattern))
    for path in islice(inside, _MOST_FILES) if source.is_dir() else [source]:
        is_input = path.suffix in _READ_AT_START or (mount.read_only and path == source)
        with suppress(OSError):
            if is_input and path.is_file():
                stat = path.stat()
                yield str(path), stat.st_ino, stat.st_size, stat.st_mtime_ns
