"""Requests that no server can take yet."""

import itertools
import time

import pytest

from tests.gateway.rig import CHAT, Reply, wait_for

pytestmark = pytest.mark.engine


def hold(gateway, count=1, **options):
    connections = [gateway.send(**options) for _ in range(count)]
    wait_for(lambda: gateway.held() == count)
    return connections


def test_held_requests_reach_the_new_server_whole(gateway, new_upstream):
    name, new = "a&b=通 +%", new_upstream().open()
    body = f'{{"model": "{name}", "prompt": "{"x" * 50_000}"}}'.encode()
    gateway.route({"one": {"models": [name], "address": None}})
    connections = hold(gateway, 256, path=f"{CHAT}?beta=true", body=body)
    assert gateway.post(CHAT, body).error == (503, "hold_full")

    gateway.route({"one": {"models": [name], "address": new.address}})
    assert {Reply.read(each).status for each in connections} == {200}
    arrived = [(each.command, each.path, each.body) for each in new.requests]
    assert arrived == [("POST", f"{CHAT}?beta=true", body)] * 256
    assert gateway.held() == 0


def test_a_long_hold_uses_up_no_tries(gateway, upstream):
    gateway.route({"one": None})
    [connection] = hold(gateway)
    taken_at = gateway.shell("stat -c %Y /dev/shm/gateway/held/*")
    time.sleep(11)  # longer than a round of hold.js
    assert gateway.shell("stat -c %Y /dev/shm/gateway/held/*") == taken_at
    gateway.route({"one": upstream.address})
    assert Reply.read(connection).status == 200


def test_a_hold_ends_at_its_time(gateway):
    gateway.route({"one": None}, hold={"seconds": 1})
    assert gateway.post().error == (503, "hold_expired")
    assert gateway.held() == 0


def test_a_client_that_leaves_frees_its_place_and_is_not_served(gateway, upstream):
    gateway.route({"one": None}, hold={"requests": 1})
    [leaving] = hold(gateway, body={"model": "m", "who": "leaving"})
    assert gateway.post().error == (503, "hold_full")
    leaving.close()
    wait_for(lambda: gateway.held() == 0)
    [staying] = hold(gateway)
    gateway.route({"one": upstream.address})
    assert Reply.read(staying).status == 200
    assert [each.body for each in upstream.requests] == [b'{"model": "m"}']


def test_a_model_that_is_removed_ends_the_hold(gateway):
    gateway.route({"one": None})
    [connection] = hold(gateway)
    gateway.route({})
    assert Reply.read(connection).error == (404, "model_not_found")


def test_a_closing_gateway_refuses_new_and_held_requests(gateway, upstream):
    gateway.route({"one": None})
    [connection] = hold(gateway)
    gateway.route({"one": upstream.address}, is_closing=True)
    assert Reply.read(connection).error == gateway.post().error == (503, "closing")
    assert gateway.get("/health", key=None).status == 200
    assert not upstream.requests


@pytest.mark.parametrize("health", ["/health", None])
@pytest.mark.parametrize("state", ["down", "loading"])
def test_a_request_waits_until_its_server_is_back(gateway, new_upstream, state, health):
    server = new_upstream()
    server.is_loading = True
    if state == "loading":
        server.open()
    gateway.route({"one": {"address": server.address, "health": health}})
    [connection] = hold(gateway)
    server.is_loading = False
    if state == "down":
        server.open()
    assert Reply.read(connection).status == 200
    assert len(server.requests) == 1


def test_a_held_request_goes_on_from_a_server_that_is_gone(gateway, upstream, new_upstream):
    gateway.route({"one": None})
    connections = hold(gateway, 30)
    gateway.route({"a": new_upstream().address, "b": "no-such-host:80", "c": upstream.address})
    assert {Reply.read(each).status for each in connections} == {200}
    assert len(upstream.requests) == 30


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 204 No Content\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + b"a" * 99999,
    ],
    ids=["old", "empty", "chunked", "large"],
)
def test_any_kind_of_healthy_reply_counts(gateway, upstream, new_upstream, reply):
    upstream.report_health = lambda request: request.wfile.write(reply)
    gateway.route({"a": new_upstream().address, "b": upstream.address}, hold={"requests": 0})
    assert {gateway.post().status for _ in range(20)} == {200}


def test_a_server_that_keeps_changing_its_mind_ends_in_503(gateway, upstream):
    statuses = itertools.cycle([500, 200])
    upstream.report_health = lambda request: request.reply(next(statuses), b"")
    upstream.answer = lambda request: request.reply(503, b"")
    assert gateway.post().error == (503, "server_unavailable")


def test_the_one_healthy_replica_is_found_with_no_hold(gateway, new_upstream):
    replicas = [new_upstream() for _ in range(8)]
    healthy = replicas[0].open()
    replicas[1].open().is_loading = True
    gateway.route({f"r{n}": each.address for n, each in enumerate(replicas)}, hold={"requests": 0})
    assert {gateway.post().status for _ in range(40)} == {200}
    assert len(healthy.requests) == 40
