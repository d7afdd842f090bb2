"""The lock's record of a pushed image: who names it, and when it is dropped."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from builder import Workspace
from builder.build.records import record_push
from builder.common.reporting import SILENT
from builder.dockerfile.lock import Lock, read_lock
from tests.signing.conftest import STAMP
from tests.signing.pushing import as_another_host, push, stamp
from tests.support.images import docker, has_image
from tests.support.needs import free_port
from tests.support.registries import shell_recipe

DIGEST, OTHER = ("sha256:" + letter * 64 for letter in "de")
SITE = "version: 1\nregistry: registry.test/team\n"


def record(imgkit, name, digest=DIGEST, overrides=()):
    workspace = Workspace(imgkit.folder, imgkit.environ())
    plan = workspace.build_plan(workspace.recipe(name, overrides))
    record_push(workspace, plan, digest, (), SILENT)
    return str(plan.identity.pushed_name(workspace.site))


def recorded(imgkit):
    return read_lock(imgkit.folder).pushed


@pytest.mark.parametrize("name", ["k100-qwen3-8b", "mine"])
def test_every_export_names_the_digest_and_no_stale_record_is_used(imgkit, name):
    imgkit.write("imgkit.yaml", SITE)
    keys = {"extends": "vllm-cpu", "model": {"source": "hf://acme/tiny"}}
    imgkit.write("recipes/mine.yaml", json.dumps({"version": 1, **keys}))
    imgkit.write("stacks/prod.yaml", f"version: 1\nservers: [{name}]\n")
    tag = imgkit("show", name, "--json").json()["tag"]
    image = f"{record(imgkit, name)}@{DIGEST}"
    assert image.startswith("registry.test/team/")
    assert imgkit("show", name, "--json").json()["tag"] == tag
    for format in ("script", "systemd", "quadlet", "compose", "k8s"):
        assert image in imgkit("export", name, "--format", format).stdout
    gateway = f"{record(imgkit, 'gateway', OTHER)}@{OTHER}"
    text = imgkit("export", "prod", "--format", "k8s").stdout
    assert f'image: "{image}"' in text and f'image: "{gateway}"' in text
    assert image in imgkit("run", name, "--dry-run").stdout

    assert DIGEST not in imgkit("run", name, "--dry-run", "--base", "other:1").stdout
    imgkit.write("imgkit.yaml", SITE.replace("team", "other"))
    assert DIGEST not in imgkit("run", name, "--dry-run").stdout


def test_one_copy_serves_every_recipe_of_that_published_image(imgkit):
    imgkit.write("imgkit.yaml", SITE)
    imgkit.write("recipes/mine.yaml", "version: 1\nextends: vllm-cpu\nmodel: {source: hf://a/b}\n")
    imgkit.write("recipes/other.yaml", "version: 1\nextends: mine\n")
    assert f"{record(imgkit, 'mine')}@{DIGEST}" in imgkit("run", "other", "--dry-run").stdout


def test_a_record_goes_once_no_recipe_has_its_tag(imgkit):
    imgkit.write("imgkit.yaml", SITE)
    name = shell_recipe(imgkit, "base:1")
    twin = record(imgkit, shell_recipe(imgkit, "base:2", suffix="-twin", name=name))
    plain = record(imgkit, name)
    overridden = record(imgkit, name, overrides=["image.base=base:3"])
    assert set(recorded(imgkit)) == {twin, plain, overridden}
    edited = record(imgkit, shell_recipe(imgkit, "base:4"))
    assert set(recorded(imgkit)) == {twin, edited}
    assert (imgkit.folder / "imgkit.lock").read_text() == read_lock(imgkit.folder).text()


@pytest.mark.parametrize(
    "text",
    [
        "# Ask ops first.\nversion: 1  # of the format\nmodels: {}",
        "\ufeff# Ask ops first.\r\nversion: 1  # of the format\r\n",
        f"version: 1\npushed: # Ask ops first.\n  a:c: {OTHER}  # of the format\n\nmodels: {{}}\n",
        f"---\nversion: 1\n# Ask ops first.\npushed: {{'a/b:c': '{OTHER}'}} # of the format\n",
    ],
)
def test_a_users_comments_stay(imgkit, text):
    imgkit.write("imgkit.yaml", SITE)
    lock = imgkit.write("imgkit.lock", text.encode())
    before = recorded(imgkit)
    name = record(imgkit, shell_recipe(imgkit, "base:1"))
    assert recorded(imgkit) == before | {name: DIGEST}
    assert "# Ask ops first.\n" in lock.read_text() and "# of the format\n" in lock.read_text()


def test_a_lock_that_cannot_be_edited_in_place_is_rewritten_unless_it_has_comments(imgkit):
    imgkit.write("imgkit.yaml", SITE)
    lock = imgkit.write("imgkit.lock", "{version: 1}  # mine\n")
    record(imgkit, name := shell_recipe(imgkit, "base:1"))
    assert lock.read_text() == "{version: 1}  # mine\n"
    lock.write_text("{version: 1}\n")
    assert read_lock(imgkit.folder) == Lock()
    assert {record(imgkit, name): DIGEST} == recorded(imgkit)


def test_parallel_pushes_keep_each_others_records(imgkit):
    imgkit.write("imgkit.yaml", SITE)
    names = [shell_recipe(imgkit, "base:1", suffix=f"-{number}") for number in range(6)]
    with ThreadPoolExecutor(len(names)) as pool:
        images = set(pool.map(lambda name: record(imgkit, name), names))
    assert set(recorded(imgkit)) == images and len(images) == len(names)


@pytest.mark.engine
def test_what_was_pushed_is_what_runs_until_it_is_built_again(imgkit, registry, recipe):
    first = push(imgkit, recipe)
    image, wanted = first["image"], stamp(first["image"])
    assert recorded(imgkit) == {image: first["digest"]}
    lock = (imgkit.folder / "imgkit.lock").read_bytes()
    registry.requests.clear()
    assert wanted in imgkit("run", recipe).stdout
    assert registry.requests == []

    imgkit("build", recipe, "--force")
    assert recorded(imgkit) == {}
    assert stamp(image) in imgkit("run", recipe).stdout and stamp(image) != wanted
    second = push(imgkit, recipe, "--force")
    assert recorded(imgkit) == {image: second["digest"]}

    # Another clone has the first record, and neither the moved tag nor the local twin changes it.
    imgkit.write("imgkit.lock", lock)
    assert wanted in imgkit("run", recipe).stdout
    as_another_host(imgkit, keeps_lock=True)
    registry.kill()
    assert "records this digest" in imgkit("run", recipe, code=1).stderr
    assert not has_image(image)


@pytest.mark.stack
@pytest.mark.long
def test_a_push_restarts_no_server(imgkit, registry, busybox):
    serve = {"server": "command", "command": ["httpd", "-f", "-p", "8000"], "port": 8000}
    image = {"base": busybox, "steps": [{"run": f"echo {imgkit.unique} > /index.html"}]}
    recipe = imgkit.recipe({"image": image, "serve": serve | {"health": "/"}})
    run = ("run", recipe, "--detach", "--port", free_port())
    imgkit(*run)
    push(imgkit, recipe)
    assert "already running" in imgkit(*run, "--replace").stderr


@pytest.mark.engine
def test_a_loaded_image_runs_with_no_registry_until_it_is_pushed(imgkit, registry, recipe):
    pushed = push(imgkit, recipe)
    wanted = stamp(pushed["image"])
    imgkit("bundle", recipe, "-o", "out.tar")
    as_another_host(imgkit, keeps_lock=True)
    registry.requests.clear()
    imgkit("load", "out.tar")
    assert wanted in imgkit("run", recipe).stdout
    assert "@sha256" not in imgkit("export", recipe, "--format", "compose").stdout
    assert registry.requests == []
    assert push(imgkit, recipe)["digest"] in imgkit("export", recipe, "--format", "compose").stdout


@pytest.mark.engine
def test_a_published_image_is_copied_and_the_copy_runs(imgkit, registry, busybox):
    vendor, name = f"{registry.host}/vendor/{imgkit.unique}:1", f"{imgkit.unique}-copy"
    source = shell_recipe(imgkit, busybox, STAMP)

    def publish():
        push(imgkit, source, "--force", "--tag", vendor)
        made = stamp(vendor)
        as_another_host(imgkit, keeps_lock=True)
        return made

    wanted = publish()
    serve = {"server": "command", "command": ["cat", "/made"]}
    imgkit.recipe({"image": {"base": vendor, "as_is": True}, "serve": serve}, name)
    copied = push(imgkit, name, "--tag", "latest")
    assert copied["image"].startswith(f"{registry.host}/team/{name}:")
    assert copied["tags"] == [f"{registry.host}/team/{name}:latest"]
    assert copied["digest"] == registry.digest(copied["image"]) == registry.digest(vendor)
    (imgkit.folder / "imgkit.lock").unlink()
    assert "pushed" not in push(imgkit, name)
    unlocked = (imgkit.folder / "imgkit.lock").read_bytes()
    imgkit("lock", name)
    assert f"/team/{name}:" in imgkit("run", name, "--dry-run").stdout
    imgkit.write("imgkit.lock", unlocked)

    newer = publish()
    registry.requests.clear()
    assert push(imgkit, name)["digest"] == copied["digest"]
    assert wanted in imgkit("run", name).stdout
    assert not any("/vendor/" in line for line in registry.requests)
    imgkit("bundle", name, "-o", "out.tar")
    docker("rmi", vendor)

    (imgkit.folder / "imgkit.lock").unlink()
    assert "not a copy of today's" in push(imgkit, name, code=1)["error"]
    assert push(imgkit, name, "--pull")["digest"] == registry.digest(vendor)
    assert newer in imgkit("run", name).stdout
