"""Signed updates of the Paddle recipe's bundle, after a patch edit and a change of settings."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.rebuild import PATCH
from tests.support import images
from tests.support.cli import Imgkit
from tests.support.keys import signing_keys

PATCH_LIMIT, SETTINGS_LIMIT = 1 / 100, 1_000_000


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        imgkit = Imgkit(Path(scratch))
        site = {"version": 1, "signing": signing_keys(imgkit, key="site")}
        imgkit.write("imgkit.yaml", json.dumps(site))
        patch = shutil.copytree(images.ROOT / "patches" / PATCH, imgkit.folder / "patches" / PATCH)
        image = {"name": imgkit.unique, "base": images.python_base(), "verify": []}
        name = imgkit.recipe({"extends": "paddle-cpu-smollm2", "image": image})

        def size(output: str, *flags: str) -> int:
            return int(
                imgkit.process("bundle", name, "-o", output, "--json", *flags).json()["bytes"]
            )

        try:
            full = size("full.tar")
            (patch / "edit.py").write_text(f"EDIT = {os.urandom(8).hex()!r}\n")
            with (patch / "patch.yaml").open("a") as file:
                file.write("  - {file: edit.py, add: edit.py}\n")
            patched = size("patched.tar", "--since=full.tar")
            tuned = size("tuned.tar", "--since=patched.tar", "--set=serve.context=2048")
        finally:
            imgkit.clean_up()
    print(f"full bundle {full:,} bytes")
    print(f"after a patch edit {patched:,} bytes: {patched / full:.3%}  limit {PATCH_LIMIT:.0%}")
    print(f"after a change of settings {tuned:,} bytes  limit {SETTINGS_LIMIT:,}")
    return int(patched / full > PATCH_LIMIT or tuned > SETTINGS_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
