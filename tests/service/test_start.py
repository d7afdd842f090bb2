"""What `run` and `ps` make of a server that talks nonsense, is slow, or has its own TLS."""

import json
import re
from pathlib import Path

import pytest

from builder.service import liveness, reaching
from tests.support.servers import private_certificate
from tests.support.web import status

pytestmark = pytest.mark.engine
TLS = "--set=serve.args.ssl-certfile=/code/tls.pem"


@pytest.fixture
def name(imgkit, vllm_recipe):
    code = Path(__file__).with_name("moody_server.py").read_bytes()
    imgkit.write("code/vllm/entrypoints/openai/api_server.py", code)
    set_mood(imgkit)
    return vllm_recipe


def set_mood(imgkit, **mood):
    imgkit.write("code/mood", json.dumps(mood))


def test_garbage_is_not_ready_unless_the_user_expects_it(imgkit, name):
    set_mood(imgkit, chat="!")
    error = imgkit("run", name, "-d", code=1).stderr
    assert "generates garbage: model answered two questions with '!!!!!!!!!!!!'" in error
    assert "bfloat16" in error
    assert "  | a line of the log" in error
    assert "ready:" not in error
    assert imgkit("ps", name, "--json").json() == []
    imgkit("run", name, "-d", "--skip-check=garbage")


def test_a_swap_to_garbage_goes_back(imgkit, name):
    imgkit("run", name, "-d")
    set_mood(imgkit, chat="<pad>")
    error = imgkit("run", name, "--replace", "--", "--dtype=half", code=1).stderr
    assert f"The old {name} is running again" in error
    assert "generates garbage" in error


def test_a_detached_start_shows_its_phases_and_context_and_not_its_log(imgkit, name):
    shown = imgkit("run", name, "-d").stderr
    assert "a line of the log" not in shown
    assert re.search(r"After \d+ s: loading weights\n", shown)
    assert "context: 12,288 tokens" in shown
    phases = re.findall(r" ([a-z -]+) [\d.]+ s", re.search("time:.*", shown)[0])
    assert phases == ["check", "image", "weights", "imports", "loading weights", "warm-up"]
    assert "time:" not in imgkit("run", name, "-d").stderr  # it started nothing
    assert "a line of the log" in imgkit("-v", "run", name, "--replace", "--", "--other").stderr


def test_ps_tells_a_busy_server_from_a_hung_one(imgkit, name, monkeypatch):
    monkeypatch.setattr(liveness, "_SECONDS_FOR_AN_ANSWER", 1)
    monkeypatch.setattr(liveness, "_SECONDS_FOR_A_SIGN", 2)
    imgkit("run", name, "-d")

    def seen(**mood):
        set_mood(imgkit, **mood)
        row = status(imgkit, name)
        return row["answers"], row["busy"]

    assert seen() == (True, False)
    assert seen(post=429) == (True, True)
    assert seen(post=503, metrics="stand") == (False, False)
    assert seen(post="wait", metrics="stand") == (False, False)
    assert seen(post="wait") == (None, False)
    assert seen(post="wait", metrics="grow") == (True, True)
    assert " busy " in imgkit("ps", name).stdout


@pytest.mark.parametrize("flags", [[TLS], [], [TLS, "--set=container.network=none"]])
def test_tls_is_followed_whether_or_not_a_flag_shows_it(imgkit, name, flags):
    private_certificate(imgkit.folder / "code/tls.pem")
    assert "at https://127.0.0.1:" in imgkit("run", name, "-d", *flags).stderr
    private_certificate(imgkit.folder / "code/tls.pem")  # renewed, and the server has the old one
    row = status(imgkit, name)
    assert (row["answers"], row["url"][:6]) == (True, "https:")
    assert imgkit("chat", name, "Hi").stdout == "Hi\n"


def test_a_certificate_that_the_container_does_not_hold_gets_no_request(imgkit, name, monkeypatch):
    private_certificate(imgkit.folder / "code/tls.pem")
    imgkit("run", name, "-d", TLS)
    monkeypatch.setattr(reaching, "_fingerprint_inside", lambda instance: "0" * 64)
    for command in (("chat", name, "Hi"), ("bench", name)):
        assert "cannot confirm inside" in imgkit(*command, code=1).stderr


def test_a_server_that_wants_a_clients_certificate_is_ready_once_it_listens(imgkit, name):
    private_certificate(imgkit.folder / "code/tls.pem")
    assert "at https://" in imgkit("run", name, "-d", TLS, "--", "--ssl-cert-reqs", "2").stderr
    assert status(imgkit, name)["answers"] is True
    assert "does not answer" in imgkit("chat", name, "Hi", code=1).stderr
