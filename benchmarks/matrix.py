"""`imgkit matrix` over 100 and 1,000 recipes, beside one `imgkit render`."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GROWTH_LIMIT = 12  # Times the time for a tenth of the recipes.
RENDER_LIMIT = 100  # Times one `render`.
RUNS = 3

PARENT = """\
version: 1
abstract: true
target: cpu
image:
  base: registry.example/python:3.11
  keep: [torch]
  steps:
    - apt: [git]
    - patch: fix
serve: {server: command, command: [serve]}
"""
PATCH = """\
version: 1
why: A benchmark.
package: example
edits: [{file: a.py, replace: old, with: new}]
"""
CHILD = """\
version: 1
extends: parent
image:
  steps+:
    - pip: [example==1.{number}]
"""


def write_project(folder: Path, count: int) -> None:
    """The costliest case: no two recipes share an image, and each has a patch to hash."""
    files = {"recipes/parent.yaml": PARENT, "patches/fix/patch.yaml": PATCH}
    files |= {f"recipes/model-{n}.yaml": CHILD.format(number=n) for n in range(count)}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def measure(folder: Path, *arguments: str) -> tuple[bytes, float]:
    """A command's output, and its quickest run in seconds, start-up included."""
    command = [sys.executable, "-m", "builder", "-C", str(folder), *arguments]
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        output = subprocess.check_output(command)
        times.append(time.perf_counter() - started)
    return output, min(times)


def main() -> int:
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in (100, 1000):
            write_project(Path(scratch, str(count)), count)
            output, seconds[count] = measure(Path(scratch, str(count)), "matrix")
            if len({each["fingerprint"] for each in json.loads(output)["include"]}) != count:
                sys.exit(f"the matrix does not hold {count} images")
        _, render = measure(Path(scratch, "100"), "render", "model-0")
    growth, renders = seconds[1000] / seconds[100], seconds[1000] / render
    print(f"matrix of 1,000 recipes: {seconds[1000]:.2f} s")
    print(f"  100 recipes  {seconds[100]:.2f} s: {growth:.1f}× (limit {GROWTH_LIMIT}×)")
    print(f"  one render   {render:.2f} s: {renders:.1f}× (limit {RENDER_LIMIT}×)")
    return int(growth > GROWTH_LIMIT or renders >= RENDER_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
