"""Failures after the start, in a server's log and as its clients see them."""

import json

import openai
import pytest
from openai.types.chat import ChatCompletion

from builder.diagnose import diagnose
from builder.diagnose.logs import BLOCK_BYTES
from tests.diagnose.samples import HEALTHY_START, OOM, READY, noise
from tests.support.servers import QuietFiles, serving

LOADING = "INFO model_runner.py:1110] Starting to load model /models/m..."
TOO_LONG = "This model's maximum context length is 512 tokens. However, your prompt is longer."
DEAD = "vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue."
BAD_CALL = [
    "ERROR [hermes_tool_parser.py:117] Error in extracting tool call from response.",
    "ERROR [hermes_tool_parser.py:117] Traceback (most recent call last):",
    "ERROR [hermes_tool_parser.py:117] json.decoder.JSONDecodeError: Expecting value",
]
SURPRISE = "TypeError: rotate() got an unexpected keyword argument 'base'"


def shown(imgkit, lines):
    imgkit.write("a.log", "\n".join(lines))
    return imgkit("diagnose", "a.log")


def reply(content, **more):
    message = {"role": "assistant", "content": content, **more}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


PRINTED = {
    "curl": json.dumps,
    "jq": lambda body: json.dumps(body, indent=2),
    "dict": str,
    "client": lambda body: str(ChatCompletion(**body)),
    "text": lambda body: body["choices"][0]["message"]["content"],
}


@pytest.mark.parametrize("printed", PRINTED)
@pytest.mark.parametrize(
    ("content", "kinds"),
    [
        ('It\'s "easy".\n</think>\n\n4', ["reasoning-in-content"]),
        ("So. " * 3000 + "\n</think>\n\n4", ["reasoning-in-content"]),
        ("<pad>" * 8, ["garbage-output"]),
        ("!" * 64, ["garbage-output"]),
        ("I think so! It is 4.", []),
    ],
    ids=["thought", "long thought", "pad", "marks", "good"],
)
def test_a_reply_however_it_was_printed(content, kinds, printed):
    assert [found.kind for found in diagnose([PRINTED[printed](reply(content))])] == kinds


