"""The real Ray and Byzer-LLM, started by `imgkit run`.

The base already holds a CPU build of the recipe's PyTorch, so that step is kept from any index.
"""

import ipaddress
import subprocess
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
import requests

from tests.stacks.conda_base import conda_base
from tests.stacks.smollm2 import API_KEY, running

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def server(tmp_path_factory, python_base):
    folder = tmp_path_factory.mktemp("byzer")
    image = {"steps": {"torch": {"pip": {"env": {"PIP_NO_INDEX": "1"}}}}}
    with running(folder, "byzer-cpu-smollm2", conda_base(python_base), image=image) as served:
        yield served


def listening_sockets(server):
    for line in server.shell("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null; true").splitlines():
        _, local, _, state, *_ = line.split()
        if state == "0A":
            digits, port = local.split(":")
            words = [bytes.fromhex(digits[i : i + 8])[::-1] for i in range(0, len(digits), 8)]
            address = ipaddress.ip_address(b"".join(words))
            yield getattr(address, "ipv4_mapped", None) or address, int(port, 16)


@pytest.mark.proves("byzer-cpu-smollm2", "served")
def test_it_answers_by_the_models_own_template(server):
    reply = server.chat()
    assert "Paris" in reply.choices[0].message.content
    assert (reply.choices[0].finish_reason, reply.usage.prompt_tokens) == ("stop", 37)
    assert "ray::UDFWorker" in server.command_lines()
    assert "Traceback" not in server.log()


def test_max_tokens_counts_the_answer_alone(server):
    reply = server.complete("The capital of France is", max_tokens=2)
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (5, 2)
    assert reply.choices[0].finish_reason == "length"
    assert server.chat(max_completion_tokens=1).usage.completion_tokens == 1


def test_a_stream_carries_the_answer_and_stop_cuts_it(server):
    chunks = server.chat(stream=True, stop=" is")
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == "The capital of France"
    assert "Paris" in server.imgkit.process("chat", server.name, "The capital of France?").stdout


def test_requests_wait_their_turn(server):
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda n: server.complete("One, two,", max_tokens=n), [3, 2, 1])
    assert [reply.usage.completion_tokens for reply in replies] == [3, 2, 1]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"max_tokens": 5000, "stream": True}, openai.BadRequestError),
        ({"n": 2}, openai.BadRequestError),
        ({"model": "other"}, openai.NotFoundError),
    ],
)
def test_a_bad_request_is_refused(server, fields, error):
    with pytest.raises(error):
        server.chat(**fields)


def test_the_api_key_is_needed_and_never_shown(server):
    with pytest.raises(openai.AuthenticationError):
        server.client.with_options(api_key="wrong").models.list()
    for path in ("/version", "/docs", "/openapi.json"):
        assert requests.get(server.client.base_url.copy_with(path=path)).status_code == 404
    assert API_KEY not in server.printed + server.log() + server.command_lines()
    ray_logs = "/tmp/ray/session_latest/logs/"
    assert server.shell(f"ls {ray_logs}")
    assert server.shell(f"grep -rl {API_KEY} {ray_logs}; true") == ""


def test_only_the_api_listens_beyond_loopback(server):
    sockets = list(listening_sockets(server))
    assert 6379 in {port for _, port in sockets}
    assert [port for ip, port in sockets if not ip.is_loopback] == [server.client.base_url.port]


def test_the_container_fails_when_the_models_worker_dies(server):
    worker = "$(grep -l '^ray::UDFWorker' /proc/[0-9]*/cmdline | cut -d/ -f3)"
    subprocess.run(["docker", "exec", server.container, "sh", "-c", f"kill -9 {worker}"])
    assert server.exit_code() == 1
    assert "the model's worker has died" in server.log()
