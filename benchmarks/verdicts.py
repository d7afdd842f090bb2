"""`update --dry-run` on the shipped K100 recipe, beside finding the same verdicts by building.

The bases hold the Python files of real releases of Triton and vLLM.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import images
from tests.update.vendor import installed, make_base, released

NAME = "bench-verdicts"
RELEASES = {"old": ("triton==3.1.0", "vllm==0.7.2"), "new": ("triton==3.3.1", "vllm==0.8.5")}
STEPS = {"triton-gfx906": "triton", "vllm-qwen3": "qwen3"}
ROUNDS = 3
TARGET = 10


def imgkit(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "builder", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def by_update(folder: Path, base: str) -> set[str]:
    done = imgkit(folder, "update", NAME, "--base", base, "--dry-run", "--json")
    return {p["patch"] for p in json.loads(done.stdout)["patches"] if p["status"] != "applies"}


def by_building(folder: Path, base: str) -> set[str]:
    """Build, take out the patch that failed, and build again, until each patch has been tried."""
    failed: set[str] = set()
    while failed != set(STEPS):
        without = (f"--set=image.steps.{STEPS[patch]}=null" for patch in failed)
        done = imgkit(folder, "build", NAME, "--base", base, *without)
        if not (patch := re.search(r"error: patch (\S+):", done.stderr)):
            sys.exit(f"no patch failed: {done.stderr[-2000:]}")
        failed.add(patch[1])
    return failed


def main() -> int:
    seconds: dict[object, list[float]] = {by_update: [], by_building: []}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "imgkit.yaml").write_text("version: 1\nbuild_network: host\n")
        (folder / "recipes").mkdir()
        recipe = f"version: 1\nextends: k100-qwen3-8b\nimage: {{base: '{NAME}:old'}}\n"
        (folder / f"recipes/{NAME}.yaml").write_text(recipe)
        made = []
        try:
            for tag, wheels in RELEASES.items():
                files = installed("torch", "2.4.1")
                for wheel in wheels:
                    files |= released(wheel, folder)
                made.append(make_base(f"{NAME}:{tag}", images.python_base(), files))
            for number in range(ROUNDS):
                # A new base has no layers in the cache.
                fresh = f"ENV ROUND={os.urandom(4).hex()}"
                made.append(base := make_base(f"{NAME}:{number}", f"{NAME}:new", {}, fresh))
                for way in (by_update, by_building):
                    started = time.perf_counter()
                    assert way(folder, base) == set(STEPS)
                    seconds[way].append(time.perf_counter() - started)
        finally:
            for base in reversed(made):
                _remove_with_layers(base)
    update, building = (statistics.median(each) for each in seconds.values())
    ratio = building / update
    print(f"update {update:.1f} s, building {building:.1f} s: {ratio:.1f} times  target {TARGET}")
    print("storage driver:", images.docker("info", "--format", "{{.Driver}}"))
    return int(ratio < TARGET)


def _remove_with_layers(base: str) -> None:
    """A failed build leaves its layers as an image with no name."""
    own = images.docker("inspect", "--format", "{{.Id}}", base)
    for image in images.docker("images", "--quiet", "--filter", "dangling=true").split():
        if own in images.docker("history", "--quiet", "--no-trunc", image, check=False):
            images.docker("rmi", image, check=False)
    images.docker("rmi", base, check=False)


if __name__ == "__main__":
    sys.exit(main())
