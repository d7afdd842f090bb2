"""Busybox, this machine's Python and pip, in a few hundred files.

Committing a layer walks every file of the image on some storage drivers, so the standard
library and pip are zipped: a build step then costs a fraction of what it does on Debian.
"""

import hashlib
import importlib.util
import io
import marshal
import os
import re
import subprocess
import sys
import sysconfig
import warnings
import zipfile
from pathlib import Path

from tests.support.images import has_image, import_busybox, one_at_a_time

VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
SITE_PACKAGES = f"/opt/venv/lib/{VERSION}/site-packages"
_LEFT_OUT = {
    "__pycache__", "site-packages", "dist-packages", "test", "idlelib", "lib2to3", "tkinter",
    "turtledemo", "ensurepip", "pydoc_data", "lib-dynload",
}  # fmt: skip


def tiny_python():
    """Its one installed package is `vendored`, for `image.keep` to keep."""
    inputs = hashlib.sha256(Path(__file__).read_bytes() + sys.version.encode()).hexdigest()[:12]
    name = f"imgkit-test/python:{inputs}"
    with one_at_a_time("tiny-python"):
        if not has_image(name):
            import_busybox(name, _files(), path="/opt/venv/bin:/bin")
    return name


def _files():
    python = Path(os.path.realpath(sys.executable))
    library = Path(sysconfig.get_path("stdlib"))
    binaries = [python, *library.glob("lib-dynload/*.so")]
    linked = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    binaries += map(Path, set(re.findall(r"(/\S+) \(0x", linked)))
    pip = Path(importlib.util.find_spec("pip").origin).parent
    files = {os.path.normpath(path): path.read_bytes() for path in [*binaries, library / "os.py"]}
    info = f"{SITE_PACKAGES}/vendored-1.0.dist-info"
    return files | {
        str(library.with_name(VERSION.replace(".", "") + ".zip")): _zipped(library, library),
        "/opt/venv/pyvenv.cfg": f"home = {python.parent}\ninclude-system-site-packages = false\n",
        "/opt/venv/bin/python3": python,
        "/opt/pip.zip": _zipped(pip, pip.parent),
        f"{SITE_PACKAGES}/pip.pth": "/opt/pip.zip\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: vendored\nVersion: 1.0\n",
        f"{info}/RECORD": "vendored-1.0.dist-info/METADATA,,\nvendored-1.0.dist-info/RECORD,,\n",
    }


def _zipped(folder, root):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for parent, folders, names in os.walk(folder):
            folders[:] = [n for n in folders if n not in _LEFT_OUT and not n.startswith("config-")]
            for path in (Path(parent, name) for name in names if not name.endswith(".exe")):
                inside = str(path.relative_to(root))
                if path.suffix == ".py":
                    code = marshal.dumps(
                        compile(path.read_bytes(), inside, "exec", dont_inherit=True)
                    )
                    zipped.writestr(f"{inside}c", importlib.util.MAGIC_NUMBER + bytes(12) + code)
                # pip starts one of its own files as a script.
                if path.is_file() and (path.suffix != ".py" or path.name == "_in_process.py"):
                    zipped.writestr(inside, path.read_bytes())
    return archive.getvalue()
