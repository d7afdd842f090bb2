"""`up` and `down` with the real gateway, and the other commands on a stack."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.images import docker
from tests.up.traffic import KEY

pytestmark = pytest.mark.engine

RUNNING = "running always"
SECOND = {"recipe": "chat", "name": "b", "set": {"serve.name": "b", "container.env.SAYS": "two"}}


def rows(stack):
    return {row["name"]: row for row in stack.imgkit("ps", stack.name, "--json").json()}


def test_a_stack_starts_follows_its_file_and_leaves_nothing(imgkit, stack):
    name = stack.name
    said = stack.up("one", SECOND, replicas=2, aliases=["gpt-4o"])
    assert f"serves chat, gpt-4o and b at http://127.0.0.1:{stack.port}/v1" in said
    assert [stack.ask(model).word for model in ("chat", "gpt-4o", "b")] == ["one", "one", "two"]
    assert len({stack.ask(words=1).container for _ in range(30)}) == 2
    assert (stack.ask(key="other").status, stack.ask("absent").status) == (401, 404)
    assert stack.containers() == [RUNNING] * 4
    assert [docker("port", f"imgkit-{name}.{each}") for each in ("chat", "b")] == ["", ""]

    before = rows(stack)
    assert all(row["answers"] for row in before.values())
    assert "is up to date" in imgkit("up", name).stderr
    assert "is up to date" in imgkit("up", name, "--dry-run").stderr
    assert imgkit("check", name).stdout.startswith("Yes")
    assert rows(stack) == before
    assert imgkit("chat", name, "Hello", "--model=b").stdout.split() == ["two"] * 3
    assert "several models" in imgkit("chat", name, "Hello", code=2).stderr
    log = imgkit("logs", name).stdout
    assert "b       | it says two" in log
    inspected = docker("inspect", *(f"imgkit-{each}" for each in before))
    assert KEY not in said + log + inspected

    with stack.under_load() as words:
        stack.up("one", aliases=["gpt-4o"])
    assert set(words) == {"one"}
    assert stack.ask("b").status == 404
    assert imgkit("chat", name, "Hello").stdout.split() == ["one"] * 3
    assert rows(stack) == {each: before[each] for each in (name, f"{name}.chat")}

    with ThreadPoolExecutor() as pool:
        last = pool.submit(stack.ask, words=40)
        time.sleep(0.3)
        imgkit("down", name)
    assert last.result().word == "one"
    assert stack.containers() == []
    assert docker("network", "ls", "--quiet", f"--filter=name={name}") == ""
    assert "was not running" in imgkit("down", name).stderr


def test_a_stack_comes_back_as_after_a_reboot(imgkit, stack):
    stack.up("one", SECOND)
    names = [f"imgkit-{each}" for each in rows(stack)]
    docker("kill", *names)
    docker("start", f"imgkit-{stack.name}")
    with ThreadPoolExecutor() as pool:
        assert eventually(lambda: stack.ask("absent").status == 404)
        early = pool.submit(stack.ask)
        docker("start", *reversed(names))  # so that they trade their addresses
    assert (early.result().word, stack.ask("b").word) == ("one", "two")
    assert "is up to date" in imgkit("up", stack.name).stderr

    docker("kill", *names)
    imgkit("up", stack.name)
    assert (stack.ask().word, stack.containers()) == ("one", [RUNNING] * 3)


def eventually(condition):
    return any(condition() or time.sleep(0.2) for _ in range(150))


def test_keys_change_with_no_restart_and_are_never_dropped_unasked(imgkit, stack):
    assert "keys travel as plain text" in stack.up("one", bind="0.0.0.0")
    before = rows(stack)
    imgkit("up", stack.name, env={"IMGKIT_GATEWAY_KEYS": "new, newer"})
    assert [stack.ask(key=key).status for key in (KEY, "new", "newer")] == [401, 200, 200]
    without = {"IMGKIT_GATEWAY_KEYS": None}
    assert "would no longer" in imgkit("up", stack.name, env=without, code=2).stderr
    assert (stack.ask(key="").status, rows(stack)) == (401, before)
    assert "anyone who can reach" in imgkit("up", stack.name, "--no-key", env=without).stderr
    assert stack.ask(key="").status == 200


def test_a_stack_that_cannot_start_changes_nothing(imgkit, stack):
    stack.up("one")
    before = rows(stack)
    for setting, code in (
        ({"container.devices": "[/dev/absent]"}, 3),
        ({"image.steps": json.dumps([{"run": "exit 1"}])}, 1),
    ):
        stack.up("two", {**SECOND, "set": SECOND["set"] | setting}, code=code)
        assert (stack.ask().word, rows(stack).keys()) == ("one", before.keys())


def test_a_new_gateway_cuts_no_stream(imgkit, stack):
    stack.up("one")
    with ThreadPoolExecutor() as pool:
        long = pool.submit(stack.ask, words=80)
        assert "IMGKIT_MAX_BODY" in stack.up("one", max_body="100MB")
    assert long.result().word == stack.ask().word == "one"
    assert "is up to date" in imgkit("up", stack.name).stderr
