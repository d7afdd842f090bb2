"""Base images that stand for a vendor's releases: the tiny Python, with some packages on top."""

import io
import subprocess
import sys
import tarfile
import zipfile

from tests.support.images import docker
from tests.support.tiny_python import SITE_PACKAGES


def installed(name, version, **files):
    """A package as pip leaves it. Each keyword is one of its modules."""
    modules = {f"{name}/{module}.py": text for module, text in {"__init__": "", **files}.items()}
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    info = f"{name}-{version}.dist-info"
    record = "".join(f"{path},,\n" for path in [*modules, f"{info}/METADATA", f"{info}/RECORD"])
    return modules | {f"{info}/METADATA": about, f"{info}/RECORD": record}


def released(requirement, folder):
    """The Python files and the metadata of a real wheel from PyPI."""
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    place = folder / requirement
    subprocess.run([*pip, "--ignore-requires-python", "--dest", place, requirement], check=True)
    [wheel] = place.iterdir()
    with zipfile.ZipFile(wheel) as zipped:
        names = (n for n in zipped.namelist() if n.endswith(".py") or ".dist-info/" in n)
        files = {name: zipped.read(name) for name in names if not name.endswith("/")}
    wheel.unlink()
    return files


def make_base(name, python, files, *changes):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    container = docker("create", python, "true")
    try:
        docker("cp", "-", f"{container}:{SITE_PACKAGES}", input=archive.getvalue())
        docker("commit", *(f"--change={each}" for each in changes), container, name)
    finally:
        docker("rm", container)
    return name


def publish(imgkit, image, name):
    """Push `image` as `name`, and leave the engine's own image of that name as it was."""
    before = docker("images", "--quiet", name)
    docker("tag", image, name)
    docker("--config", imgkit.env["DOCKER_CONFIG"], "push", name)
    docker("tag", before, name) if before else docker("rmi", name)
