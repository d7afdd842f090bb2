"""Updates of real images, applied by `load` and by start.sh."""

import os
import shutil
import subprocess

import pytest

from tests.bundle.releases import Releases, image_of, layers_in
from tests.bundle.samples import as_first_released, files_of, snapshot, start, unpack
from tests.support.images import docker, has_image, import_busybox
from tests.support.needs import program
from tests.weights.tiny_model import FIRST, contents, flip_a_byte

pytestmark = pytest.mark.engine

CLASSIC = {"DOCKER_BUILDKIT": "0"}


@pytest.fixture
def releases(imgkit, tmp_path):
    return Releases(imgkit, tmp_path / "near")


def forget(releases, *bundles):
    docker("rmi", "--force", *dict.fromkeys(map(image_of, bundles)), releases.base)


def test_load_applies_one_update_after_the_other(releases, far):
    full = as_first_released(releases.bundle("full"))
    patched = releases.bundle("patched", note="second")
    tuned = releases.bundle("tuned", says="again")
    assert max(layers_in(patched)) < 10_000
    assert "images.tar" not in files_of(tuned)
    forget(releases, full, patched)

    assert f"the image {image_of(full)}" in far("load", patched, code=2).stderr
    assert snapshot(far.folder) == {}
    far("load", full)
    full.unlink()
    assert "skipped" in far("load", tuned, code=2).stderr
    assert f"the image {image_of(tuned)}" in far("load", tuned, "--force", code=2).stderr
    assert "with the layers of the earlier images" in far("load", patched).stderr
    far("load", tuned)
    ran = far("run", releases.name)
    assert ran.stdout.endswith('second{"model_type": "llama"} again\n')
    assert "Building" not in ran.stderr

    # start.sh goes on from what `load` left.
    later = unpack(releases.bundle("later", says="later"))
    assert start(later, "--rm", SINCE=far.folder / "models").stdout.endswith("later\n")


@pytest.mark.stack
@pytest.mark.long
def test_an_old_index_alone_spares_the_layers_that_this_engine_knows(releases, far):
    releases.keys["image"]["steps"].reverse()
    full = as_first_released(releases.bundle("full"))
    releases.last = unpack(full) / "bundle.json"
    patched = releases.bundle("patched", note="second")
    assert max(layers_in(patched)) < 10_000
    forget(releases, full, patched)
    far("load", full)
    assert "earlier images" not in far("load", patched, "--on-conflict=replace").stderr
    assert "second" in far("run", releases.name).stdout


def test_the_script_applies_one_update_after_the_other(releases, tmp_path):
    bundles = [
        releases.bundle("full"),
        releases.bundle("patched", note="second", config="{}"),
        releases.bundle("tuned", says="again"),
    ]
    images = [image_of(each) for each in bundles]
    forget(releases, *bundles)
    site = tmp_path / 'a "disk", 1 $HOME [x]'
    full, patched, tuned = (unpack(each, site) for each in bundles)
    subprocess.run([program("shellcheck"), patched / "start.sh", tuned / "start.sh"], check=True)
    (tools := tmp_path / "bin").mkdir()
    subprocess.run([program("busybox"), "--install", "-s", tools], check=True)
    (tools / "docker").symlink_to(program("docker"))

    def on_busybox(folder, *arguments, **options):
        return start(folder, "--rm", *arguments, shell=[tools / "sh"], PATH=tools, **options)

    before = snapshot(site)
    assert f"  the image {images[0]}\n" in on_busybox(patched, code=2).stderr
    on_busybox(full)
    assert "skipped: the earlier bundle 'patched'" in on_busybox(tuned, code=2).stderr
    flip_a_byte(spoilt := next(full.rglob(FIRST)))
    assert f"/tiny/{FIRST}\n" in on_busybox(patched, code=2).stderr
    shutil.copy(releases.model / FIRST, spoilt)
    assert (snapshot(site), has_image(images[1])) == (before, False)

    assert on_busybox(patched).stdout == "second{}\n"
    shutil.rmtree(full)
    docker("rmi", images[0])
    assert start(tuned).stdout == "second{} again\n"  # whose container stays
    shutil.rmtree(patched)
    (model,) = tuned.glob("weights/_local/*/tiny")
    assert contents(model) == contents(releases.model)

    # Far from the others, it finds the weights through that container.
    later = unpack(releases.bundle("later", says="later"), tmp_path / "elsewhere")
    assert on_busybox(later).stdout == "second{} later\n"
    flip_a_byte(next(later.rglob(FIRST)))
    for flags in ([], ["--verify-only"]):
        assert f"{FIRST} is damaged" in on_busybox(later, *flags, code=2).stderr


@pytest.mark.stack
@pytest.mark.long
def test_a_name_that_has_moved_to_another_image(imgkit, far, tmp_path):
    """The second has only other settings. The third has another layer twice, too."""
    base, built = f"{imgkit.unique}/base:1", f"{imgkit.unique}/app:1"
    import_busybox(base, {"name": imgkit.unique})
    serve = {"server": "command", "command": ["sh", "-c", "echo $SAYS"]}
    name = imgkit.recipe({"image": {"base": built, "as_is": True}, "serve": serve})
    imgkit.write("context/large", os.urandom(100_000))
    steps = {"one": "", "two": "", "three": "COPY large /\nRUN rm /large\nCOPY large /\n"}
    since = []
    for says, more in steps.items():
        imgkit.write("context/Dockerfile", f"FROM {base}\n{more}ENV SAYS={says}\n")
        docker("build", "-t", built, imgkit.folder / "context", env=os.environ | CLASSIC)
        imgkit("bundle", name, "-o", tmp_path / f"{says}.tar", *since)
        since = ["--since", tmp_path / f"{says}.tar"]

    docker("rmi", built, base)
    for says in steps:
        assert start(unpack(tmp_path / f"{says}.tar"), "--rm").stdout == f"{says}\n"
    docker("rmi", built)
    for says in steps:
        far("load", tmp_path / f"{says}.tar")
        assert far("run", name).stdout.endswith(f"{says}\n")
