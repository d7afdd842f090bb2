"""`imgkit test URL`, on a server that is broken in each way."""

from contextlib import ExitStack

import pytest

from builder.probes.dialect import dialect_of
from builder.servers import SERVERS
from tests.probes.scripted_server import CONTEXT, scripted
from tests.support.needs import free_port

KEY = "the-key-of-this-test"


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda faults="", **settings: stack.enter_context(scripted(faults, **settings))


@pytest.fixture
def probe(imgkit):
    def probe(server, *flags):
        flags += ("--api-key-env", "KEY") if server.key else ()
        result = imgkit("test", server.url, "--json", *flags, code=None, env={"KEY": KEY})
        assert result.returncode == (not result.json()["ok"]), result.stderr
        return {each["name"]: each for each in result.json()["probes"]}

    return probe


def levels(probes, *wanted):
    return {name: each["level"] for name, each in probes.items() if each["level"] in wanted}


@pytest.mark.parametrize(
    ("faults", "names"),
    [
        ("", "chat stream tools json long key memory"),
        ("thinks sees adapter", "chat stream tools reasoning json long image key memory"),
        ("drops-pictures", "chat stream tools json long key memory"),
        ("embeds", "long embedding key memory"),
        ("ranks", "long embedding key memory"),
    ],
)
def test_a_sound_server_passes_the_probes_that_apply(serve, probe, faults, names):
    probes = probe(serve(faults, key=KEY))
    assert [(name, each["level"]) for name, each in probes.items()] == [
        (name, "ok") for name in names.split()
    ]


@pytest.mark.parametrize(
    ("faults", "failed", "message", "fix"),
    [
        ("garbage", "chat", "stuck on '<pad>'", "bfloat16"),
        ("empty", "chat", "empty", "bfloat16"),
        ("only-reasoning", "chat", "came as reasoning", "--reasoning-parser"),
        ("bad-adapter", "chat", '"tuned"', "--lora-modules"),
        ("cut", "stream", "no [DONE]", "proxy"),
        ("stream-error", "stream", "the engine is dead", "log"),
        ("buffered", "stream", "buffered", "proxy_buffering off"),
        ("one-piece", "stream", "buffered", "proxy_buffering off"),
        ("no-tools", "tools", "HTTP 400", "--enable-auto-tool-choice --tool-call-parser"),
        ("markup", "tools", "<tool_call>", "--tool-call-parser"),
        ("streams-markup", "tools", "in a stream", "--tool-call-parser"),
        ("bare-call", "tools", "left in the content", "--tool-call-parser"),
        ("swallows", "tools", "neither a call nor text", "--tool-call-parser"),
        ("no-tool-role", "tools", "result is refused", "--chat-template"),
        ("think-tags", "reasoning json", "<think>", "--reasoning-parser"),
        ("closing-tag", "reasoning json", "</think>", "--reasoning-parser"),
        ("no-json", "json", "not JSON", "structured-outputs"),
        ("short", "long", "of the stated 8,192", "--max-model-len"),
        ("truncates", "long", "silently cut", "--max-model-len"),
        ("oom", "long", "out of memory", "lower serve.args.gpu-memory-utilization"),
        ("zeros", "embedding", "all zeros", "float32"),
        ("nan", "embedding", "NaN", "float32"),
        ("null", "embedding", "NaN", "float32"),
        ("constant", "embedding", "the same embedding", "--pooler-config"),
        ("one-vector", "embedding", "3 vectors", "--runner pooling"),
        ("ranks-alike", "embedding", "the same score", "float32"),
        ("open-route", "key", "open with no key: /invocations", "imgkit run"),
        ("any-key", "key", "open with a wrong key: /v1/chat", "VLLM_API_KEY"),
    ],
)
def test_a_broken_server_fails_with_its_fix(serve, probe, faults, failed, message, fix):
    probes = probe(serve(faults, key=KEY))
    assert levels(probes, "error", "warn", "unknown") == dict.fromkeys(failed.split(), "error")
    assert message in probes[failed.split()[0]]["message"]
    assert all(fix in probes[name]["fix"] for name in failed.split())


@pytest.mark.parametrize(
    ("faults", "warned"),
    [
        ("wrong", "chat"),
        ("prose", "tools"),
        ("other-json", "json"),
        ("forgets", "long"),
        ("ranks-badly", "embedding"),
    ],
)
def test_a_weak_model_gets_a_warning(serve, probe, faults, warned):
    assert levels(probe(serve(faults)), "error", "warn", "unknown") == {warned: "warn"}


def test_a_base_model_is_asked_for_completions(serve, probe):
    probes = probe(serve("no-template"))
    assert levels(probes, "ok", "warn") == {
        "chat": "warn",
        "stream": "ok",
        "long": "ok",
        "memory": "ok",
    }
    assert "instruct" in probes["chat"]["fix"]


def test_a_model_that_never_stops_thinking_is_not_called_broken(serve, probe):
    found = levels(probe(serve("thinks thinks-for-ever")), "error", "warn", "unknown")
    assert found == {"chat": "warn", "tools": "unknown", "json": "unknown"}


@pytest.mark.parametrize(
    ("owner", "fix"),
    [
        ("sglang", "start it with --tool-call-parser"),
        ("llamacpp", "--jinja"),
        ("x", "most servers"),
    ],
)
def test_a_fix_is_in_the_words_of_the_server_that_answers(serve, probe, owner, fix):
    assert fix in probe(serve("markup", owner=owner))["tools"]["fix"]


def test_a_server_that_says_it_sees_must_take_a_picture(serve, probe):
    image = probe(serve("blind", owner="sglang"))["image"]
    assert (image["level"], image["fix"]) == ("error", "start it with --enable-multimodal")


def test_an_adapter_is_asked_by_the_name_that_its_server_knows(serve, probe):
    probe(server := serve("adapter", owner="sglang"))
    assert {body["model"] for _, body in server.requests} == {"model", "model:tuned"}


@pytest.mark.parametrize(
    ("context", "least", "most"), [(CONTEXT, 7000, CONTEXT), (10**7, 10**5, 140_000)]
)
def test_the_long_prompt_nearly_fills_the_context_up_to_a_limit(
    serve, probe, monkeypatch, context, least, most
):
    monkeypatch.setattr("tests.probes.scripted_server.CONTEXT", context)
    assert probe(server := serve())["long"]["level"] == "ok"
    assert least < len(server.requests[-1][1]["messages"][0]["content"].split()) < most


def test_the_long_prompt_stops_growing_on_a_slow_server(serve, probe, monkeypatch):
    monkeypatch.setattr("builder.probes.long_prompt._STEP_SECONDS", 1e-4)
    long = probe(serve())["long"]
    assert (long["level"], "more would take too long" in long["message"]) == ("ok", True)


def test_a_server_that_is_absent_hung_or_locked_still_gets_a_report(imgkit, serve):
    def failure(url, *flags):
        (found,) = imgkit("test", url, "--json", *flags, code=1).json()["probes"]
        return found["name"], found["fix"]

    assert "check that it runs" in failure(f"127.0.0.1:{free_port()}")[1]
    assert "--timeout" in failure(serve("hangs").url, "--timeout=1")[1]
    assert failure(serve(key=KEY).url + "/v1/") == (
        "key",
        "name the variable that holds its key with --api-key-env",
    )


def test_the_report_holds_no_key_host_or_path(imgkit, serve):
    url = serve("leaks", key=KEY).url
    printed = imgkit("test", url, "--json", "--api-key-env=KEY", code=1, env={"KEY": KEY}).stdout
    assert "*** cannot read PATH on HOST at HOST" in printed
    assert "127.0.0.1" not in printed


def test_a_person_sees_each_probe_and_can_skip_one(imgkit, serve):
    url = serve("no-tools").url
    result = imgkit("test", url, code=1)
    assert result.stdout.startswith("model, vllm 0.35.0\n\nok       chat ")
    assert "fix: start it with --enable-auto-tool-choice" in result.stdout
    assert "the cache holds 16,000 tokens" in result.stdout
    assert "error: the server fails tools" in result.stderr
    assert "tools" not in imgkit("test", url, "--skip-probe=tools").stdout
    assert "did you mean 'tools'" in imgkit("test", url, "--skip-probe=tool", code=2).stderr


@pytest.mark.parametrize(
    "words", [["http://me:secret@a"], ["ftp://a"], ["a:1", "--api-key-env=secret"]]
)
def test_bad_input_is_refused_and_not_echoed(imgkit, words):
    assert "secret" not in imgkit("test", *words, code=2).stderr


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_words_only_the_fixes_that_probes_ask_for(server):
    assert dialect_of(server).fixes.keys() == dialect_of(None).fixes.keys()


def test_the_served_name_tells_which_parser_to_name(serve, probe):
    probes = probe(serve("markup think-tags"), "--model=Qwen/Qwen3-Coder-30B-A3B-Instruct")
    assert "--tool-call-parser qwen3_" in probes["tools"]["fix"]
