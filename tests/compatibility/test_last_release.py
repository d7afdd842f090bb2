"""What the release after the first stored: own Dockerfiles, `load`'s notes, and exports."""

import os
import subprocess

import pytest

from tests.compatibility.release import Installed
from tests.support.cli import Imgkit
from tests.support.images import ROOT, docker, import_busybox
from tests.support.needs import missing
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES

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


def test_prune_keeps_what_an_unrecorded_export_may_need(imgkit, released, write_recipe):
    old = released(imgkit)
    name = write_recipe(model={"source": "hf://acme/tiny"})
    with FakeHub(FILES) as hub:
        old("fetch", name, env={"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"})
    image = old("build", name).stdout.split()[0]
    unit = old("export", name, "--format", "systemd").stdout
    imgkit("fetch", name)
    imgkit("build", name)
    write_recipe({"env": {"EDITED": "1"}})

    kept = imgkit("prune", "--yes", "--json")
    assert (kept.json(), kept.stderr.count("older than imgkit's records")) == ([], 2)
    installed = imgkit.write(".config/systemd/user/mine.service", unit)
    assert imgkit("prune", "--yes", "--release-all", "--json").json() == []
    installed.unlink()
    removed = imgkit("prune", "--yes", "--release-all", "--json").json()
    assert [each["name"] for each in removed] == [image, str(imgkit.folder / "models/acme/tiny")]
