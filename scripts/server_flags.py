"""Adds releases to a server's flags.json, from which imgkit knows each one's flags and parsers.

    python -m scripts.server_flags vllm 0.34.0=DIR 0.35.0=DIR ...
    python -m scripts.server_flags transformers 5.25.1=DIR

Each DIR is an unpacked wheel, oldest first. A listed release is read again, and a new one goes
last. For llamacpp, DIR is a file that holds the output of `llama-server --help`. For transformers,
the script lists the model types that need no code of the model's own. The sources are read and
never imported, so no accelerator is needed.
"""

import ast
import json
import re
import sys
from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from scripts import flag_values

PACKAGE = Path(__file__).parent.parent / "builder"
# The files that define flags, and the classes in them whose fields become flags too.
SOURCES = {
    "vllm": (
        (
            "vllm/engine/arg_utils.py",
            "vllm/entrypoints/*/cli_args.py",
            "vllm/entrypoints/cli/serve.py",
        ),
        r".*FrontendArgs",
    ),
    "sglang": (
        (
            "sglang/srt/server_args.py",
            "sglang/srt/arg_groups/fields/*.py",
            "sglang/srt/configs/unlimited_ocr_v2.py",
            "sglang/cli/serve.py",
        ),
        r"(?!PortArgs).*",
    ),
}
PAIRS_SWITCHES = "vllm/utils/argparse_utils.py"  # may give each --enable-X a --disable-X
FLAG = r"--([a-z0-9][\w-]*)"
# Where each package keeps the classes that read a model's config.json.
CONFIG_CLASSES = {
    "vllm": ("vllm/transformers_utils/config.py", "vllm/transformers_utils/configs/**/*.py"),
    "sglang": ("sglang/srt/configs/**/*.py", "sglang/srt/**/hf_transformers*/*.py"),
    "transformers": ("**/transformers/models/*/configuration_*.py",),
}
MODEL_TYPE = r"""\bmodel_type(?:: str)? = "([\w.-]+)"|_REGISTRY\["([\w.-]+)"\]|(\w+)="\w+Config\""""


def flags_in(server: str, path: Path) -> set[str]:
    if server not in SOURCES:
        lines = [line for line in path.read_text().splitlines() if line.startswith("-")]
        return {name for line in lines for name in re.findall(FLAG, line)}
    patterns, classes = SOURCES[server]
    names = set()
    for file in (file for pattern in patterns for file in path.glob(pattern)):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Constant) and (found := re.fullmatch(FLAG, str(node.value))):
                names.add(found[1])
            elif isinstance(node, ast.ClassDef) and re.fullmatch(classes, node.name):
                fields = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
                names |= {ast.unparse(field) for field in fields}
    names = {name.replace("_", "-") for name in names if not name.startswith("_")}
    if any(b"EnableDisableAction" in file.read_bytes() for file in path.glob(PAIRS_SWITCHES)):
        switches = (re.fullmatch(r"(?:en|dis)able-(.*)", name) for name in list(names))
        names |= {f"{verb}-{s[1]}" for s in switches if s for verb in ("enable", "disable")}
    return names


def model_types_in(package: str, path: Path) -> set[str]:
    files = (file for pattern in CONFIG_CLASSES.get(package, ()) for file in path.glob(pattern))
    return {"".join(found) for file in files for found in re.findall(MODEL_TYPE, file.read_text())}


def listed_flags(table: dict[str, Any]) -> dict[str, set[str]]:
    """The flags of each release that the table has already."""
    releases = table["releases"]
    flags: dict[str, set[str]] = {release: set() for release in releases}
    for span in table["spans"]:
        for release in releases[releases.index(span["first"]) : releases.index(span["last"]) + 1]:
            flags[release].update(span["flags"].split())
    return flags


def write_transformers(releases: dict[str, Path]) -> None:
    types = set().union(*(model_types_in("transformers", path) for path in releases.values()))
    table = {"version": 1, "release": list(releases)[-1], "model_types": " ".join(sorted(types))}
    (PACKAGE / "model/transformers.json").write_text(json.dumps(table, indent=2) + "\n")


def write_server(server: str, releases: dict[str, Path]) -> None:
    file = PACKAGE / "servers" / server / "flags.json"
    table = json.loads(file.read_text()) if file.exists() else {"releases": [], "spans": []}
    sources, types = listed_flags(table), set(table.get("model_types", "").split())
    for release, path in releases.items():
        flags, values = flags_in(server, path), flag_values.values_in(server, path)
        pairs = {f"{flag}={value}" for flag in flags for value in values.get(flag, ())}
        sources[release] = flags | pairs
        types |= model_types_in(server, path)
    spans = defaultdict(list)
    for name in sorted(set().union(*sources.values())):
        # A flag may go and come back, so it has one span for each unbroken run of releases.
        marks = [(name in names, release) for release, names in sources.items()]
        for has_it, run in groupby(marks, itemgetter(0)):
            span = [release for _, release in run]
            if has_it:
                spans[span[0], span[-1]].append(name)
    rows = [
        json.dumps({"first": first, "last": last, "flags": " ".join(spans[first, last])})
        for first in sources
        for last in sources
        if (first, last) in spans
    ]
    head = {"version": 1, "releases": list(sources), "model_types": " ".join(sorted(types))}
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
    body = ",\n".join(f"    {row}" for row in rows)
    file.write_text("\n".join(["{", *lines, '  "spans": [', body, "  ]", "}", ""]))


def main(package: str, *pairs: str) -> None:
    releases = {release: Path(path) for release, path in (pair.split("=", 1) for pair in pairs)}
    if package == "transformers":
        write_transformers(releases)
    else:
        write_server(package, releases)


if __name__ == "__main__":
    main(*sys.argv[1:])
