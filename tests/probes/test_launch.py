"""`imgkit test NAME` and `run --replace`, on containers that hold the scripted server."""

import json
import signal
from pathlib import Path

import pytest

from tests.check.models import QWEN3_8B
from tests.service.test_run import until
from tests.support.images import docker
from tests.support.web import status

pytestmark = pytest.mark.engine

KEY = "the-key-of-this-test"
CAPITAL = {"prompt": "The capital of France?", "expect": "(?i)paris"}


@pytest.fixture
def name(imgkit, vllm_recipe):
    server = Path(__file__).with_name("scripted_server.py").read_bytes()
    imgkit.write("code/vllm/entrypoints/openai/api_server.py", server)
    edit(imgkit, vllm_recipe, tests={"capital": CAPITAL})
    return vllm_recipe


def edit(imgkit, name, **keys):
    imgkit.recipe(json.loads((imgkit.folder / f"recipes/{name}.yaml").read_text()) | keys, name)


def having(faults):
    return "--set", f"container.env.FAULTS={faults}"


def levels(imgkit, name, code=0):
    probes = imgkit("test", name, "--json", code=code).json()["probes"]
    return {each["name"]: each["level"] for each in probes}


def serving(name):
    return docker("exec", f"imgkit-{name}", "sh", "-c", "echo $FAULTS")


def test_the_tests_are_the_files_or_else_those_of_the_start(imgkit, name):
    imgkit.env["VLLM_API_KEY"] = KEY
    imgkit("run", name, "-d", "--set", "tests.given={prompt: Hello, expect: Par}")
    del imgkit.env["VLLM_API_KEY"]
    at_the_start = levels(imgkit, name)
    assert {"key": "ok", "capital": "ok", "given": "ok"}.items() <= at_the_start.items()

    edit(imgkit, name, tests={"italy": {"prompt": "Of Italy?", "expect": "Rome"}})
    assert status(imgkit, name)["recipe_changed"] is False
    edited = levels(imgkit, name, code=1)
    assert (edited["italy"], edited["given"], "capital" in edited) == ("error", "ok", False)
    edit(imgkit, name, tests={"italy": {"prompt": "Of Italy?", "expect": "("}})
    assert "regular expression" in imgkit("test", name, code=2).stderr

    (imgkit.folder / f"recipes/{name}.yaml").unlink()
    assert levels(imgkit, name) == at_the_start


def test_a_refusal_of_tools_is_an_error_only_for_a_model_that_knows_them(imgkit, name):
    for template, level in (("{{ messages }}", "warn"), ("{{ tools }} {{ messages }}", "error")):
        imgkit.write("model/tokenizer_config.json", json.dumps({"chat_template": template}))
        imgkit("run", name, "--replace", "--skip-probe=all", *having("no-tools"))
        assert levels(imgkit, name, code=None)["tools"] == level


def test_what_the_model_and_the_recipe_promise_is_held_against_the_server(imgkit, name):
    small = QWEN3_8B | {"num_hidden_layers": 1, "vocab_size": 1000, "vision_config": {"depth": 1}}
    imgkit.write("model/config.json", json.dumps(small))
    imgkit("run", name, "-d", "--set", "serve.context=16384", "--set", "container.network=none")
    result = imgkit("test", name, "--json", code=1)
    report = result.json()
    found = {each["name"]: each for each in report["probes"] if each["level"] == "error"}
    assert "--limit-mm-per-prompt" in found.pop("image")["fix"]
    assert "gives 16,384 tokens, but the server takes only 8,192" in found.pop("long")["message"]
    assert not found
    (memory,) = (each for each in report["probes"] if each["name"] == "memory")
    assert (
        f"16,000 tokens, and imgkit estimated {report['estimate']['kv_tokens']:,}"
        in memory["message"]
    )
    assert (report["model"], report["image"]) == ("model", status(imgkit, name)["image"])
    assert str(imgkit.folder) not in result.stdout


def test_a_swap_goes_back_from_what_the_old_server_did_better(imgkit, name):
    imgkit("run", name, "-d", *having("sees"))
    for faults, failed, said in (
        ("sees no-tools wrong", "tools and capital", "--enable-auto-tool-choice"),
        ("sees think-tags no-json", "reasoning and json", "--reasoning-parser"),
        ("embeds", "chat", "it takes no requests for chat"),
        ("sees dies", "long", "the engine is dead"),
        ("plain", "image", "--skip-probe image"),
    ):
        error = imgkit("run", name, "--replace", *having(faults), code=1).stderr
        assert f"the new {name} fails " in error, error
        assert set(failed.split()) <= set(error.split("fails ")[-1].replace(",", "").split())
        assert (said in error, serving(name)) == (True, "sees")
    assert (
        "did you mean 'image'"
        in imgkit("run", name, "--replace", "--skip-probe=imag", code=2).stderr
    )

    said = imgkit(
        "run", name, "--replace", "--skip-probe=image", *having("flaky-tools prose")
    ).stderr
    assert "tools failed once, and then passed" in said
    imgkit("run", name, "--replace", "--skip-probe=all", *having("no-tools"))
    said = imgkit("run", name, "--replace", *having("markup")).stderr
    assert "tools fails, and the old server did not pass it" in said
    imgkit("run", name, "--replace", *having("sees"))
    imgkit("rollback", name)
    assert serving(name) == "markup"


@pytest.mark.parametrize(("faults", "kept"), [("no-json", "old"), ("new", "new")])
def test_a_swap_that_is_killed_during_the_probes_is_judged_by_them(imgkit, name, faults, kept):
    imgkit("run", name, "-d", *having("old"))
    hold = imgkit.write("code/hold", "")
    with imgkit.spawn("run", name, "--replace", *having(f"{faults} waits")) as child:
        until(child.stderr, "Probing the new")
        child.send_signal(signal.SIGKILL)
    hold.unlink()
    assert status(imgkit, name)["answers"]
    assert serving(name).split()[0] == kept
