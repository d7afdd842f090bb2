"""What the release after the first stored: own Dockerfiles, `load`'s notes, and exports."""

import os
import subprocess

import pytest

from tests.compatibility.release import Installed
from tests.support.cli import Imgkit
from tests.support.images import ROOT, docker, import_busybox
from tests.support.needs import missing

pytestmark = [pytest.mark.engine, pytest.mark.slow]

COMMIT = "1f06f31"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Gives that release in the project of a runner. It needs no package that today's lacks."""
    source = tmp_path_factory.mktemp("release")
    folders = ("builder", "recipes", "templates", "patches")
    archive = subprocess.run(["git", "archive", COMMIT, *folders], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing(f"the commit {COMMIT} (git fetch --unshallow)")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)

    def beside(today):
        runner = Installed(today.folder)
        today.env |= runner.env
        runner.env = today.env | {"PYTHONPATH": source}
        return runner

    return beside


def test_a_lock_a_bundle_and_its_notes_with_an_own_dockerfile(imgkit, released, tmp_path):
    base = import_busybox(f"imgkit-test/{imgkit.unique}-base:1")
    imgkit.write("Dockerfile", f"FROM {base}\nCOPY app /app\n")
    imgkit.write(".dockerignore", ".state\n")
    imgkit.write("app/main", "main\n")
    imgkit.write("recipes/files/key", "key\n").chmod(0o600)
    imgkit.write("read-by-nothing", "")
    steps = [{"copy": {"from": "files/key", "to": "/key"}}]
    serve = {"server": "command", "command": ["cat", "/app/main", "/key"]}
    name = imgkit.recipe({"image": {"dockerfile": "../Dockerfile", "steps": steps}, "serve": serve})
    old, bundle = released(imgkit), tmp_path / "b.tar"
    old("lock", name)
    [image] = old("bundle", name, "-o", bundle, "--json").json()["images"]
    assert imgkit("build", name, "--locked", "--json").json()[0]["image"] != image
    docker("rmi", image, base)

    before, after = Imgkit(tmp_path / "loaded before"), Imgkit(tmp_path / "loaded after")
    umask = os.umask(0o077)
    try:
        released(before)("load", bundle)
    finally:
        os.umask(umask)
    assert after("load", bundle, "--json").json()[0]["status"] == "loaded"
    for site in (before, after):
        assert site("show", name, "--json").json()["tag"] == image
        assert site("run", name).stdout.endswith("main\nkey\n")
        site.write(f"recipes/bundled/files/{name}/context/app/main", "edited")
        assert site("show", name, "--json").json()["tag"] != image
