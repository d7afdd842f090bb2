import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builder import client
from builder.client.tls import fingerprint_in
from builder.common.errors import InputError
from tests.support.servers import private_certificate, serving


@pytest.mark.parametrize(
    "reply",
    [
        {"choices": "text"},
        {"choices": 1},
        {"choices": [None]},
        {"choices": [{"message": "text"}]},
        {"choices": [], "usage": 1},
    ],
)
def test_a_reply_of_another_shape_is_a_refusal(reply):
    with pytest.raises(client.Refused):
        client.first_token(lambda path, body: (200, iter([json.dumps(reply)])), "model")


def test_a_key_that_no_header_can_hold_is_not_shown():
    with pytest.raises(InputError) as caught:
        client.http_transport("http://127.0.0.1:1", "hunter2\nhunter3")
    assert "hunter" not in str(caught.value)


class ClosesLate(BaseHTTPRequestHandler):
    """Its reply lets the client keep the connection, and a second request on it gets nothing."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")
        self.rfile.readline()
        self.close_connection = True


def test_no_connection_is_used_twice():
    with ThreadingHTTPServer(("127.0.0.1", 0), ClosesLate) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        transport = client.http_transport(f"http://127.0.0.1:{server.server_port}", None)
        assert [list(transport("/", None)[1]) for _ in range(3)] == [["ok"]] * 3
        server.shutdown()


def answering(replies):
    return lambda path, body: (200, iter([replies[path]])) if path in replies else (404, iter(()))


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/v1/embeddings", '{"data": [{"embedding": [0, 0.5]}]}'),
        ("/v1/rerank", '{"results": [{"relevance_score": -1.5}]}'),
    ],
)
def test_a_model_that_cannot_generate_is_asked_for_scores(path, reply):
    assert client.first_answer(answering({path: reply}), "model") == path


@pytest.mark.parametrize("vector", ["[]", "[0, 0.0]", "[NaN]", "[null]"])
def test_an_embedding_with_nothing_in_it_is_no_answer(vector):
    replies = {"/v1/embeddings": f'{{"data": [{{"embedding": {vector}}}]}}'}
    with pytest.raises(client.Refused, match="/v1/embeddings"):
        client.first_answer(answering(replies), "model")


@pytest.mark.engine
def test_chat_sends_a_command_servers_key(imgkit, vllm_recipe):
    command = (
        "[python3, /code/vllm/entrypoints/openai/api_server.py, --host, 0.0.0.0, --port, '{port}']"
    )
    settings = ("serve.server=command", f"serve.command={command}", "serve.health=/health")
    flags = [f"--set={each}" for each in (*settings, "container.secrets=[VLLM_API_KEY]")]
    imgkit("run", vllm_recipe, "-d", *flags, env={"VLLM_API_KEY": "the-key"})
    assert "你好" in imgkit("chat", vllm_recipe, "Hello").stdout
    wrong = imgkit("chat", vllm_recipe, "Hi", "--api-key-env", "K", env={"K": "other"}, code=1)
    assert "401" in wrong.stderr


def test_a_server_that_ranks_is_not_judged_by_its_embeddings():
    replies = {
        "/v1/embeddings": {"data": [{"embedding": [0, 0]}]},
        "/v1/rerank": {"results": [{"relevance_score": 0.3}]},
    }

    def send(path, body):
        return (200, iter([json.dumps(replies[path])])) if path in replies else (501, iter([]))

    assert client.first_answer(send, "model") == "/v1/rerank"
    del replies["/v1/rerank"]
    with pytest.raises(client.Refused, match="all zeros"):
        client.first_answer(send, "model")


def test_tls_trusts_an_authority_or_one_fingerprint_and_nothing_else(tmp_path, monkeypatch):
    own, other = (private_certificate(tmp_path / name) for name in ("own", "other"))
    with serving(tmp_path, certificate=own) as server:
        for fingerprint in (None, fingerprint_in(other.read_text())):
            with pytest.raises(client.Unreachable, match="over TLS"):
                client.require_healthy(client.http_transport(server.url, "key", fingerprint), "/")
        assert server.paths == []
        pinned = client.http_transport(server.url, "key", fingerprint_in(own.read_text()))
        client.require_healthy(pinned, "/")
        monkeypatch.setenv("SSL_CERT_FILE", str(own))
        client.require_healthy(client.http_transport(server.url, "key"), "/")
