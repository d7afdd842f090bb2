"""Bundles of stacks, started by `imgkit up` and by their own script."""

import json
import os
import shutil
import subprocess

import pytest

from builder.bundle.create import write_bundle
from builder.bundle.index import recipe_file
from builder.bundle.resolved import resolved_text
from builder.bundle.stacks import portable_stack
from builder.common.errors import InputError
from builder.common.reporting import SILENT
from builder.plan.launch import LaunchOptions
from builder.stack.schema import load_stack
from builder.workspace import Workspace
from tests.bundle.samples import NO_ENGINE, files_of, pack, rewrite, start, unpack
from tests.check import models
from tests.support.images import docker
from tests.support.needs import program
from tests.up.stacks import write_stack
from tests.up.talkers import FEW_PROBES, stack  # noqa: F401
from tests.up.traffic import KEY
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_model import safetensors

TINY = models.dense("Llama", 2, 64, 128, 4, 4, 1000)
PLAIN = """\
# A comment.
version: 1
gateway: {tls: {cert: tls/cert.pem, key: tls/key.pem}}
servers: [echo]
"""


@pytest.fixture
def packed(imgkit):
    """Packs a stack of one command with no engine, as wheels of images that install nothing."""
    serve = {"server": "command", "command": ["echo"], "port": 80}
    keys = {"image": {"base": "scratch"}, "serve": serve}
    imgkit.recipe(keys, "gateway")
    imgkit.recipe(keys | {"serve": serve | {"name": "echo"}}, "echo")
    imgkit.write("stacks/tls/key.pem", "the private key")

    def packing(text=PLAIN):
        imgkit.write("stacks/prod.yaml", text)
        workspace, output = Workspace(imgkit.folder, imgkit.environ()), imgkit.folder / "s.tar"
        stacks = [load_stack(workspace.project, "prod")]
        write_bundle(workspace, [], output, stacks=stacks, wheels=True, engine=NO_ENGINE)
        return output

    return packing


def test_only_a_bundle_with_a_stack_has_the_newer_format(imgkit, packed):
    new, old = (json.loads(files_of(p)["bundle.json"]) for p in (packed(), pack(imgkit, "echo")))
    assert (new["version"], new["stacks"]) == (2, ["prod"])
    assert (old["version"], "stacks" in old) == (1, False)


@pytest.mark.parametrize("own", ["stacks/prod.yaml", "stacks/prod.yml"])
def test_a_sites_own_stack_is_never_lost(far, packed, own):
    bundle, file = packed(), far.write(own, "mine")
    assert f"{own} differs" in far("load", bundle, code=2).stderr
    far("load", bundle, "--on-conflict=keep")
    assert [(each, each.read_text()) for each in file.parent.iterdir()] == [(file, "mine")]
    far("load", bundle, "--on-conflict=replace")
    assert [each.read_text() for each in file.parent.iterdir()] == [PLAIN]
    assert [each.read_text() for each in far.folder.glob(f".imgkit/replaced-*/{own}")] == ["mine"]
    assert "Wrote" not in far("load", bundle).stderr


@pytest.mark.parametrize(("name", "words"), [("../up", "not a stack's name"), ("b", "is missing")])
def test_an_index_with_a_wrong_stack(far, packed, name, words):
    files = files_of(bundle := packed())
    files["bundle.json"] = json.dumps(
        json.loads(files["bundle.json"]) | {"stacks": [name]}
    ).encode()
    rewrite(bundle, files)
    assert words in far("load", bundle, code=2).stderr


@pytest.mark.parametrize(
    "setting", ["model.source: ./stacks", "image.steps: '[{copy: {from: ./stacks, to: /s}}]'"]
)
def test_the_private_key_stays_behind(imgkit, packed, setting):
    imgkit.write("stacks/config.json", "{}")
    imgkit.write("stacks/model.safetensors", safetensors(8))
    assert b"the private key" not in packed().read_bytes()
    with pytest.raises(InputError, match="would hold the private key"):
        packed(PLAIN.replace("[echo]", "[{recipe: echo, set: {%s}}]" % setting))  # noqa: UP031


def test_models_that_share_a_card_still_fit_it_as_recipes(imgkit, far):
    for name in "ab":
        long = models.QWEN3_8B | {"max_position_embeddings": 262144}
        imgkit.write(f"{name}/config.json", json.dumps(long))
    write_stack(imgkit, "./a", "./b")
    workspace, hardware = Workspace(imgkit.folder, imgkit.environ()), "h100-80g:1"
    stack_file = load_stack(workspace.project, "prod")
    portable = portable_stack(workspace, stack_file, LaunchOptions(hardware=hardware), SILENT)
    far.write("stacks/prod.yaml", portable.file)
    for recipe in portable.recipes.values():
        far.write(recipe_file(recipe.name), resolved_text(recipe, far.folder).encode())
    here, there = (
        each("check", "prod", "--hardware", hardware, "--json").json()["servers"]
        for each in (imgkit, far)
    )
    for ours, theirs in zip(here, there, strict=True):
        assert theirs["recipe"] == f"prod-{ours['name']}"
        assert (theirs["name"], theirs["models"]) == (ours["name"], ours["models"])
        assert theirs["share"] == pytest.approx(ours["share"], abs=0.01)