@pytest.mark.parametrize(
    ("message", "words"),
    [(f'"m": {TOO_LONG}', "context of 512 tokens"), ("It rains.", "does not know")],
)
def test_the_openai_clients_exception(imgkit, message, words):
    body = json.dumps({"error": {"message": message}}).encode()

    class Refusing(QuietFiles):
        def do_GET(self):
            self.send_response(400)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    refused = pytest.raises(openai.BadRequestError)
    with serving(imgkit.folder, handler=Refusing) as server, refused as raised:
        openai.OpenAI(base_url=server.url, api_key="none").models.list()

    result = shown(imgkit, [str(raised.value)])
    assert words in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("log", "is_under_load"),
    [
        ([LOADING, OOM], False),
        ([LOADING, READY, OOM], True),
        ([LOADING, READY, *noise(BLOCK_BYTES // 20), OOM], True),
        ([LOADING, READY, "Added request 1", LOADING, OOM], False),
        ([LOADING, OOM, LOADING, READY, "Added request 1"], False),
        ([OOM, DEAD], True),
        ([OOM], False),
    ],
)
def test_memory_that_ran_out_under_load_gets_its_own_advice(log, is_under_load):
    [found] = diagnose(log)
    assert found.kind == "device-oom"
    assert ("max-num-batched-tokens" in found.fix) == is_under_load
    assert ("The server started" in found.cause) == is_under_load


def test_advice_under_load_suits_the_server():
    [found] = diagnose(["server_args=ServerArgs(tp_size=1)", "Decode batch, #running-req: 9", OOM])
    assert "chunked-prefill-size" in found.fix
    assert "gpu-memory-utilization" not in found.fix


@pytest.mark.parametrize(("end", "kind"), [(OOM, "device-oom"), (DEAD, "engine-died")])
def test_what_ended_the_server_comes_before_an_old_refusal(end, kind):
    found = diagnose([READY, TOO_LONG, end])
    assert [each.kind for each in found] == [kind, "request-exceeds-context"]


def test_a_refusal_before_a_restart_is_left_out():
    assert diagnose([READY, TOO_LONG, LOADING, READY]) == []


def test_a_dead_engine_shows_the_exception_that_killed_it(imgkit):
    result = shown(imgkit, [READY, "EngineCore encountered a fatal error.", SURPRISE, DEAD])
    assert result.stdout.startswith("engine-died")
    assert SURPRISE in result.stderr


def test_a_requests_own_traceback_is_no_other_error(imgkit):
    result = shown(imgkit, [READY, *BAD_CALL, *noise(200), *BAD_CALL])
    assert result.stdout.startswith("wrong-tool-parser: The hermes parser")
    assert result.stderr == ""


def test_a_refusal_does_not_hide_an_unknown_error(imgkit):
    assert SURPRISE in shown(imgkit, [READY, TOO_LONG, *noise(200), SURPRISE]).stderr


@pytest.mark.parametrize("before", [[], HEALTHY_START], ids=["alone", "in a log"])
@pytest.mark.parametrize(
    "line",
    [
        '{"error":{"message":"It rains.","code":418}}',
        '{"object":"error","message":"It rains."}',
        '{"detail":"Method Not Allowed"}',
        "Error code: 429 - {'message': 'It rains.'}",
        'INFO:     127.0.0.1:50412 - "POST /v1/embeddings HTTP/1.1" 422 Unprocessable Entity',
        "srv  log_server_r: done request: POST /v1/chat/completions 127.0.0.1 500",
        "HTTP/2 504",
        "Request failed with status code 503",
        "<head><title>502 Bad Gateway</title></head>",
        "Internal Server Error",
        "curl: (52) Empty reply from server",
        "openai.APITimeoutError: Request timed out.",
        "ERROR 03-01 10:00:00 [serving.py:12] It rains.",
        "WARNING 03-01 10:00:00 [serving.py:12] Dropped a request: ValueError('rain')",
        "E0301 10:00:00.123456 71 model.cc:12] It rains.",
        "0.12.345.678 E srv  operator(): it rains",
        '{"level":"error","msg":"It rains."}',
        "Traceback (most recent call last):",
        "请求失败",
    ],
)
def test_text_that_holds_an_error_is_never_called_free_of_them(imgkit, line, before):
    result = shown(imgkit, [*before, line])
    assert result.stdout == ""
    assert "no error" not in result.stderr
    assert f"line {len(before) + 1}: {line}" in result.stderr


def test_an_indented_body_is_shown_with_its_message(imgkit):
    body = json.dumps({"error": {"code": 418, "message": "It rains."}}, indent=2)
    assert '"message": "It rains."' in shown(imgkit, [body]).stderr


def test_an_exception_that_the_start_survived_is_still_shown(imgkit):
    assert f"in spite of this:\n  line 1: {SURPRISE}" in shown(imgkit, [SURPRISE, READY]).stderr


def test_one_bad_status_is_found_among_many_good_ones(imgkit):
    good = ["request: POST /v1/chat/completions 127.0.0.1 200"] * 2000
    assert "line 2001: " in shown(imgkit, [*good, good[0].replace("200", "500"), *good]).stderr


@pytest.mark.parametrize(
    "lines",
    [
        ['"GET /health HTTP/1.1" 503 Service Unavailable', READY],
        [READY, "INFO args: log_level='error', fail_on_error=False, default timeout 404"],
        [json.dumps(reply("Paris", error=None))],
        ['{"status":200,"route":"/v1/models","error":""}'],
    ],
)
def test_these_hold_no_error(imgkit, lines):
    assert "and no error" in shown(imgkit, lines).stderr
