"""The gateway in a container, on a network of its own, and small servers behind it."""

import hashlib
import http.client
import ipaddress
import json
import shlex
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from builder.plan.routes import ROUTES_FOLDER
from tests.support.gateway import GATEWAY_RECIPE, gateway_image
from tests.support.images import docker

KEY, OWN_KEY, SERVER_KEY = "client-secret", "own-secret", "server-secret"
CHAT = "/v1/chat/completions"


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def sha256(key):
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass
class Network:
    name: str
    host: str  # this host's address on it


@contextmanager
def private_network(name):
    docker("network", "create", "--internal", name)
    subnet = docker("network", "inspect", "--format={{(index .IPAM.Config 0).Subnet}}", name)
    try:
        yield Network(name, str(ipaddress.ip_network(subnet)[1]))
    finally:
        docker("network", "rm", name)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection):
        reply = connection.getresponse()
        try:
            return cls(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        """The status and the code, once the reply has proved to be an error of OpenAI's shape."""
        error = self.json()["error"]
        assert set(error) == {"message", "type", "param", "code"}
        assert self.headers["Content-Type"] == "application/json"
        assert self.headers["Server"] == "nginx"
        assert ("Retry-After" in self.headers) == (self.status == 503)
        return self.status, error["code"]


class Gateway:
    """A container from the line that imgkit prints for the recipe, so with its privileges."""

    def __init__(self, imgkit, network, *flags, **env):
        gateway_image()
        imgkit.recipe(GATEWAY_RECIPE, "gateway")
        words = shlex.split(imgkit("run", "gateway", "--dry-run").stdout.replace("\\\n", ""))[2:]
        for flag in ("--name", "-p", "--label", "--label"):
            del words[words.index(flag) : words.index(flag) + 2]
        settings = [f"--env=IMGKIT_{name}={value}" for name, value in env.items()]
        # The engine would pass an unknown name on to the host's name server.
        settings += [f"--network={network.name}", "--dns=127.0.0.1", *flags]
        settings.append(f"--volume={ROUTES_FOLDER}")  # as in a stack, since its root is read-only
        self.id = docker("run", "--detach", *settings, *words)
        self.tls = None
        self.wait_until_started()

    def wait_until_started(self):
        self.host = self.inspect("{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}")
        wait_for(lambda: self.is_listening() or not self.is_running())

    def inspect(self, template):
        return docker("inspect", "--format", template, self.id)

    def is_running(self):
        return self.inspect("{{.State.Running}}") == "true"

    def is_listening(self):
        with suppress(OSError), socket.create_connection((self.host, 8000), 0.5):
            return bool(self.host)

    def remove(self):
        docker("rm", "--force", "--volumes", self.id)

    def shell(self, line, input=""):
        return docker("exec", "--interactive", self.id, "sh", "-c", line, input=input)

    def log(self):
        both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(["docker", "logs", self.id], check=True, **both).stdout

    def held(self):
        return len(self.shell("ls /dev/shm/gateway/held").split())

    def write_routes(self, text):
        self.shell("cd /var/lib/gateway && cat >new && mv new routes.json", text)

    def route(self, servers, **keys):
        """`servers` maps names to routes, or to an address for a server of the model `m`."""
        usual = {"models": ["m"], "health": "/health"}
        servers = {
            name: usual | (each if isinstance(each, dict) else {"address": each})
            for name, each in servers.items()
        }
        self.write_routes(json.dumps({"version": 1, "servers": servers, **keys}))

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.host, 8000, timeout=30, context=self.tls)
        return http.client.HTTPConnection(self.host, 8000, timeout=30)

    def send(self, path=CHAT, body=b'{"model": "m"}', key=KEY, method="POST", headers=None):
        """Send a request, and leave its reply unread."""
        connection = self.connect()
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, path, body, headers)
        return connection

    def post(self, *arguments, **options):
        return Reply.read(self.send(*arguments, **options))

    def get(self, path, **options):
        return self.post(path, None, method="GET", **options)


class Upstream(ThreadingHTTPServer):
    """A server that keeps its requests. It refuses connections until it is opened."""

    request_queue_size = 512

    def __init__(self, host):
        super().__init__((host, 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.address = f"{host}:{self.server_address[1]}"
        self.requests, self.is_loading, self.is_open = [], False, False
        self.answer = lambda request: request.reply(200, self.address.encode())
        self.report_health = lambda request: request.reply(200, b"")

    def open(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        self.is_open = True
        return self

    def close(self):
        if self.is_open:
            self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.is_loading:
            self.reply(503, b"loading")
        elif self.path == "/health":
            self.server.report_health(self)
        else:
            self.server.requests.append(self)
            self.server.answer(self)

    do_GET = do_POST

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def begin_stream(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
        self.wfile.write(b"Transfer-Encoding: chunked\r\n\r\n")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass
