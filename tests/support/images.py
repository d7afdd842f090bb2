"""Base images that the tests make for themselves, since no registry can be assumed."""

import fcntl
import io
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.needs import missing

ROOT = Path(__file__).parents[2]
BUSYBOX = "imgkit-test/busybox:1"
PYTHON_BASE = "imgkit-base/python:bookworm"


def docker(*arguments, check=True, **options):
    """The standard output of a `docker` command."""
    options.setdefault("text", "input" not in options or isinstance(options["input"], str))
    done = subprocess.run(["docker", *map(str, arguments)], capture_output=True, **options)
    if check and done.returncode:
        pytest.fail(f"docker {arguments[0]} exited {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def has_image(name):
    return bool(docker("images", "--quiet", name))


@contextmanager
def one_at_a_time(name):
    """Test workers share the engine, so only one of them makes each image."""
    with open(Path(tempfile.gettempdir(), f"imgkit-test-{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def import_busybox(name, files=None, path="/bin"):
    """A base with a shell and no Python. `files` maps paths to text, bytes, or a link's target."""
    program = shutil.which("busybox")
    if not program or subprocess.run(["ldd", program], capture_output=True).returncode == 0:
        missing("a static busybox (apt-get install busybox-static)")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:

        def add(path, kind, data=b"", mode=0o755, link=""):
            entry = tarfile.TarInfo(path)
            entry.type, entry.size, entry.mode, entry.linkname = kind, len(data), mode, link
            tar.addfile(entry, io.BytesIO(data))

        add("bin", tarfile.DIRTYPE)
        add("tmp", tarfile.DIRTYPE, mode=0o1777)
        add("bin/busybox", tarfile.REGTYPE, Path(program).read_bytes())
        for applet in subprocess.check_output([program, "--list"], text=True).split():
            if applet != "busybox":
                add(f"bin/{applet}", tarfile.SYMTYPE, link="busybox")
        accounts = {
            "etc/passwd": "root:x:0:0::/:/bin/sh\n",
            "etc/group": "root:x:0:\nvideo:x:44:\n",
        }
        for place, content in (accounts | (files or {})).items():
            if isinstance(content, Path):
                add(place.lstrip("/"), tarfile.SYMTYPE, link=str(content))
            else:
                data = content.encode() if isinstance(content, str) else content
                add(place.lstrip("/"), tarfile.REGTYPE, data)
    docker("import", "--change", f"ENV PATH={path}", "-", name, input=archive.getvalue())
    return name


def busybox():
    with one_at_a_time("busybox"):
        return BUSYBOX if has_image(BUSYBOX) else import_busybox(BUSYBOX)


def python_base():
    """What `make base` makes. It is kept between runs, as `make demo` uses it too."""
    with one_at_a_time("python-base"):
        if not has_image(PYTHON_BASE):
            if not shutil.which("mmdebstrap"):
                missing("mmdebstrap, to make a Python base image (apt-get install mmdebstrap)")
            subprocess.run([ROOT / "scripts/make-base.sh"], check=True)
    return PYTHON_BASE
