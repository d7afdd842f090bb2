"""Which requests pass, to which server, and that nothing changes on the way."""

import json
import socket
import threading
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.gateway.rig import CHAT, KEY, wait_for

pytestmark = pytest.mark.engine

INFERENCE = """
    /v1/chat/completions /v1/completions /v1/embeddings /v1/responses /v1/audio/transcriptions
    /v1/audio/translations /v1/audio/speech /v1/messages?beta=true&a=%20b /v1/messages/count_tokens
    /v1/rerank /v2/rerank /rerank
""".split()  # noqa: SIM905
OTHER_PATHS = """
    / /slots /tokenize /v1/load_lora_adapter /v1/chat/completions/ /V1/completions /error /wait
    /v1/chat/completions/../../../slots /slots/../v1/completions //v1/completions /v1//completions
    /v1%2Fcompletions /v1/./completions /v1/%63ompletions /health/ /health/../slots /slots/../error
    /v1/completions#x /v1/responses/id/cancel
""".split()  # noqa: SIM905
ODD_NAMES = ["org/a b+c", "__proto__", "constructor", 'q"\\$1%41&=', "通义/é😀", "/models/../x"]


def form(*fields, boundary="b0undary"):
    parts = (
        b"--%s\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % (boundary.encode(), *field)
        for field in fields
    )
    return b"".join(parts) + b"--%s--\r\n" % boundary.encode()


def test_each_inference_route_passes_unchanged(gateway, upstream):
    body = '{ "prompt" : "é\\u00e9 1.0e0",\n"model":"m" }'.encode()
    for path in INFERENCE:
        assert gateway.post(path, body, headers={"Anthropic-Version": "1"}).status == 200
    assert [(each.path, each.body) for each in upstream.requests] == [(p, body) for p in INFERENCE]
    assert upstream.requests[0].headers["Anthropic-Version"] == "1"


def test_no_other_path_or_method_passes(gateway, upstream):
    for path in OTHER_PATHS:
        assert gateway.post(path).error == (404, "unknown_route"), path
    for method, path in [("GET", CHAT), ("POST", "/v1/models"), ("DELETE", "/v1/models/m")]:
        assert gateway.post(path, method=method).error == (405, "method_not_allowed")
    assert gateway.get("/v1/models/../../slots").error == (404, "model_not_found")
    assert gateway.get("/metrics/one/../../slots").error == (404, "unknown_route")
    assert not upstream.requests


def test_the_model_is_the_last_one_at_the_top_level(gateway, upstream):
    deep = '{"model":"x","a":[' * 200 + "]}" * 200
    for body in [
        '{"model": "x", "model": "m"}',
        '{"a": {"model": "x"}, "model": "m", "b": [{"model": "x"}], "c": "model"}',
        r'{"a": "\\", "model": "m", "b": "\", \"model\": \"x", "\"model": "x", "c": "}]"}',
        r'{"model": "\u006d"}',
        r'{"mod\u0065l": "m"}',
        f'\n{{"tools": {deep}, "model"\t:\r\n"m", "more": {deep}}}\n',
    ]:
        assert gateway.post(CHAT, body.encode()).status == 200, body


TRICKY = st.lists(st.sampled_from(["model", *'"\\{}[]:,é \n']), max_size=5).map("".join)
VALUES = st.recursive(
    TRICKY | st.integers(),
    lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner),
    max_leaves=6,
)
MEMBERS = st.dictionaries(TRICKY.filter(lambda key: key != "model"), VALUES, max_size=3)


@given(before=MEMBERS, after=MEMBERS, indent=st.sampled_from([None, 1]))
def test_the_model_is_found_among_any_members(gateway, upstream, before, after, indent):
    deep = json.loads("[" * 40 + "]" * 40)  # so that the script's JSON parser cannot help
    members = {**before, "model": "m", **after, "deep": deep}
    assert gateway.post(CHAT, json.dumps(members, indent=indent).encode()).status == 200


def test_a_body_without_a_model_is_refused(gateway, upstream):
    for body in ["", "{}", "null", "{", '["model"]', '{"model": 1}', '{"a": {"model": "m"}}']:
        assert gateway.post(CHAT, body.encode()).error == (400, "model_required"), body
    assert gateway.post(CHAT, b"\xff" + b"[" * 100_000).error == (400, "model_required")
    for model in ("other", "", "M", "toString", "__proto__"):
        assert gateway.post(CHAT, {"model": model}).error == (404, "model_not_found")
    assert not upstream.requests


