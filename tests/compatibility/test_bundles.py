"""A release's bundle runs with no build, today and after an upgrade."""

import shutil
import subprocess

import pytest

from builder.bundle.earlier import read_earlier
from tests.bundle.samples import files_of, pack
from tests.compatibility.later_release import write_later_release
from tests.compatibility.samples import PREFIX, WEIGHTS, bundled_images, each_release, unzipped
from tests.support.cli import Imgkit
from tests.support.images import docker
from tests.support.scripted_engine import image, scripted_engine
from tests.weights.tiny_model import contents

JOB, DOCKERFILE = f"{PREFIX}-job", f"{PREFIX}-dockerfile"


@pytest.fixture
def stored(release, tmp_path):
    """Gives the release's archive of that name."""
    return lambda sample: unzipped(release / f"{sample}.tar.gz", tmp_path)


@pytest.fixture
def stub_engine(imgkit):
    """It has the samples' images as soon as it is sent any archive."""

    def load():
        loaded = image("sha256:1", "a") | {"Architecture": "amd64"}
        server.replies[f"GET /images/imgkit/{PREFIX}"] = loaded
        return {"stream": "Loaded"}

    replies = {"GET /version": {"ApiVersion": "1.41"}, "GET /info": {}, "POST /images/load": load}
    with scripted_engine(replies | {"POST /images/.*/tag": (201, {})}) as server:
        imgkit.env["DOCKER_HOST"] = server.url
        yield


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return write_later_release(tmp_path_factory.mktemp("later"))


@pytest.fixture
def with_cat(busybox):
    """The samples' images hold no real program, so a job is lent the one that it runs."""
    return "--set", f"container.mounts=['{shutil.which('busybox')}:/bin/cat:ro']"


def load(run, bundle, **options):
    (loaded,) = run("load", bundle, "--json", **options).json()
    assert loaded["status"] == "loaded"
    return bundled_images(bundle)


def tag(run, name, *flags, **options):
    return run("show", name, "--json", *flags, **options).json()["tag"]


@each_release("bundle.tar.gz")
def test_a_loaded_bundle_keeps_its_tag_until_its_image_is_edited(imgkit, stored, stub_engine):
    bundled = load(imgkit, stored("bundle"))[JOB]
    assert contents(imgkit.folder / "models/acme/tiny") == WEIGHTS
    assert tag(imgkit, JOB, "--set", "container.env.A=1") == bundled
    assert tag(imgkit, JOB, "--set", "image.env.A=1") != bundled
    (copied,) = imgkit.folder.glob("recipes/bundled/files/*/*/note")
    for path in (copied, imgkit.folder / "patches/mine/note", imgkit.folder / "templates/mine.j2"):
        text = path.read_text()
        path.write_text(text.replace("copied", "x").replace("patched", "x").replace("me", "x"))
        assert tag(imgkit, JOB) != bundled, path
        path.write_text(text)
    assert tag(imgkit, JOB) == bundled


@each_release("bundle.tar.gz")
def test_an_update_follows_a_releases_bundle(imgkit, stored, stub_engine):
    bundled = load(imgkit, earlier := stored("bundle"))[JOB]
    assert read_earlier(earlier).contents.images[bundled].layers
    imgkit.env["HF_HUB_OFFLINE"] = "1"
    update = pack(imgkit, JOB, since=earlier, overrides=["container.env.NEW=1"])
    assert not [name for name in files_of(update) if name.endswith(".safetensors")]
    imgkit("load", update)
    assert "NEW=1" in imgkit("run", JOB, "--dry-run").stdout


@pytest.mark.slow
@pytest.mark.parametrize("loaded_by", ["today's release", "a later release"])
@each_release("shipped-parent-bundle.tar.gz")
def test_a_loaded_bundle_keeps_its_tag_after_an_upgrade(
    imgkit, stored, stub_engine, later, loaded_by
):
    loader = later if loaded_by == "a later release" else {}
    for sample in ("bundle", "shipped-parent-bundle"):
        ((name, bundled),) = load(imgkit.process, stored(sample), env=loader).items()
        assert tag(imgkit.process, name, env=later) == bundled
    assert "LATER=1" in imgkit.process("render", JOB, env=later).stdout


@pytest.mark.engine
@each_release("bundle.tar.gz")
def test_a_bundle_runs_with_no_build(imgkit, stored, engine, later, with_cat):
    imgkit.env["HF_HUB_OFFLINE"] = "1"
    images = load(imgkit, stored("bundle")) | load(imgkit, stored("shipped-parent-bundle"))
    for runner in ({}, later):
        ran = imgkit.process("run", JOB, *with_cat, env=runner)
        assert ran.stdout.endswith('copied{"model_type": "llama"}\n')
        assert "Building" not in ran.stderr
        built = imgkit.process("build", *images, "--json", env=runner).json()
        statuses = {each["image"]: each["status"] for each in built}
        assert statuses == dict.fromkeys(images.values(), "unchanged")


@pytest.mark.engine
@each_release("wheels-bundle.tar.gz")
def test_a_bundle_of_wheels_builds_with_no_network(imgkit, stored, python_id):
    offline = "{version: 1, pip: {find_links: wheels, no_index: true}, build_network: none}"
    imgkit.write("imgkit.yaml", offline)
    (name,) = load(imgkit, stored("wheels-bundle"))
    (built,) = imgkit("build", name, "--json").json()
    assert built["status"] == "built"
    show_version = ("python3", "-c", "import top; print(top.VERSION)")
    assert docker("run", "--rm", built["image"], *show_version) == "1.0"


def unpack_loaded_project(imgkit, stored):
    """As the release left it, with its notes, after a `load` with the umask 077."""
    unpack = ["tar", "-xpf", stored("dockerfile-loaded"), "--no-same-owner"]
    subprocess.run(unpack, cwd=imgkit.folder, check=True)


@pytest.mark.parametrize("loaded_by", ["that release", "today's release"])
@each_release("dockerfile-bundle.tar.gz")
def test_an_own_dockerfile_keeps_its_tag_until_its_context_is_edited(
    imgkit, stored, stub_engine, loaded_by
):
    bundle = stored("dockerfile-bundle")
    if loaded_by == "that release":
        unpack_loaded_project(imgkit, stored)
    else:
        load(imgkit, bundle)
    bundled = bundled_images(bundle)[DOCKERFILE]
    assert tag(imgkit, DOCKERFILE) == bundled
    imgkit.write(f"recipes/bundled/files/{DOCKERFILE}/context/app/main", "edited")
    assert tag(imgkit, DOCKERFILE) != bundled


@pytest.mark.engine
@each_release("dockerfile-bundle.tar.gz")
def test_a_bundle_with_an_own_dockerfile_runs(imgkit, stored, engine, with_cat, tmp_path):
    today = Imgkit(tmp_path / "loaded today")
    today.env |= imgkit.env
    load(today, stored("dockerfile-bundle"))
    unpack_loaded_project(imgkit, stored)
    for site in (today, imgkit):
        ran = site("run", DOCKERFILE, *with_cat)
        assert ran.stdout.endswith("main\nkey\n")
        assert "Building" not in ran.stderr
