"""A rebuild of the Paddle image after an edit to its patch, beside its first build."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import images

NAME = "bench-rebuild"
PATCH = "paddlenlp-read-only"
EDITS = 3
LIMIT = 1 / 20


def build(folder: Path, *flags: str) -> float:
    command = [sys.executable, "-m", "builder", "build", "paddle-cpu-smollm2", *flags]
    command += ["--base", images.python_base(), "--set", f"image.name={NAME}"]
    started = time.perf_counter()
    done = subprocess.run([*command, "--set", "image.verify=[]"], cwd=folder, capture_output=True)
    if done.returncode or b"unchanged" in done.stdout:
        sys.exit(f"nothing was built: {done.stderr.decode()[-2000:]}")
    return time.perf_counter() - started


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        patch = shutil.copytree(images.ROOT / "patches" / PATCH, folder / "patches" / PATCH)
        try:
            first = build(folder, "--force")
            rebuilds = []
            for edit in range(EDITS):
                (patch / f"edit{edit}.py").write_text(f"EDIT = {os.urandom(8).hex()!r}\n")
                with (patch / "patch.yaml").open("a") as file:
                    file.write(f"  - {{file: edit{edit}.py, add: edit{edit}.py}}\n")
                rebuilds.append(build(folder))
        finally:
            built = images.docker("images", "--quiet", f"imgkit/{NAME}").split()
            images.docker("rmi", "--force", *built, check=False)
    rebuild = statistics.median(rebuilds)
    print(
        f"first build {first:.1f} s, rebuild {rebuild:.1f} s: 1/{first / rebuild:.1f}  limit 1/20"
    )
    print("storage driver:", images.docker("info", "--format", "{{.Driver}}"))
    return int(rebuild / first > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
