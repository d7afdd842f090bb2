"""`imgkit diff`, and the packages of `imgkit inspect`."""

import json
import os

import pytest

from builder.inside.patcher.receipts import RECEIPTS
from tests.patch.folders import write_files
from tests.support.images import docker, import_busybox
from tests.support.tiny_python import SITE_PACKAGES

pytestmark = pytest.mark.engine

TOKEN = "hf_" + "k3" * 17
CHANGES = [
    "USER 1000",
    "ENV MODE=fast",
    f"ENV HF_TOKEN={TOKEN}",
    'ENTRYPOINT ["serve", "--api-key", "pass-7f3a"]',
]


def package(name, version):
    return {f"{SITE_PACKAGES}/{name}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"}


def receipt(name, digest):
    fields = {"version": 1, "patch": name, "why": f"Why {name}.", "digest": digest, "files": []}
    return {
        f"{RECEIPTS}/{name}.json": json.dumps(fields | {"package": None, "package_version": None})
    }


def alpine(version):
    return {"/lib/apk/db/installed": f"P:musl\nV:{version}\n\nP:zlib\nV:1.3-r0\n"}


@pytest.fixture(scope="module")
def images(tiny_python, tmp_path_factory):
    name = f"imgkit-test-diff-{os.urandom(4).hex()}"
    old = package("Torch", "2.9.0") | package("gone", "1") | alpine("1.2.4-r2")
    old |= receipt("merged", "1") | receipt("edited", "2") | receipt("kept", "3")
    new = package("Torch", "2.10.0") | package("my_fork", "0.3") | alpine("1.2.5-r0")
    new |= receipt("edited", "4") | receipt("kept", "3")
    new[f"{SITE_PACKAGES}/my_fork.dist-info/direct_url.json"] = "{}"
    for tag, files, changes in (("old", old, ["ENV MODE=slow"]), ("new", new, CHANGES)):
        root = write_files(tmp_path_factory.mktemp(tag), {k[1:]: v for k, v in files.items()})
        container = docker("create", tiny_python, "true")
        docker("cp", f"{root}/.", f"{container}:/")
        docker("commit", *(f"--change={each}" for each in changes), container, f"{name}:{tag}")
        docker("rm", container)
    yield f"{name}:old", f"{name}:new"
    docker("rmi", f"{name}:old", f"{name}:new", check=False)


def pairs(entries):
    return {each["name"]: (each["from"], each["to"]) for each in entries}


def test_packages_patches_and_settings_are_compared(imgkit, images):
    old, new = images
    recipe = imgkit.recipe({"image": {"base": new, "as_is": True}, "serve": {"server": "image"}})
    found = imgkit("diff", old, recipe, "--json").json()
    assert pairs(found["packages"]) == {
        "musl": ("1.2.4-r2", "1.2.5-r0"),
        "gone": ("1", None),
        "my-fork": (None, "0.3"),
        "torch": ("2.9.0", "2.10.0"),
    }
    assert pairs(found["patches"]) == {"edited": ("2", "4"), "merged": ("1", None)}
    assert found["patches"][1]["why"] == "Why merged."
    config = pairs(found["config"])
    sizes = tuple(int(docker("inspect", "--format={{.Size}}", each)) for each in images)
    assert config == {
        "command": (["true"], None),
        "entrypoint": (None, ["serve", "--api-key", "***"]),
        "env.HF_TOKEN": (None, "***"),
        "env.MODE": ("slow", "fast"),
        "size": sizes,
        "user": ("root", "1000"),
    }


def test_inspect_shows_the_user_and_on_request_the_packages(imgkit, images):
    assert imgkit("inspect", images[0], "--json").json()["user"] == "root"
    found = imgkit("inspect", images[1], "--packages", "--json").json()
    assert found["user"] == "1000"
    assert found["packages"]["apk"] == {"musl": "1.2.5-r0", "zlib": "1.3-r0"}
    assert found["packages"]["pip"] == {"my-fork": "0.3", "torch": "2.10.0", "vendored": "1.0"}


def test_an_image_does_not_differ_from_itself(imgkit, busybox):
    assert "the same" in imgkit("diff", busybox, busybox).stdout
    assert "--pull" in imgkit("diff", busybox, f"{imgkit.unique}:absent", code=1).stderr


def test_a_base_is_found_under_its_mirrors_name(imgkit, busybox):
    imgkit.write("imgkit.yaml", "version: 1\nmirrors: {vendor.example: imgkit-test}\n")
    name = busybox.replace("imgkit-test", "vendor.example")
    assert imgkit("inspect", name, "--json").json()["image"] == busybox


def test_an_image_that_cannot_run_is_not_taken_to_have_no_packages(imgkit, busybox):
    foreign = import_busybox(f"{imgkit.unique}:1", path="/nowhere")
    result = imgkit("diff", busybox, foreign, code=1)
    assert ["config", "env.PATH", "/bin", "/nowhere"] in map(str.split, result.stdout.splitlines())
    assert f"imgkit sbom {foreign}" in result.stderr
