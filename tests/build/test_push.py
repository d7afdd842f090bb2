"""`build --push` against a real registry with a password."""

import signal
import threading

import pytest

from tests.support.images import docker, has_image
from tests.support.registries import PASSWORD, log_in, serve_registry, shell_recipe

pytestmark = pytest.mark.engine

STAMP = "cat /proc/sys/kernel/random/uuid > /made"


@pytest.fixture
def registry(imgkit, tmp_path, monkeypatch):
    monkeypatch.setattr("builder.engine.registry.RETRY_PAUSES", (0, 0))
    yield from serve_registry(imgkit, tmp_path / "registry")


@pytest.fixture
def recipe(imgkit, busybox):
    return shell_recipe(imgkit, busybox, STAMP)


def push(imgkit, *arguments):
    [result] = imgkit("build", *arguments, "--push", "--json").json()
    return result


def test_what_is_pushed_is_never_built_or_pushed_again(imgkit, registry, recipe):
    first = push(imgkit, recipe)
    image = first["image"]
    assert image.startswith(f"{registry.host}/team/{recipe}:")
    assert (first["status"], first["pushed"]) == ("built", True)
    assert first["digest"] == registry.digest(image)
    stamp = docker("run", "--rm", "--network=none", image, "cat", "/made")

    docker("rmi", "--force", docker("images", "--quiet", image))
    registry.requests.clear()
    assert push(imgkit, recipe) == {
        "recipe": recipe, "image": image, "status": "unchanged", "digest": first["digest"],
    }  # fmt: skip
    assert not has_image(image)
    assert registry.writes() == []

    elsewhere = imgkit("run", recipe)
    assert stamp in elsewhere.stdout
    assert "Pulling" in elsewhere.stderr and "Building" not in elsewhere.stderr

    # It came by its digest, which some stores keep as one more name.
    pulled = docker("images", "--quiet", "--no-trunc", image)
    shell_recipe(imgkit, "other:1")
    imgkit.write("imgkit.lock", "version: 1\n")
    imgkit("prune", "--yes")
    assert pulled not in docker("images", "--all", "--quiet", "--no-trunc")


def test_an_image_built_earlier_is_pushed_without_a_build(imgkit, registry, recipe):
    image, status = imgkit("build", recipe).stdout.split()
    assert (status, registry.digest(image)) == ("built", None)
    assert imgkit("build", recipe, "--push").stdout == f"{image} unchanged, pushed\n"
    assert registry.digest(image)


def test_a_later_tag_names_the_registrys_image_not_a_local_twin(imgkit, registry, recipe):
    first = push(imgkit, recipe)
    imgkit("build", recipe, "--force")
    tagged = push(imgkit, recipe, "--tag", "v1")
    assert tagged["tags"] == [f"{registry.host}/team/{recipe}:v1"]
    assert registry.digest(tagged["tags"][0]) == tagged["digest"] == first["digest"]
    assert "pushed" not in push(imgkit, recipe, "--tag", "v1")

    forced = push(imgkit, recipe, "--tag", "v1", "--force")
    assert forced["digest"] != first["digest"]
    assert registry.digest(first["image"]) == registry.digest(tagged["tags"][0]) == forced["digest"]


def test_with_no_registry_only_a_whole_name_is_pushed(imgkit, registry, recipe):
    (imgkit.folder / "imgkit.yaml").unlink()
    for flags in ([], ["--tag", "latest"]):
        refused = imgkit("build", recipe, "--push", *flags, code=2)
        assert "no registry to push to" in refused.stderr
    name = f"{registry.host}/{recipe}:1"
    assert push(imgkit, recipe, "--tag", name)["digest"] == registry.digest(name)
    assert "pushed" not in push(imgkit, recipe, "--tag", name)


@pytest.mark.parametrize("login", ["wrong", "none"])
def test_a_bad_login_fails_before_the_build(imgkit, registry, recipe, login):
    log_in(imgkit, registry.host if login == "wrong" else "127.0.0.1:1", password="mistyped-pass")
    result = imgkit("build", recipe, "--push", "--json", code=1)
    assert [(each["status"], each["digest"]) for each in result.json()] == [("failed", None)]
    assert f"docker login {registry.host}" in result.stderr
    assert "Building" not in result.stderr and "trying again" not in result.stderr
    assert "mistyped-pass" not in result.stderr + result.stdout


def test_a_registry_that_is_down_does_not_stop_a_plain_build(imgkit, registry, recipe):
    registry.kill()
    result = imgkit("build", recipe)
    assert result.stdout.endswith(" built\n")
    assert "building it here instead" in result.stderr


def test_a_registry_killed_mid_push_is_a_failure(imgkit, registry, recipe):
    # Between the layers and the manifest: the engine itself retries a layer for 50 seconds.
    registry.on_request = lambda line: (
        line.startswith("PUT") and "/manifests/" in line and registry.kill()
    )
    result = imgkit("build", recipe, "--push", "--json", code=1)
    [failed] = result.json()
    assert (failed["status"], failed["digest"]) == ("failed", None)
    assert result.stderr.count("trying again") == 2
    assert PASSWORD not in result.stderr

    registry.on_request = lambda line: None
    registry.start()
    assert registry.digest(failed["image"]) is None
    assert push(imgkit, recipe)["digest"] == registry.digest(failed["image"])


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_push_that_was_cut_short_works_the_second_time(imgkit, registry, recipe, number, code):
    uploading, released = threading.Event(), threading.Event()

    def hold(line):
        if line.startswith("PATCH"):
            uploading.set()
            released.wait(60)

    registry.on_request = hold
    with imgkit.spawn("build", recipe, "--push") as child:
        assert uploading.wait(60)
        child.send_signal(number)
        out, err = child.communicate(timeout=60)
    assert (child.returncode, out) == (code, "")
    assert "Traceback" not in err and "Pushed 127" not in err
    assert not any("/manifests/" in line for line in registry.writes())
    released.set()
    second = push(imgkit, recipe)
    assert second["status"] == "unchanged"
    assert second["digest"] == registry.digest(second["image"])
