"""The applier's command line. A build applies; `--check` and `--locate` answer imgkit in JSON."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .apply import apply
from .failure import PatchError
from .locate import Target, find_target
from .manifest import Manifest, read_manifest
from .receipts import RECEIPTS
from .trial import check


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="patcher", description="Apply imgkit patches in order.")
    parser.add_argument("folders", nargs="*", type=Path, metavar="FOLDER")
    parser.add_argument("--receipts", type=Path, default=RECEIPTS, metavar="FOLDER")
    parser.add_argument("--check", action="store_true", help="write nothing; report as JSON")
    parser.add_argument("--in-depth", action="store_true", help="with --check: add the files' text")
    parser.add_argument("--locate", metavar="PACKAGE", help="report where a package is, as JSON")
    options = parser.parse_args(arguments)

    if options.locate:
        print(json.dumps(_describe(options.locate), indent=2))
        return 0
    if not options.folders:
        parser.error("name a patch's folder")
    patches = []
    for folder in options.folders:
        try:
            patches.append(read_manifest(folder))
            if not options.check:
                _apply(patches[-1], options.receipts)
        except PatchError as error:
            _print_error(folder.name, error)
            return 1
    if not options.check:
        return 0
    results = check(patches, _find, options.receipts, in_depth=options.in_depth)
    print(json.dumps(results, indent=2))
    return int(any(result["status"] == "failed" for result in results))


def _find(patch: Manifest) -> Target:
    return find_target(patch.package, patch.root)


def _describe(package: str) -> dict[str, Any]:
    try:
        target = find_target(package, None)
    except PatchError:
        return {"roots": []}
    roots = [str(root) for root in target.roots]
    return {"roots": roots, "version": target.version, "only_file": target.only_file}


def _apply(patch: Manifest, receipts: Path) -> None:
    target = _find(patch)
    left_out: list[str] = []
    changes = apply(patch, target, receipts, left_out.append)
    subject = " ".join(filter(None, [patch.package or patch.root, target.version]))
    _say(f"patch {patch.name}: {'applied' if changes else 'already applied'} to {subject}")
    for change in changes:
        verb = "added" if not change.before else "changed" if change.after else "deleted"
        _say(f"  {verb} {change.name}")
    for name in left_out:
        _say(f"  left out {name}, which is outside the package")


def _say(line: str) -> None:
    # An image's locale may be unable to spell a file's name.
    encoding = sys.stdout.encoding
    print(line.encode(encoding, "backslashreplace").decode(encoding))


def _print_error(name: str, error: PatchError) -> None:
    lines = [": ".join(filter(None, [f"error: patch {name}", error.file, error.message]))]
    lines += [f"  {detail}" for detail in error.details]
    if error.fix:
        lines.append(f"  fix: {error.fix}")
    print("\n".join(lines), file=sys.stderr)
