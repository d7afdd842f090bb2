"""`imgkit test` on the real llama-server: sound, and started with wrong flags."""

import pytest

from tests.stacks.llamacpp.stand_in import llamacpp_stand_in
from tests.stacks.llamacpp.tiny_bert import tiny_bert
from tests.stacks.llamacpp.under_load import write_server
from tests.stacks.smollm2 import API_KEY, FRANCE
from tests.support.needs import free_port
from tests.weights.tiny_adapter import gguf_adapter

pytestmark = pytest.mark.stack

CAPITAL = f'--set=tests.capital={{prompt: "{FRANCE[0]["content"]}", expect: Paris}}'
# It makes the model write what one that thinks and calls tools would.
THINKS_AND_CALLS = 'root ::= "<think>Hm.</think><tool_call>Paris</tool_call>"'


def probes(imgkit, name, *flags):
    result = imgkit("test", name, "--json", *flags, code=None)
    assert API_KEY not in result.stdout + result.stderr
    return {each["name"]: each for each in result.json()["probes"]}


def errors(found):
    return {name: each["fix"] for name, each in found.items() if each["level"] == "error"}


def test_a_chat_model_and_its_adapter_pass(imgkit):
    name, _ = write_server(imgkit)
    adapter = imgkit.write("tuned.gguf", gguf_adapter(width=576, layers=30, spread=0.1))
    imgkit.env["LLAMA_API_KEY"] = API_KEY
    imgkit("run", name, "--detach", f"--set=model.adapters.tuned={adapter}", CAPITAL)
    found = probes(imgkit, name)
    assert list(found) == ["chat", "stream", "tools", "json", "long", "key", "memory", "capital"]
    assert {name for name, each in found.items() if each["level"] != "ok"} <= {"tools", "long"}
    assert errors(found) == {}
    assert "1 adapter" in found["chat"]["message"]
    assert "holds 512 tokens, and imgkit estimated 512" in found["memory"]["message"]
    assert imgkit("diagnose", name, "--json").json() == []


def test_wrong_flags_are_named_and_a_swap_to_them_goes_back(imgkit):
    name, url = write_server(imgkit)
    grammar = ("--skip-chat-parsing", "--grammar", THINKS_AND_CALLS)
    imgkit("run", name, "--detach", "--", *grammar, "--parallel", "2", "--ctx-size", "600")
    found = probes(imgkit, name)
    assert "holds 1,024 tokens" in found["memory"]["message"]
    fixes = errors(found)
    assert list(fixes) == ["tools", "reasoning", "json"]
    assert "--reasoning-format deepseek" in fixes["reasoning"]
    assert "without --skip-chat-parsing" in fixes["tools"]

    imgkit.env["KEY"] = API_KEY  # which this server does not ask for
    found = probes(imgkit, url, "--api-key-env=KEY", "--skip-probe=long")
    assert "LLAMA_API_KEY" in errors(found)["key"]

    imgkit("run", name, "--replace", "--skip-probe=all")
    quick = [f"--skip-probe={each}" for each in ("stream", "long")]
    said = imgkit("run", name, "--replace", *quick, "--", "--no-jinja", code=1).stderr
    assert f"the new {name} fails tools, which the old one passes" in said
    assert "--jinja" in said.partition("fix:")[2]


@pytest.mark.parametrize(
    ("flags", "fixes"),
    [((), {}), (("--reranking",), {}), (("--ubatch-size", "64"), {"long": "ubatch-size"})],
)
def test_a_model_that_embeds_or_ranks(imgkit, flags, fixes):
    model = imgkit.write(f"{imgkit.unique}.gguf", tiny_bert())
    settings = (f"--base={llamacpp_stand_in()}", f"--port={free_port()}")
    imgkit("run", model, "--detach", *settings, "--", *flags)
    found = probes(imgkit, model)
    assert list(found)[:2] == ["long", "embedding"]
    assert ("ranks" in found["embedding"]["message"]) == ("--reranking" in flags)
    assert errors(found).keys() == fixes.keys()
    assert all(words in errors(found)[name] for name, words in fixes.items())