@pytest.mark.parametrize("unit", [b"Some words of a line.\\n", b'\\"'])
def test_the_largest_body_passes(gateway, upstream, unit):
    start, end = b'{"input": ["', b'"], "model": "m"}'
    body = (start + unit * ((2**26 - 200) // len(unit)) + end).ljust(2**26)
    assert gateway.post(CHAT, body).status == 200
    assert (upstream.requests[0].body == body) is True  # pytest would print 64 MiB


def test_a_form_is_routed_by_its_field(gateway, upstream):
    decoy = b"\xff\x00" * 500_000 + form((b'name="model"', b"x"), boundary="other")
    file = (b'name="file"; filename="model"', decoy)
    path = "/v1/audio/transcriptions"
    for boundary in ("b0undary", '"b0undary"; charset=utf-8'):
        kind = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        body = form((b'name="model"', b"x"), file, (b'name="model"', b"m"), file)
        assert gateway.post(path, body, headers=kind).status == 200
        assert upstream.requests[-1].body == body
    for body in (form(file), b"--b0undary", b"", b"\r\n--b0undary" * 10**6 + b"\r\n\r\n"):
        assert gateway.post(path, body, headers=kind).error == (400, "model_required")


def test_any_name_is_listed_and_routed(gateway, new_upstream):
    odd, plain = new_upstream().open(), new_upstream().open()
    servers = {"odd": {"models": ODD_NAMES, "address": odd.address, "later": 1}}
    gateway.route(servers | {"a": plain.address, "b": None}, later=[])
    listed = gateway.get("/v1/models").json()
    assert listed["object"] == "list"
    assert [card["id"] for card in listed["data"]] == [*ODD_NAMES, "m"]
    for name, card in zip(ODD_NAMES, listed["data"], strict=False):
        for safe in ("", "/+"):
            assert gateway.get(f"/v1/models/{quote(name, safe)}").json() == card
        for escapes in (True, False):
            body = json.dumps({"model": name}, ensure_ascii=escapes).encode()
            assert gateway.post(CHAT, body).body.decode() == odd.address
    assert gateway.post().body.decode() == plain.address


def test_replicas_share_the_requests_of_one_connection(gateway, new_upstream):
    replicas = [new_upstream().open() for _ in range(3)]
    gateway.route({"away": None} | {f"r{n}": each.address for n, each in enumerate(replicas)})
    connection = gateway.connect()
    for _ in range(300):
        connection.request("POST", CHAT, b'{"model": "m"}', {"X-Api-Key": KEY})
        connection.getresponse().read()
    connection.close()
    assert sum(len(each.requests) for each in replicas) == 300
    assert all(len(each.requests) > 50 for each in replicas)  # six standard deviations


def test_metrics_come_from_each_server(gateway, upstream):
    assert gateway.get("/metrics/one?model=m").status == 200
    assert upstream.requests[0].path == "/metrics?model=m"
    assert gateway.get("/metrics/one", key=None).status == 401
    assert "/metrics/one" in gateway.get("/metrics").json()["error"]["message"]
    gateway.route({"one": None})
    assert gateway.get("/metrics/one").error == (503, "server_unavailable")


@pytest.mark.parametrize("status", [400, 401, 404, 413, 429, 500, 503])
def test_an_error_of_the_server_passes_unchanged(gateway, upstream, status):
    upstream.answer = lambda request: request.reply(status, b"its own", {"Retry-After": "77"})
    reply = gateway.post()
    assert (reply.status, reply.body, reply.headers["Retry-After"]) == (status, b"its own", "77")
    assert len(upstream.requests) == (2 if status == 503 else 1)


def test_each_event_arrives_before_the_next_is_made(gateway, upstream):
    seen = threading.Semaphore(0)

    def stream(request):
        request.begin_stream()
        for number in range(3):
            request.chunk(b"data: %d\n" % number)
            seen.acquire()
        request.chunk(b"")

    upstream.answer = stream
    connection = gateway.send()
    reply = connection.getresponse()
    for number in range(3):
        assert reply.readline() == b"data: %d\n" % number
        seen.release()
    assert reply.read() == b""
    connection.close()
    assert upstream.requests[0].headers["Connection"] == "close"


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_client_that_leaves_closes_the_servers_connection(gateway, upstream, has_begun):
    closed = threading.Event()

    def be_silent(request):
        if has_begun:
            request.begin_stream()
        request.rfile.read(1)
        closed.set()

    upstream.answer = be_silent
    connection = gateway.send()
    wait_for(lambda: upstream.requests)
    if has_begun:
        connection.sock.recv(4096)
    assert not closed.is_set()
    connection.close()
    assert closed.wait(20)


def test_a_request_that_a_server_took_is_never_repeated(gateway, new_upstream):
    replicas = [new_upstream().open() for _ in "ab"]
    for each in replicas:
        each.answer = lambda request: request.connection.shutdown(socket.SHUT_RDWR)
    gateway.route({"a": replicas[0].address, "b": replicas[1].address})
    assert gateway.post().error == (502, "server_failed")
    assert sum(len(each.requests) for each in replicas) == 1
