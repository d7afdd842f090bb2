"""`--builder buildx`, with the real program and the engine's BuildKit."""

import gzip
import io
import os
import signal
import subprocess
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support.images import docker, has_image
from tests.support.needs import program
from tests.support.registries import PASSWORD, basic, shell_recipe

pytestmark = pytest.mark.engine

BUILDX = ("--builder", "buildx")
SECRET = "index-pass-91c4e7"
WHEEL = "private_package-1.0-py3-none-any.whl"


@pytest.fixture(autouse=True)
def buildx(imgkit):
    folder = Path(program("docker-buildx")).parent
    imgkit.env["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"
    imgkit.env["BUILDX_CONFIG"] = imgkit.folder / ".buildx"


def wheel():
    archive, info = io.BytesIO(), "private_package-1.0.dist-info"
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("private_package.py", "print('installed')\n")
        files.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: private-package\nVersion: 1.0\n"
        )
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"{info}/RECORD", "")
    return archive.getvalue()


class PrivateIndex(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.headers["Authorization"] == f"Basic {basic('ci', SECRET)}"
        page = f'<!DOCTYPE html><a href="/simple/{WHEEL}">{WHEEL}</a>'.encode()
        self.send_response(200 if is_known else 401)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        if is_known:
            self.wfile.write(wheel() if self.path.endswith(".whl") else page)

    def log_message(self, *_):
        pass


@pytest.fixture
def index(imgkit):
    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateIndex) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        imgkit.write("imgkit.yaml", "version: 1\nbuild_network: host\n")
        imgkit.env["PIP_INDEX_URL"] = f"http://ci:{SECRET}@127.0.0.1:{server.server_port}/simple"
        yield
        server.shutdown()


def saved_files(image):
    """The bytes of each layer, manifest and configuration in `docker save`."""
    with (
        subprocess.Popen(["docker", "save", image], stdout=subprocess.PIPE) as save,
        tarfile.open(fileobj=save.stdout, mode="r|") as tar,
    ):
        for member in tar:
            if member.isfile():
                data = tar.extractfile(member).read()
                yield gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def test_a_password_is_used_and_is_in_no_layer_history_label_or_log(imgkit, tiny_python, index):
    steps = [{"pip": {"packages": ["private-package"], "env": {"TEST": imgkit.unique}}}]
    serve = {"server": "command", "command": ["true"]}
    recipe = imgkit.recipe({"image": {"base": tiny_python, "steps": steps}, "serve": serve})
    result = imgkit("build", recipe, *BUILDX, "--json")
    image = result.json()[0]["image"]
    run = ["run", "--rm", "--network=none", image]
    assert docker(*run, "python3", "-c", "import private_package") == "installed"
    [log] = (imgkit.folder / ".state").rglob("*.log")
    assert "type=cache,target=/root/.cache/pip" in log.read_text()
    texts = [result.stdout, result.stderr, log.read_text()]
    texts += [docker("history", "--no-trunc", image), docker("inspect", image)]
    found = set()
    for data in (*map(str.encode, texts), *saved_files(image)):
        needles = (SECRET, basic("ci", SECRET), "print('installed')")
        found |= {needle for needle in needles if needle.encode() in data}
    assert found == {"print('installed')"}  # so the search did see inside the layers
    assert imgkit("build", recipe).stdout == f"{image} unchanged\n"


def test_the_classic_builder_refuses_a_password(imgkit, busybox, index):
    image = {"base": busybox, "steps": [{"pip": ["private-package"]}]}
    recipe = imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}})
    refused = imgkit("build", recipe, "--builder=sdk", code=2).stderr
    assert "--builder buildx" in refused
    assert SECRET not in refused


def test_a_step_that_prints_the_password_has_it_hidden(imgkit, busybox, index):
    python = imgkit.write("python", '#!/bin/sh\necho "index: $PIP_INDEX_URL"; exit 1\n')
    python.chmod(0o755)
    steps = [{"copy": {"from": "../python", "to": "/bin/python3"}}, {"pip": ["anything"]}]
    image = {"base": busybox, "python": "python3", "steps": steps}
    recipe = imgkit.recipe({"image": image, "serve": {"server": "command", "command": ["true"]}})
    result = imgkit("build", recipe, *BUILDX, "--json", code=1)
    [log] = (imgkit.folder / ".state").rglob("*.log")
    assert "index: http://ci:***@" in result.stderr
    assert SECRET not in result.stdout + result.stderr + log.read_text()


def test_a_failed_step_is_traced_to_its_line_of_the_recipe(imgkit, busybox):
    recipe = imgkit.recipe(f"""\
        version: 1
        target: cpu
        serve: {{server: command, command: ["true"]}}
        image:
          base: {busybox}
          env: {{TEST: {imgkit.unique}}}
          steps:
            - run: echo all is well
            - run: echo "out of luck in $TEST" >&2; exit 7
            - run: echo never
    """)
    result = imgkit("build", recipe, *BUILDX, "--json", code=1)
    error = result.stderr[result.stderr.index("error:") :]
    assert f"{recipe}.yaml:9: 'Step 2: run' failed with exit code 7" in error
    assert f"| out of luck in {imgkit.unique}" in error and "all is well" not in error
    assert not has_image(result.json()[0]["image"])


def test_a_push_leaves_a_cache_that_the_next_build_reads(imgkit, busybox, registry):
    recipe = shell_recipe(imgkit, busybox, "echo 1 > /made")
    [first] = imgkit("build", recipe, *BUILDX, "--push", "--json").json()
    cache = f"{registry.host}/team/{recipe}:buildcache"
    assert registry.digest(cache) == first["digest"]
    assert not has_image(cache)
    assert any(b"moby.buildkit.cache.v0" in data for data in saved_files(first["image"]))

    docker("rmi", first["image"])
    registry.requests.clear()
    shell_recipe(imgkit, busybox, "echo 1 > /made", "echo 2 >> /made")
    result = imgkit("build", recipe, *BUILDX)
    configuration = f"GET /v2/team/{recipe}/blobs/sha256:"
    assert any(line.startswith(configuration) for line in registry.requests)
    assert PASSWORD not in result.stderr


def test_an_interrupt_ends_buildx_too(imgkit, busybox):
    recipe = shell_recipe(imgkit, busybox, "echo asleep; sleep 300")
    with imgkit.spawn("build", recipe, *BUILDX, start_new_session=True) as child:
        assert any(line.strip() == "asleep" for line in child.stderr)
        child.send_signal(signal.SIGTERM)
        assert child.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(child.pid, 0)


def test_a_host_without_buildx_is_told_so(imgkit, busybox):
    recipe = shell_recipe(imgkit, busybox)
    result = imgkit("build", recipe, *BUILDX, code=3, env={"PATH": imgkit.folder})
    assert "buildx is not installed" in result.stderr
