"""start.sh puts a new server in the place of one that runs, and goes back."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count

import pytest

from tests.bundle.samples import start, unpack
from tests.support.images import BUSYBOX, docker
from tests.support.needs import program
from tests.support.web import on_the_engine, page, saying, status, web_server
from tests.weights.tiny_model import FILES, write

pytestmark = pytest.mark.engine

# Kills the whole script after a given number of the commands that change something.
KILLING_DOCKER = """#!/bin/sh
{0} "$@" || exit
case "$1 $2" in inspect* | ps* | *inspect | version* | exec*) exit ;; esac
echo $(($(cat {1}) - 1)) >{1}.new && mv {1}.new {1}
[ "$(cat {1})" != 0 ] || kill -9 0
"""


class Site:
    def __init__(self, imgkit, base, folder):
        self.imgkit, self.folder, self.serve = imgkit, folder, web_server()
        keys = {"image": {"base": base, "as_is": True}, "serve": self.serve}
        self.name = imgkit.recipe(keys | {"container": {"secrets": ["MY_KEY"]}})

    def bundle(self, says, *flags):
        output = self.folder / f"{says}.tar"
        self.imgkit("bundle", self.name, "-o", output, *saying(says), *flags)
        return unpack(output)

    def state(self):
        """What the server says, and its containers."""
        for _ in range(100):
            with suppress(OSError):
                said = page({"url": f"http://127.0.0.1:{self.serve['port']}"})
                return said, on_the_engine(self.imgkit)
            time.sleep(0.1)
        return None


@pytest.fixture
def site(imgkit, busybox, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "key")
    return Site(imgkit, busybox, tmp_path)


def test_a_server_is_replaced_and_comes_back(site):
    old, new, broken = map(site.bundle, ("old", "new", "crash"))
    assert "no earlier" in start(old, "--rollback", code=2).stderr
    start(old, "--detach", "--restart=always")
    assert "add --replace" in start(new, "--detach", code=2).stderr
    assert "export MY_KEY" in start(new, "--replace", code=2, MY_KEY="").stderr
    assert "so the earlier one runs again" in start(broken, "--replace", code=1).stderr
    assert site.state() == ("old", ["running always"])

    start(new, "--replace")
    assert site.state() == ("new", ["exited no", "running no"])
    start(new, "--rollback")
    assert site.state() == ("old", ["running always"])
    assert docker("volume", "ls", "--quiet", "--filter", f"name={site.name}") == ""


@pytest.mark.stack
@pytest.mark.long
@pytest.mark.parametrize("kill", [signal.SIGKILL, signal.SIGHUP])
def test_a_replacement_that_is_cut_short_loses_nothing(site, kill):
    old, slow = site.bundle("old"), site.bundle("slow", "--set=serve.health=/never")
    start(old, "--detach")
    command = ["sh", slow / "start.sh", "--replace"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as script:
        script.stdout.readline()  # the new container's id
        assert "is replacing" in start(old, "--replace", code=1).stderr
        os.killpg(script.pid, kill)
    if kill == signal.SIGKILL:
        new = site.bundle("new")
        assert "was cut short" in start(new, "--replace").stderr
        assert site.state()[0] == "new"
        start(new, "--rollback")
    assert site.state() == ("old", ["running no"])


def test_a_server_that_a_stop_would_delete_is_left_running(site):
    folder = site.bundle("old")
    start(folder, "--detach", "--rm")
    assert "no way back" in start(folder, "--replace", code=2).stderr
    assert site.state()[0] == "old"


def test_a_replacement_does_not_drop_a_key_in_silence(site):
    flags = ["--set=serve.server=vllm", "--set=serve.command=null", "--set=model.source=hf://a/b"]
    folder, name = site.bundle("old", "--no-weights", *flags), f"--name=imgkit-{site.name}"
    keyed = ("--label=imgkit.recipe", "--env=VLLM_API_KEY=key", BUSYBOX, "sleep", "600")
    docker("run", "--detach", name, *keyed)
    assert "export VLLM_API_KEY" in start(folder, "--replace", code=2, WEIGHTS=folder).stderr


def test_imgkit_goes_back_to_a_local_model_that_an_update_replaced(imgkit, far, busybox, tmp_path):
    model = write(tmp_path / "tiny", FILES)
    keys = {"image": {"base": busybox, "as_is": True}, "serve": web_server()}
    name = imgkit.recipe(keys | {"model": {"source": str(model), "path": "/m"}})
    imgkit("bundle", name, "-o", tmp_path / "full.tar")
    write(model, {"config.json": b"{}"})
    imgkit("bundle", name, "-o", tmp_path / "update.tar", "--since", tmp_path / "full.tar")
    for bundle in ("full.tar", "update.tar"):
        far("load", tmp_path / bundle)
        far("run", name, "--detach", "--replace")
    assert page(row := status(far, name), "/model") == "{}"
    far("rollback", name)
    assert page(row, "/model") == FILES["config.json"].decode()


@pytest.mark.stack
@pytest.mark.long
@pytest.mark.parametrize("again", ["--replace", "--rollback"])
def test_a_kill_after_any_docker_command_loses_nothing(site, tmp_path, again):
    old, new = site.bundle("old"), site.bundle("new", "--since", tmp_path / "old.tar")
    subprocess.run([program("busybox"), "--install", "-s", tmp_path], check=True)
    (tmp_path / "docker").write_text(KILLING_DOCKER.format(program("docker"), tmp_path / "left"))
    (tmp_path / "docker").chmod(0o755)
    start(old, "--detach", "--restart=always")
    for calls in count(1):
        (tmp_path / "left").write_text(str(calls))
        command = [tmp_path / "sh", new / "start.sh", "--replace"]
        env = os.environ | {"PATH": str(tmp_path)}
        if subprocess.run(command, env=env, start_new_session=True).returncode == 0:
            break
        if again == "--replace":
            start(new, "--replace")
            assert site.state()[0] == "new"
        start(new, "--rollback", code=None)  # at first there is nothing to go back from
        assert site.state() == ("old", ["running always"]), calls
    assert calls > 5
