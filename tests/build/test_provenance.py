"""`inspect`."""

import hashlib

import pytest
import yaml

from builder.inside.patcher.command import main as apply_patches
from builder.inside.patcher.receipts import RECEIPTS
from builder.patch import context_files
from tests.support.images import docker, import_busybox
from tests.support.registries import shell_recipe

pytestmark = pytest.mark.engine


def applied_receipt(imgkit):
    """The real applier, run on this host: a base with Python costs seconds a layer."""
    root = imgkit.write("app/a.txt", "old\n").parent
    edits = "[{file: a.txt, replace: old, with: new}]"
    patch = imgkit.write("fix/patch.yaml", f"version: 1\nwhy: 修复\nroot: {root}\nedits: {edits}\n")
    for name, content in context_files(patch.parent).items():
        imgkit.write(f"context/fix/{name}", content)
    folder = imgkit.folder
    assert apply_patches([f"{folder}/context/fix", f"--receipts={folder}/receipts"]) == 0
    return (folder / "receipts/fix.json").read_text()


def test_the_recipe_and_the_receipts_are_read_back(imgkit):
    files = {f"{RECEIPTS.relative_to('/')}/fix.json": applied_receipt(imgkit)}
    recipe = shell_recipe(imgkit, import_busybox(f"{imgkit.unique}-base:1", files), "true")
    [built] = imgkit("build", recipe, "--json").json()
    found = imgkit("inspect", recipe, "--json").json()
    assert (found["image"], found["id"]) == (built["image"], built["digest"])
    assert found["recipe"]["image"]["steps"] == [{"run": f"true # {imgkit.unique}"}]
    [receipt] = found["patches"]
    assert (receipt["patch"], receipt["why"]) == ("fix", "修复")
    hashes = [hashlib.sha256(text).hexdigest() for text in (b"old\n", b"new\n")]
    assert [[each["before"], each["after"]] for each in receipt["files"]] == [hashes]
    assert docker("ps", "--all", "--quiet", "--filter", f"ancestor={built['image']}") == ""


def test_a_pushed_image_speaks_for_itself_with_no_recipe_at_hand(imgkit, busybox, registry):
    recipe = shell_recipe(imgkit, busybox)
    [built] = imgkit("build", recipe, "--push", "--json").json()
    image = built["image"]
    # By id, since Podman keeps an image for its digest when its last tag goes.
    docker("rmi", "--force", docker("image", "inspect", "--format", "{{.Id}}", image))
    assert f"imgkit build {recipe}" in imgkit("inspect", recipe, code=1).stderr
    (imgkit.folder / f"recipes/{recipe}.yaml").unlink()
    assert "--pull" in imgkit("inspect", image, code=1).stderr
    found = yaml.safe_load(imgkit("inspect", image, "--pull").stdout)
    assert found["digests"] == [f"{image.rpartition(':')[0]}@{built['digest']}"]
    assert found["labels"]["org.opencontainers.image.version"] == image.rpartition(":")[2]
    assert (found["recipe"]["image"]["base"], found["patches"]) == (busybox, [])


def test_someone_elses_image_has_no_recipe(imgkit, busybox):
    found = imgkit("inspect", busybox, "--json").json()
    assert (found["recipe"], found["patches"]) == (None, [])


def test_a_damaged_receipt_is_named(imgkit):
    image = import_busybox(f"{imgkit.unique}:1", {"opt/imgkit/receipts/fix.json": "{"})
    assert "receipts/fix.json" in imgkit("inspect", image, code=1).stderr