@pytest.mark.engine
def test_a_stack_starts_at_a_site_with_no_network(imgkit, far, stack, tiny_python, tmp_path):  # noqa: F811
    files = {"config.json": json.dumps(TINY).encode(), "model.safetensors": safetensors(1024)}
    settings = {"image.base": tiny_python, "image.name": stack.name, "image.as_is": "false"}
    settings |= {"container.mounts": f"[{imgkit.folder}/code:/code:ro]"}
    settings |= {"container.workdir": "/code", "container.env.SAYS": "two"}
    stack.write("one", {"recipe": "hf://acme/tiny", "set": settings}, replicas=2, aliases=["$a'"])
    bundle = tmp_path / "b.tar"
    with FakeHub(files) as hub:
        reach = {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        written = imgkit("bundle", stack.name, "-o", bundle, "--json", env=reach).json()
    own_images = [image for image in written["images"] if stack.name in image]
    assert len(written["images"]) > len(own_images) > 0
    for name in ("models", "model"):
        shutil.rmtree(imgkit.folder / name)

    def answers():
        return [stack.ask(model).word for model in ("chat", "$a'", "tiny")]

    docker("rmi", *own_images)
    far.env |= {"HF_ENDPOINT": "http://127.0.0.1:9"}
    shutil.copytree(imgkit.folder / "code", far.folder / "code")
    assert {each["status"] for each in far("load", bundle, "--json").json()} == {"loaded"}
    said = far("up", stack.name, *FEW_PROBES).stderr
    assert "Building" not in said and "Fetching" not in said
    assert answers() == ["one", "one", "two"]
    far("down", stack.name)

    docker("rmi", *own_images)
    place = tmp_path / 'a "disk", 1 $HOME'
    place.mkdir()
    subprocess.run(["tar", "-xf", bundle], cwd=place, check=True)
    subprocess.run([program("shellcheck"), *place.rglob("*.sh")], check=True)
    (tools := tmp_path / "bin").mkdir()
    for tool in ("docker", "sh", "sed", "sha256sum"):
        (tools / tool).symlink_to(program(tool))

    def script(name, *arguments):
        env = {k: v for k, v in os.environ.items() if k == "HOME" or k.startswith("DOCKER_")}
        env |= {"PATH": str(tools), "IMGKIT_GATEWAY_KEYS": KEY}
        command = [tools / "sh", place / "b" / name, *arguments]
        return subprocess.run(command, env=env, cwd="/", capture_output=True, text=True)

    started = script("start.sh", "--detach")
    assert started.stdout == f"http://127.0.0.1:{stack.port}/v1\n", started.stderr
    assert answers() == ["one", "one", "two"]
    assert stack.ask(key="another").status == 401
    assert "runs already" in script("start.sh", "--no-verify").stderr
    assert stack.containers() == ["running always"] * 4
    assert script(f"launch/{stack.name}.sh", "stop").returncode == 0
    assert stack.containers() == []


@pytest.mark.stack
@pytest.mark.long
def test_a_stack_is_updated_by_load_and_by_the_script(imgkit, far, stack, tmp_path):  # noqa: F811
    full, update = tmp_path / "full.tar", tmp_path / "update.tar"
    stack.write("one")
    imgkit("bundle", stack.name, "-o", full)
    stack.write("two", replicas=2)
    imgkit("bundle", stack.name, "-o", update, "--since", full)
    assert update.stat().st_size < 100_000

    far.env |= {"IMGKIT_GATEWAY_KEYS": KEY}
    shutil.copytree(imgkit.folder / "code", far.folder / "code")
    for bundle, word in ((full, "one"), (update, "two")):
        far("load", bundle)
        far("up", stack.name, *FEW_PROBES)
        assert stack.ask().word == word
    far("down", stack.name)

    start(unpack(full), IMGKIT_GATEWAY_KEYS=KEY)
    folder = unpack(update)
    assert "export IMGKIT_GATEWAY_KEYS" in start(folder, "--replace", code=2).stderr
    assert stack.containers() == ["running always"] * 2
    start(folder, "--replace", IMGKIT_GATEWAY_KEYS=KEY)
    assert stack.ask().word == "two"
    assert stack.containers() == ["exited no"] * 2 + ["running always"] * 3
    start(folder, "--rollback")
    assert stack.ask().word == "one"
    assert stack.containers() == ["running always"] * 2
