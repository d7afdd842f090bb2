"""`prune` takes only what its project and state folder vouch for, so tests can share an engine."""

import os
import shutil

import pytest

from builder.common.reporting import SILENT
from builder.weights.folder import locked
from tests.support.cli import Imgkit
from tests.support.images import docker, has_image
from tests.support.web import web_server
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import FILES, FIRST

pytestmark = pytest.mark.engine


def unused(imgkit, kind):
    return [e["name"] for e in imgkit("prune", "--dry-run", "--json").json() if e["kind"] == kind]


def test_images(imgkit, write_recipe, tmp_path):
    def build(version):
        name = write_recipe({"env": {"VERSION": f"{imgkit.unique}{version}"}}, serve)
        return imgkit("build", name, "--json").json()[0]["image"]

    name, serve = imgkit.unique, web_server()
    kept = {reason: build(reason) for reason in ("tagged", "container", "base", "project")}
    docker("tag", kept["tagged"], f"{name}/mine:1")
    docker("create", "--name", f"{name}-mine", kept["container"], "true")
    other = Imgkit(tmp_path / "other")
    other.env = imgkit.env
    shutil.copytree(imgkit.folder / "recipes", other.folder / "recipes")
    other("build", name)
    child = {"image": {"base": kept["base"]}, "serve": serve}
    imgkit.recipe(child, f"{name}-child")
    # The user's own image, which has inherited our labels and even has our kind of tag.
    derived = f"{name}/{kept['container'].removeprefix('imgkit/')}"
    docker("commit", f"{name}-mine", derived)
    for reason in ("previous", "running"):
        kept[reason] = build(reason)
        imgkit("run", name, "--replace")
    old, kept["current"] = build("old"), build("current")

    assert unused(imgkit, "image") == [old]
    assert old in imgkit.process("prune", input="n\n").stdout
    assert "--yes" in imgkit.process("prune", code=2).stderr
    assert has_image(old)
    (removed,) = imgkit.process("prune", "--json", input="y\n").json()
    assert (removed["name"], removed["bytes"] > 1e6, has_image(old)) == (old, True, False)
    assert all(map(has_image, [*kept.values(), derived]))
    imgkit("rollback", name)

    imgkit("stop", name)
    imgkit("lock", name)
    (imgkit.folder / f"recipes/{name}.yaml").unlink()
    assert unused(imgkit, "image") == []
    (imgkit.folder / "imgkit.lock").unlink()
    assert {kept["previous"], kept["running"], kept["current"]} <= set(unused(imgkit, "image"))
    stranger = Imgkit(tmp_path / "stranger")
    assert unused(stranger, "image") == []


def test_weights_and_logs(imgkit, busybox):
    folder = imgkit.folder / "models/acme/tiny"
    size = sum(map(len, FILES.values()))
    with FakeHub(FILES) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        imgkit("fetch", "hf://acme/tiny")
        commit = hub.publish(FILES | {"config.json": b"{}"})
        imgkit("fetch", "hf://acme/tiny", "--update")
    (earlier,) = map(str, folder.parent.glob(".imgkit-revisions/tiny/*"))
    mine = [imgkit.write("models/me/tuned/config.json", "{}"), folder.with_name("copy")]
    shutil.copytree(folder, mine[1])
    assert unused(imgkit, "weights") == [str(folder), earlier]

    keys = {"image": {"base": busybox}, "serve": {"server": "command", "command": ["true"]}}
    name = imgkit.recipe(keys | {"model": {"source": "hf://acme/tiny"}})
    log = imgkit.write(f".state/imgkit/logs/run-{name}.log", "")
    (only,) = imgkit("prune", "--dry-run", "--json").json()
    assert (only["name"], only["bytes"] < size / 2) == (earlier, True)  # its shards are shared
    imgkit.recipe("version: 1\nmodel: [")
    assert "nothing is pruned" in imgkit("prune", "--yes", code=2).stderr
    (imgkit.folder / f"recipes/{name}.yaml").unlink()

    lock = imgkit.write("imgkit.lock", f'{{version: 1, models: {{"hf://acme/tiny": "{commit}"}}}}')
    assert unused(imgkit, "weights") == [earlier]
    lock.unlink()
    stack = imgkit.write("stacks/prod.yaml", "version: 1\nservers: ['hf://acme/tiny']")
    assert unused(imgkit, "weights") == [earlier]
    stack.unlink()
    docker("create", "--name", name, "--volume", f"{folder}:/m", busybox, "true")
    assert unused(imgkit, "weights") == []
    docker("rm", name)
    with locked(folder, SILENT):
        assert unused(imgkit, "weights") == [earlier]

    notes = imgkit.write(folder / "notes.md", "mine")
    assert "did not write notes.md" in imgkit("prune", "--dry-run").stderr
    notes.unlink()
    (folder / FIRST).write_bytes(bytes(len(FILES[FIRST])))
    assert unused(imgkit, "weights") == []
    (folder / FIRST).write_bytes(FILES[FIRST])

    removed = imgkit("prune", "--yes", "--json").json()
    assert [each["name"] for each in removed] == [str(folder), earlier, str(log)]
    assert sum(each["bytes"] for each in removed) > size
    assert (os.listdir(folder.parent), log.exists()) == (["copy"], False)
    assert all(path.exists() for path in mine)
