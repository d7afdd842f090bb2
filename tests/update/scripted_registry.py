"""What Distribution 2 cannot be made to do: pages, a token service, and wrong answers."""

import hashlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.registries import basic

TOKEN, REFRESH_TOKEN = "granted-9c1d", "refresh-2e7b"


def digest_of(manifest):
    return f"sha256:{hashlib.sha256(json.dumps(manifest).encode()).hexdigest()}"


class ScriptedRegistry(ThreadingHTTPServer):
    """Every repository has the same `manifests`, by tag. `seen` has each path and its login."""

    def __init__(self, *tags, certificate=None):
        super().__init__(("127.0.0.1", 0), _RegistryHandler)
        self.scheme = "https" if certificate else "http"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.manifests = {tag: {"schemaVersion": 2, "annotations": {"tag": tag}} for tag in tags}
        self.seen, self.page_size, self.link_start = [], 100, ""
        self.needs_token = self.hides_digests = False
        self.answer = None  # a status, a body and headers, for every request

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _RegistryHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        registry, url, login = self.server, urlsplit(self.path), self.headers["Authorization"]
        registry.seen.append((self.path, login))
        if registry.answer:
            return self.reply(*registry.answer)
        if url.path == "/token":
            return (
                self.reply(200, {"token": TOKEN})
                if login == f"Basic {basic()}"
                else self.reply(401)
            )
        if registry.needs_token and login != f"Bearer {TOKEN}":
            challenge = f'Bearer realm="{registry.scheme}://{registry.host}/token",service="test"'
            return self.reply(401, {}, {"WWW-Authenticate": challenge})
        if url.path.endswith("/tags/list"):
            last = dict(parse_qsl(url.query)).get("last", "")
            rest = sorted(tag for tag in registry.manifests if tag > last)
            page, link = rest[: registry.page_size], {}
            if page != rest:
                link["Link"] = f'<{registry.link_start}{url.path}?last={page[-1]}>; rel="next"'
            return self.reply(200, {"tags": page}, link)
        known = registry.manifests | {digest_of(each): each for each in registry.manifests.values()}
        if (manifest := known.get(url.path.rpartition("/")[2])) is None:
            return self.reply(404)
        digest = {} if registry.hides_digests else {"Docker-Content-Digest": digest_of(manifest)}
        return self.reply(200, manifest, digest)

    do_HEAD = do_GET

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        is_valid = (form["grant_type"], form["refresh_token"]) == ("refresh_token", REFRESH_TOKEN)
        self.reply(200 if is_valid else 401, {"access_token": TOKEN})

    def reply(self, status, body="", headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
