"""No image is trusted for its tag alone, on the engine or in a real registry."""

import pytest

from builder.build.origin import mismatch
from tests.support.images import docker, has_image
from tests.support.registries import shell_recipe

LABELS = {"imgkit.image.fingerprint": "abc"}
OURS = "/bin/sh -c #(nop)  LABEL a=b imgkit.image.fingerprint=abc"


@pytest.fixture
def recipe(imgkit, busybox):
    return shell_recipe(imgkit, busybox, "echo mine > /made")


def tag_of(imgkit, recipe):
    return imgkit("show", recipe, "--json").json()["tag"]


def changed_copy(imgkit, source, name):
    """An image that has all the labels of `source`."""
    docker("run", "--network=none", "--name", imgkit.unique, source, "sh", "-c", "echo x > /made")
    docker("commit", imgkit.unique, name)
    docker("rm", imgkit.unique)


def plant(imgkit, image, tag):
    docker("tag", image, tag)
    docker("push", tag, env=imgkit.environ())
    docker("rmi", tag)


@pytest.mark.parametrize(
    ("labels", "steps", "expected"),
    [
        (LABELS, [OURS, "RUN a"], None),
        (LABELS, ["LABEL team=a", "LABEL imgkit.image.fingerprint=abc", "RUN a"], None),
        ({}, [], "imgkit did not build it"),
        ({"imgkit.image.fingerprint": "def"}, [OURS], "it was built from other inputs"),
        (LABELS, ["LABEL team=a", "ENV A=b", OURS], "it was changed after"),
        (LABELS, ["", OURS], "it was changed after"),
    ],
)
def test_what_an_image_says_of_itself(labels, steps, expected):
    reason = mismatch(labels, steps, "abc")
    assert reason.startswith(expected) if expected else reason is None


@pytest.mark.engine
def test_a_foreign_image_in_the_registry_is_neither_used_nor_replaced(
    imgkit, registry, recipe, busybox
):
    tag = tag_of(imgkit, recipe)
    plant(imgkit, busybox, tag)
    planted = registry.digest(tag)
    for flags in ([], ["--tag", "latest"], ["--pull"]):
        refused = imgkit("build", recipe, "--push", "--json", *flags, code=1)
        assert "is not the image of" in refused.stderr and refused.json()[0]["digest"] is None
    ran = imgkit("run", recipe)
    assert ran.stdout.endswith("mine\n") and "imgkit did not build it" in ran.stderr
    assert registry.digest(tag) == planted

    changed_copy(imgkit, tag, f"{imgkit.unique}:changed")
    plant(imgkit, f"{imgkit.unique}:changed", tag)
    docker("rmi", f"{imgkit.unique}:changed")
    assert "changed after imgkit built it" in imgkit("build", recipe, "--push", code=1).stderr
    [forced] = imgkit("build", recipe, "--push", "--force", "--json").json()
    assert forced["digest"] == registry.digest(tag) != planted


@pytest.mark.engine
def test_where_only_the_engine_reaches_the_registry(imgkit, registry, recipe, monkeypatch):
    def unreachable(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("builder.engine.registry_http.RegistryClient._send", unreachable)
    other = ("--set", "image.env.A=1")
    [first] = imgkit("build", recipe, *other, "--push", "--json").json()
    plant(imgkit, first["image"], tag_of(imgkit, recipe))
    docker("rmi", first["image"])
    assert "from other inputs" in imgkit("build", recipe, "--push", code=1).stderr
    assert imgkit("build", recipe, *other, "--push").stdout.endswith(" unchanged\n")


@pytest.mark.engine
def test_a_foreign_image_on_the_engine_is_neither_used_nor_lost(imgkit, recipe, tmp_path):
    tag = imgkit("build", recipe).stdout.split()[0]
    changed_copy(imgkit, tag, tag)
    changed = docker("inspect", "--format={{.Id}}", tag)
    for command in (["build"], ["run"], ["inspect"], ["bundle", "-o", tmp_path / "b.tar"]):
        assert "changed after imgkit built it" in imgkit(*command, recipe, code=1).stderr
    assert docker("inspect", "--format={{.Id}}", tag) == changed

    docker("tag", tag, f"{imgkit.unique}:kept")
    assert imgkit("run", recipe).stdout.endswith("mine\n")
    assert docker("inspect", "--format={{.Id}}", f"{imgkit.unique}:kept") == changed


@pytest.mark.engine
def test_a_locked_push_checks_the_registrys_image_once(imgkit, registry, recipe, busybox):
    def push(code=0):
        return imgkit("build", recipe, "--locked", "--push", code=code)

    imgkit("lock", recipe)
    lock = imgkit.folder / "imgkit.lock"
    text = lock.read_text()
    lock.write_text(text.replace("resolved:\n", "resolved:\n      pip: {absent: '1'}\n"))
    docker("rmi", imgkit("build", recipe, "--push").stdout.split()[0])
    assert "pip absent is not installed" in push(code=1).stderr

    lock.write_text(text)
    tag = push().stdout.split()[0]
    docker("rmi", tag)
    registry.requests.clear()
    assert push().stdout == f"{tag} unchanged\n"
    assert not has_image(tag) and registry.writes() == []
    plant(imgkit, busybox, tag)
    assert "imgkit did not build it" in push(code=1).stderr
