"""Finds a package's folders and its version without running any of its code."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
import types
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from .failure import PatchError


@dataclass(frozen=True)
class Target:
    """Where a patch may write."""

    roots: tuple[Path, ...]  # real paths; only a namespace package has several
    version: str | None = None
    only_file: str | None = None  # a lone module shares its folder with other packages
    distribution: str | None = None  # the name that pip knows it by


def find_target(package: str | None, root: str | None) -> Target:
    """What a patch's `package` or `root` means to the running Python."""
    if package is None:
        if not root or not os.path.isdir(root):
            raise PatchError(f"the folder {root} does not exist", fix="correct the patch's `root`")
        return Target((Path(root).resolve(),))
    places = _import_locations(package)
    if not places:
        raise PatchError(
            f"package '{package}' is not installed for {sys.executable}",
            fix="`package` is the name that `import` takes; install it in an earlier step",
        )
    return target_at(package, places, sys.path)


def target_at(package: str, places: Sequence[Path], search_path: Sequence[str]) -> Target:
    """The target for a package found at `places`: its folders, or its one .py file."""
    about = _metadata(package, places[0], search_path)
    name, version = _field(about, "Name"), _field(about, "Version") or _source_version(places[0])
    if places[0].is_file():
        return Target((places[0].parent.resolve(),), version, places[0].name, name)
    return Target(tuple(dict.fromkeys(place.resolve() for place in places)), version, None, name)


def _import_locations(package: str) -> list[Path]:
    parts = package.split(".")
    stand_ins = []
    try:
        for depth in range(1, len(parts) + 1):
            name = ".".join(parts[:depth])
            spec = importlib.util.find_spec(name)
            if spec is None:
                return []
            locations = list(spec.submodule_search_locations or [])
            if name != package and name not in sys.modules:
                # Looking up a.b imports a, unless something already stands in for it.
                sys.modules[name] = types.ModuleType(name)
                sys.modules[name].__path__ = locations
                stand_ins.append(name)
    except (ImportError, ValueError):
        return []
    finally:
        for name in stand_ins:
            del sys.modules[name]
    if not locations and spec and spec.origin and os.path.isfile(spec.origin):
        return [Path(spec.origin)]
    # An editable install may list a marker for its import hook among the folders.
    return [Path(location) for location in locations if os.path.isdir(location)]


def _metadata(package: str, place: Path, search_path: Sequence[str]) -> str:
    """That of the distribution with the best claim, whose name may differ (PyYAML, yaml)."""
    best: tuple[bool, ...] = (False, False, False)
    found = ""
    for distribution in metadata.distributions(path=list(search_path)):
        try:
            about = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
            claim = (
                _installed(distribution, package, place),
                _canonical(_field(about, "Name") or "") == _canonical(package),
                package.split(".")[0] in (distribution.read_text("top_level.txt") or "").split(),
            )
        except (OSError, ValueError):
            continue  # another package's damaged metadata is no reason to fail
        if claim > best:
            best, found = claim, about
    return found


def _installed(distribution: metadata.Distribution, package: str, place: Path) -> bool:
    relative = package.replace(".", "/") + (place.suffix if place.is_file() else "/")
    if f"\n{relative}" in "\n" + (distribution.read_text("RECORD") or ""):
        return Path(str(distribution.locate_file(relative))).resolve() == place.resolve()
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return False
    project = Path(unquote(urlsplit(origin.get("url", "")).path)).resolve()
    return project in list(place.resolve().parents)[:3]


def _source_version(place: Path) -> str | None:
    """The version of code never installed: from an sdist's PKG-INFO, or a literal `__version__`."""
    for folder in list(place.parents)[:2]:
        if version := _field(_read(folder / "PKG-INFO"), "Version"):
            return version
    for path in (place, place / "__init__.py", place / "version.py", place / "_version.py"):
        pattern = r"""^__version__\b[\w :=]*=\s*["'](\d[^"'\s]*)["']"""
        if match := re.search(pattern, _read(path), re.MULTILINE):
            return match[1]
    return None


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _field(headers: str, name: str) -> str | None:
    match = re.search(rf"^{name}: *(\S+)", headers, re.MULTILINE)
    return match[1] if match else None


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
