"""Upgrades and rollbacks of a stack under load. No request may fail, and no stream be cut."""

import itertools
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.images import ROOT
from tests.up.talkers import FEW_PROBES

pytestmark = pytest.mark.engine

BESIDE = "which serves until the new one has passed"
WITH_ITS_PREVIOUS = ["exited no", "running always", "running always"]
IN_CI = [("good", "one"), ("rollback", "two")]


def start(stack, room):
    if room == "one":
        stack.leave_room_for_one()
    stack.up("one")


@pytest.mark.parametrize("room", ["two", "one"])
def test_a_good_upgrade_failed_ones_and_a_rollback(imgkit, stack, room):
    start(stack, room)
    assert "nothing to go back to" in imgkit("rollback", stack.name, code=1).stderr
    with stack.under_load() as words:
        assert "it cannot start" in stack.up("crash", code=1)
        assert "fails sense" in stack.up("nonsense", code=1)
        assert stack.ask().word == "one"
        assert (BESIDE in stack.up("two")) == (room == "two")
        for expected in ("two", "one"):
            assert stack.ask().word == expected
            imgkit("rollback", stack.name)
    assert set(words) == {"one", "two"}
    assert stack.containers() == WITH_ITS_PREVIOUS


def test_replicas_go_one_at_a_time_so_that_nothing_is_held(imgkit, stack):
    stack.leave_room_for_one()
    keys = {"replicas": 2, "hold": {"requests": 0}}
    stack.up("one", **keys)
    with stack.under_load() as words:
        stack.up("two", **keys)
        assert {stack.ask(words=1).word for _ in range(12)} == {"two"}
        assert "earlier chat.2 and chat" in imgkit("rollback", stack.name).stderr
        assert {stack.ask(words=1).word for _ in range(12)} == {"one"}
    assert set(words) == {"one", "two"}


def test_past_its_limits_the_gateway_refuses_and_the_old_server_is_stopped(stack):
    stack.leave_room_for_one()
    keys = {"hold": {"seconds": 1}, "drain_seconds": 2}
    stack.up("one", **keys)
    with ThreadPoolExecutor() as pool, stack.under_load() as words:
        endless = pool.submit(stack.ask, words=10_000)
        assert "1 open request after 2 s" in stack.up("two", **keys)
    assert endless.result().word != "one"
    assert {word[:3] for word in words} - {"two"} == {"one", "503"}


@pytest.mark.parametrize(
    ("command", "room"),
    [
        pytest.param(*case, marks=() if case in IN_CI else (pytest.mark.stack, pytest.mark.long))
        for case in itertools.product(["good", "bad", "rollback"], ["two", "one"])
    ],
)
def test_after_a_kill_at_any_step_the_next_command_completes_the_work(imgkit, stack, room, command):
    start(stack, room)
    stack.up("two")
    outcomes = set()
    with stack.under_load() as words:
        for step in itertools.count(1):
            serving = stack.ask().word
            stack.write("nonsense" if command == "bad" else {"one": "two", "two": "one"}[serving])
            killer = [sys.executable, ROOT / "tests/service/kill_at.py", str(step)]
            killer += ["rollback"] if command == "rollback" else ["up", *FEW_PROBES]
            done = subprocess.run(
                [*killer, stack.name], cwd=imgkit.folder, env=imgkit.environ(), capture_output=True
            )
            imgkit("logs", stack.name, "--tail=0")
            assert stack.containers() == WITH_ITS_PREVIOUS, (step, done.stderr)
            assert not list(imgkit.folder.glob(".state/imgkit/swaps/*.json"))
            if done.returncode != -signal.SIGKILL:
                break
            outcomes.add("kept" if stack.ask().word == serving else "swapped")
    assert (done.returncode, step > 5) == (int(command == "bad"), True), done.stderr
    assert set(words) <= {"one", "two"}
    assert outcomes == ({"kept"} if command == "bad" else {"kept", "swapped"})
