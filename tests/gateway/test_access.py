"""Keys, limits, malformed requests and the log."""

import http.client
import json
import socket

import pytest

from tests.gateway.rig import CHAT, KEY, OWN_KEY, SERVER_KEY, Reply, sha256, wait_for

pytestmark = pytest.mark.engine

WRONG_KEY, TOO_LARGE = (401, "invalid_api_key"), (413, "request_too_large")
POST = f"POST {CHAT} HTTP/1.1\r\nHost: a\r\n"


def exchange(gateway, text):
    """The first reply to `text`, which need not be a whole request. It may not be 100 Continue."""
    with socket.create_connection((gateway.host, 8000), 30) as connection:
        connection.sendall(text.encode())
        assert not connection.recv(12, socket.MSG_PEEK).endswith(b"100")
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        return Reply(reply.status, reply.headers, reply.read())


def test_each_key_is_accepted_and_none_is_passed_on(gateway, upstream):
    gateway.route({"one": upstream.address}, key_hashes=[sha256("hashed")])
    for key in ("first", KEY, OWN_KEY, "hashed"):
        for headers in ({"authorization": f"bearer {key}"}, {"x-api-key": key}, {"api-key": key}):
            assert gateway.post(key=None, headers=headers).status == 200
            passed = upstream.requests[-1].headers
            assert passed.get_all("Authorization") == [f"Bearer {SERVER_KEY}"]
            assert key not in str(passed)
    gateway.route({"one": upstream.address}, key_hashes=[sha256("next")])
    assert gateway.post(key="hashed").error == WRONG_KEY
    assert gateway.post(key="next").status == 200


def test_only_health_needs_no_key(gateway, upstream):
    for key in (None, " ", ",", KEY[:-1], KEY.upper(), f"first , {KEY}", sha256(KEY), SERVER_KEY):
        assert gateway.post(key=key).error == WRONG_KEY
    for path in ("/v1/models", "/other", "/health/../v1/models", "/v1/models/../../health"):
        assert gateway.get(path, key=None).error == WRONG_KEY
    assert gateway.get("/v1/models/../../error", key=None).error == (404, "unknown_route")
    assert gateway.get("/health?a", key=None).json() == {"status": "ok"}
    assert not upstream.requests


@pytest.mark.parametrize("size", [10, 2**26 + 1])
def test_a_wrong_key_is_refused_before_the_body(gateway, upstream, size):
    head = f"{POST}X-Api-Key: wrong\r\nExpect: 100-continue\r\nContent-Length: {size}\r\n\r\n"
    assert exchange(gateway, head).error == WRONG_KEY


def test_a_body_over_the_limit_is_refused_unread(gateway, upstream):
    reply = exchange(gateway, f"{POST}X-Api-Key: {KEY}\r\nContent-Length: {2**26 + 1}\r\n\r\n")
    assert reply.error == TOO_LARGE
    assert "67108864 bytes" in reply.json()["error"]["message"]


def test_the_limit_holds_for_chunks(new_gateway, new_upstream):
    gateway, upstream = new_gateway(GATEWAY_KEYS=KEY, MAX_BODY=100_000), new_upstream().open()
    gateway.route({"one": upstream.address})
    body = b'{"model": "m"}'.ljust(100_000)

    def in_chunks(body, size):
        return gateway.post(CHAT, (body[at : at + size] for at in range(0, len(body), size)))

    assert in_chunks(body, 100).status == in_chunks(body, 8).status == 200
    assert in_chunks(body + b" ", 100).error == in_chunks(body, 1).error == TOO_LARGE
    assert [each.body for each in upstream.requests] == [body, body]
    assert "Authorization" not in upstream.requests[0].headers


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("nonsense\r\n\r\n", 400),
        ("GET /../a HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        ("GET /health HTTP/1.1\r\n\r\n", 400),
        ("TRACE / HTTP/1.1\r\nHost: a\r\n\r\n", 405),
        ("GET / HTTP/3.0\r\nHost: a\r\n\r\n", 505),
        (f"GET /{'a' * 9000} HTTP/1.1\r\nHost: a\r\n\r\n", 414),
        (f"{POST}A: {'a' * 9000}\r\n\r\n", 431),
        (f"{POST}Content-Length: x\r\n\r\n", 400),
        (f"{POST}Transfer-Encoding: gzip\r\n\r\n", 501),
        (f"{POST}X-Api-Key: {KEY}\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_nginxs_own_errors_have_openais_shape(gateway, upstream, text, status):
    assert exchange(gateway, text).error[0] == status


def test_the_gateway_is_open_only_if_told_and_if_no_key_exists(new_gateway):
    assert new_gateway().get("/v1/models", key=None).error == WRONG_KEY
    assert new_gateway(NO_KEY=1, GATEWAY_KEYS=KEY).get("/v1/models", key=None).error == WRONG_KEY
    gateway = new_gateway(NO_KEY=1, GATEWAY_KEYS=" , ", GATEWAY_API_KEY=OWN_KEY)
    assert gateway.get("/v1/models", key=None).json()["data"] == []
    gateway.route({}, key_hashes=[sha256(KEY)])
    assert gateway.get("/v1/models", key=None).error == WRONG_KEY
    gateway.write_routes('{"key_hashes": [')
    assert gateway.get("/v1/models", key=None).error == (500, "internal_error")
    wait_for(lambda: "cannot read /var/lib/gateway/routes.json" in gateway.log())


def test_the_log_has_a_line_for_each_request_and_nothing_private(new_gateway, new_upstream):
    gateway = new_gateway(GATEWAY_KEYS=KEY, SERVER_KEY=SERVER_KEY)
    servers = {"one": new_upstream().open().address}
    servers["down"] = {"models": ['"d"'], "address": new_upstream().address}
    gateway.route(servers, hold={"requests": 0})
    gateway.get("/health")
    for model in ("m", '"d"', "secret"):
        gateway.post(f"{CHAT}?key=secret", {"model": model, "prompt": "secret"})
    gateway.post(CHAT, b"secret")
    gateway.post("/secret")
    gateway.get("/v1/models/secret")
    gateway.post(f"{CHAT}?secret", key="secret")
    exchange(gateway, f"POST {CHAT}?secret HTTP/1.1\r\nContent-Length: secret\r\n\r\n")

    wait_for(lambda: len(gateway.log().splitlines()) >= 8)
    assert "secret" not in gateway.log()
    lines = [json.loads(line) for line in gateway.log().splitlines()]
    assert all(
        line.pop("time") and line.pop("client") and line.pop("seconds") < 30 for line in lines
    )
    assert sorted(tuple(line.values()) for line in lines) == [
        (200, CHAT, "m", "one", ""),
        (400, "", "", "", "bad_request"),
        (400, CHAT, "", "", "model_required"),
        (401, CHAT, "", "", "invalid_api_key"),
        (404, "", "", "", "unknown_route"),
        (404, CHAT, "", "", "model_not_found"),
        (404, "/v1/models/*", "", "", "model_not_found"),
        (503, CHAT, '"d"', "", "hold_full"),
    ]
