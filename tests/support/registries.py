"""A real registry on loopback, behind a password and a relay that can stop a push half-way."""

import base64
import json
import select
import socket
import socketserver
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import suppress

from tests.support.images import docker
from tests.support.needs import free_port, program

USER, PASSWORD = "ci", "registry-pass-7f3a"


def basic(user=USER, password=PASSWORD):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def log_in(imgkit, host, user=USER, password=PASSWORD):
    """What `docker login` leaves behind, in a folder of the test's own."""
    config = json.dumps({"auths": {host: {"auth": basic(user, password)}}})
    imgkit.env["DOCKER_CONFIG"] = imgkit.write(".docker/config.json", config).parent


class Registry:
    """`requests` holds each request line. `on_request` sees each before the registry does."""

    def __init__(self, folder, tls=None):
        self.requests = []
        self.on_request = lambda line: None
        self.port = free_port()
        folder.mkdir()
        users = subprocess.check_output([program("htpasswd"), "-Bbn", "-C4", USER, PASSWORD])
        (folder / "users").write_bytes(users)
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
            "http": {"addr": f"127.0.0.1:{self.port}", "secret": "kept-over-a-restart"},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
        }
        if tls:
            settings["http"]["tls"] = dict(zip(("certificate", "key"), map(str, tls), strict=True))
        self._config = folder / "config.yml"
        self._config.write_text(json.dumps(settings))
        self.start()
        self._relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._pass_on)
        self._relay.daemon_threads = True
        threading.Thread(target=self._relay.serve_forever, args=[0.01], daemon=True).start()
        self.host = f"127.0.0.1:{self._relay.server_address[1]}"

    def start(self):
        command = [program("docker-registry"), "serve", self._config]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(command, stdout=quiet, stderr=quiet)
        while self._process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise RuntimeError("the registry did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def close(self):
        self.kill()
        self._relay.shutdown()
        self._relay.server_close()

    def _pass_on(self, client, *_):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as registry:
            while True:
                source = select.select([client, registry], [], [])[0][0]
                if not (data := source.recv(1 << 16)):
                    return
                line = data.partition(b"\r\n")[0]
                if source is client and line.endswith(b" HTTP/1.1"):
                    self.requests.append(line.decode())
                    self.on_request(line.decode())
                (registry if source is client else client).sendall(data)

    def writes(self):
        return [line for line in self.requests if not line.startswith(("GET", "HEAD"))]

    def digest(self, image):
        """What the registry itself says that `image` is, or None."""
        try:
            with self._manifest(image, image.rpartition(":")[2]) as reply:
                return reply.headers["Docker-Content-Digest"]
        except urllib.error.HTTPError as error:
            assert error.code == 404
            return None

    def copy_tag(self, image, source, tag):
        """In the repository of `image`, point `tag` at the tag or digest `source`."""
        with self._manifest(image, source) as reply:
            self._manifest(image, tag, reply.read(), reply.headers["Content-Type"]).close()

    def _manifest(self, image, version, body=None, body_type=""):
        path = image.partition("/")[2].rpartition(":")[0]
        kinds = ("docker.distribution.manifest.v2", "oci.image.manifest.v1", "oci.image.index.v1")
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/v2/{path}/manifests/{version}",
            body,
            headers={
                "Authorization": f"Basic {basic()}",
                "Accept": ", ".join(f"application/vnd.{kind}+json" for kind in kinds),
                "Content-Type": body_type,
            },
            method="PUT" if body else "GET",
        )
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def serve_registry(imgkit, folder):
    """A fixture's body: the site's registry, with its login stored."""
    registry = Registry(folder)
    imgkit.write("imgkit.yaml", f"version: 1\nregistry: {registry.host}/team\n")
    log_in(imgkit, registry.host)
    yield registry
    registry.close()
    # A pull or a forced build takes an image's tag, and the usual clean-up goes by tags.
    ours = f"label=org.opencontainers.image.title={imgkit.unique}"
    if ids := docker("images", "--quiet", "--filter", ours).split():
        docker("rmi", "--force", *ids, check=False)


def shell_recipe(imgkit, base, *scripts, suffix="", **image):
    """A recipe whose steps no other test's layer cache holds."""
    steps = [{"run": f"{script} # {imgkit.unique}"} for script in scripts]
    recipe = {
        "image": {"base": base, "steps": steps, **image},
        "serve": {"server": "command", "command": ["cat", "/made"]},
    }
    return imgkit.recipe(recipe, imgkit.unique + suffix)
