"""An engine that gives recorded replies, for what only Docker 28 or Podman would say."""

import json
import re
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

# Cut down from the replies of Docker 28.5 with the containerd store, and of Podman 5.8.
CONTAINERD = {
    "GET /version": {"ApiVersion": "1.51", "Components": [{"Name": "Engine"}]},
    "GET /info": {
        "ServerVersion": "28.5.2",
        "Architecture": "x86_64",
        "DockerRootDir": "/var/lib/docker",
        "DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]],
        "Containerd": {"Address": "/var/run/docker/containerd/containerd.sock"},
        "CDISpecDirs": ["/etc/cdi", "/var/run/cdi"],
        "SecurityOptions": ["name=seccomp,profile=builtin"],
    },
}
PODMAN = {
    "GET /version": {"ApiVersion": "1.44", "Components": [{"Name": "Podman Engine"}]},
    "GET /info": {
        "ServerVersion": "5.8.6",
        "BuildahVersion": "1.43.2",
        "Architecture": "amd64",
        "DockerRootDir": "/var/lib/containers/storage",
        "CDISpecDirs": None,
        "SecurityOptions": ["name=seccomp,profile=default"],
    },
    "GET /containers/json": [],
}


def image(image_id, layers, *, labels=None, digests=()):
    rootfs = {"Layers": [f"sha256:{layer * 64}" for layer in layers]}
    config = {"Env": ["PATH=/bin"], "Labels": labels}
    return {"Id": image_id, "RootFS": rootfs, "Config": config, "RepoDigests": list(digests)}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        line = f"{self.command} {unquote(re.sub(r'^/v[0-9.]+', '', self.path))}"
        self.server.requests.append((line, body))
        self.server.last_headers = self.headers
        replies = reversed(self.server.replies.items())
        reply = next((r for pattern, r in replies if re.match(pattern, line)), None)
        reply = reply() if callable(reply) else reply
        reply = self.as_built_by_imgkit(line, reply)
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        if reply is None:
            status, reply = 404, {"message": "no such thing"}
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for part in reply if isinstance(reply, Iterator) else [reply]:
            data = part if isinstance(part, bytes) else json.dumps(part).encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if data else b"")
        with suppress(BrokenPipeError):  # a client may leave before the end
            self.wfile.write(b"0\r\n\r\n")

    def as_built_by_imgkit(self, line, reply):
        """An image under a recipe's tag is that recipe's, and so is one asked for by its digest."""
        if re.match(r"GET /images/.*/history", line):
            return [{"CreatedBy": "LABEL imgkit.image.fingerprint=..."}]
        if tag := re.search(r":([0-9a-f]{16})/json", line):
            self.server.fingerprint = tag[1]
        if (tag or "@sha256:" in line) and isinstance(reply, dict) and "Config" in reply:
            labels = {"imgkit.image.fingerprint": self.server.fingerprint}
            labels |= reply["Config"].get("Labels") or {}
            return reply | {"Config": reply["Config"] | {"Labels": labels}}
        return reply

    do_GET = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def scripted_engine(replies):
    """`replies` maps a pattern for "METHOD /path" to a body, a status and a body, or a function.

    The last match wins. The server's `requests` are each such a line and its body.
    A body that is an iterator is sent part by part.
    A function finds its request's headers in `last_headers`.
    """
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short
        socketserver.ThreadingUnixStreamServer(f"{folder}/engine", _Handler) as server,
    ):
        server.daemon_threads, server.block_on_close = True, False
        server.replies, server.requests, server.fingerprint = dict(replies), [], ""
        server.url = f"unix://{folder}/engine"
        server.asked = lambda start: [r for r in server.requests if r[0].startswith(start)]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
