"""What `prune` keeps although no recipe names it. The engine is scripted, and has nothing."""

import shutil

import pytest

from tests.support.cli import Imgkit
from tests.support.images import has_image
from tests.support.scripted_engine import CONTAINERD, scripted_engine
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES

MODEL = "hf://acme/tiny"
JOB = {"image": {"base": "base:1"}, "serve": {"server": "command", "command": ["true"]}}


@pytest.fixture
def project(tmp_path):
    """Makes projects of one user that share a models folder."""
    empty = {"GET /images/json": [], "GET /containers/json": []}
    with FakeHub(FILES) as hub, scripted_engine(CONTAINERD | empty) as engine:

        def make(name, user="me"):
            runner = Imgkit(tmp_path / name)
            runner.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
            runner.env |= {"DOCKER_HOST": engine.url, "XDG_STATE_HOME": tmp_path / user}
            site = f"version: 1\nmodels_dir: {tmp_path}/models\nhost_root: {tmp_path}/host"
            runner.write("imgkit.yaml", site)
            return runner

        yield make


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "models/acme/tiny"


def prune(imgkit, *flags):
    result = imgkit("prune", "--yes", "--json", *flags)
    return [each["name"].removeprefix("docker.io/") for each in result.json()], result.stderr


def test_an_export_keeps_its_weights_until_they_are_released(project, folder):
    imgkit = project("a")
    imgkit("fetch", MODEL)
    imgkit.recipe(JOB, "r")
    imgkit("export", "r", "--format", "k8s", "--set", f"model.source={MODEL}")
    removed, said = prune(imgkit)
    assert removed == [] and "an export of 'r' to stdout may need it" in said
    assert prune(imgkit, "--release", "../models/acme/tiny")[0] == [str(folder)]
    imgkit("fetch", MODEL)
    assert prune(imgkit)[0] == [str(folder)]


@pytest.mark.parametrize(
    ("format", "place"),
    [
        ("compose", "a/deploy/r.yaml"),
        ("systemd", "host/etc/systemd/system/r.service"),
        ("script", "x"),
    ],
)
def test_an_export_that_is_there_cannot_be_released(project, folder, tmp_path, format, place):
    imgkit = project("a")
    imgkit("fetch", MODEL)
    imgkit.recipe(JOB | {"model": {"source": MODEL}}, "r")
    imgkit("export", "r", "--format", format, "-o", tmp_path / "x")
    imgkit.recipe(JOB, "r")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    file = (tmp_path / "x").rename(tmp_path / place)
    removed, said = prune(imgkit, "--release-all")
    assert removed == [] and f"the export {file} needs it" in said
    file.unlink()
    assert prune(imgkit, "--release-all")[0] == [str(folder)]


@pytest.mark.parametrize("leaves_a_folder", [False, True])
def test_a_project_that_is_out_of_sight_keeps_its_weights(project, folder, leaves_a_folder):
    first, second = project("a"), project("b")
    first("fetch", first.recipe(JOB | {"model": {"source": MODEL}}, "r"))
    first.folder.rename(first.folder.with_name("renamed"))
    if leaves_a_folder:  # as a disk that is not mounted does
        first.folder.mkdir()
    removed, said = prune(second)
    assert removed == [] and f"the project {first.folder} used it" in said
    assert prune(second, "--release", folder)[0] == [str(folder)]


def test_a_missing_project_holds_only_what_it_used(project, folder):
    first, second = project("a"), project("b")
    first("export", first.recipe(JOB, "r"), "--format", "script")
    shutil.rmtree(first.folder)
    second("fetch", MODEL)
    assert prune(second)[0] == [str(folder)]


def test_weights_that_another_user_uses_stay(project):
    mine, theirs = project("a"), project("b", user="them")
    mine("fetch", MODEL)
    theirs("fetch", MODEL)
    for imgkit in (mine, theirs):
        removed, said = prune(imgkit)
        assert removed == [] and "uses it too" in said


def test_what_a_recipe_needs_cannot_be_released(project, folder):
    imgkit = project("a")
    imgkit("fetch", imgkit.recipe(JOB | {"model": {"source": MODEL}}, "r"))
    assert prune(imgkit, "--release-all")[0] == []
    assert "cannot be released" in imgkit("prune", "--yes", "--release", folder, code=2).stderr


@pytest.mark.engine
def test_an_exported_image_outlives_an_edit_of_its_recipe(imgkit, write_recipe):
    def build(version):
        name = write_recipe({"env": {"VERSION": f"{imgkit.unique}{version}"}})
        return imgkit("build", name).stdout.split()[0]

    exported = build(1)
    imgkit("export", imgkit.unique, "--format", "compose")
    unneeded = build(2)
    write_recipe()
    assert prune(imgkit)[0] == [unneeded] and has_image(exported)
    assert prune(imgkit, "--release", exported)[0] == [exported]
