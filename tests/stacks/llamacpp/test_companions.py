"""Adapters and a projector on the real llama-server: run, swapped, rolled back and bundled."""

import base64
import subprocess
import time

import openai
import pytest

from tests.stacks.llamacpp.stand_in import llamacpp_stand_in, smollm2_gguf
from tests.stacks.smollm2 import API_KEY, FRANCE
from tests.support.needs import free_port
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_adapter import gguf_adapter
from tests.weights.tiny_projector import projector

pytestmark = pytest.mark.stack
WIDTH, LAYERS = 576, 30
REPLACE = ("--replace", "--skip-probe=all")
PICTURE = b"P6 2 2 255\n" + bytes(range(0, 240, 20))


def adapter(seed):
    return gguf_adapter(width=WIDTH, layers=LAYERS, seed=seed, spread=0.1)


def write_recipe(imgkit, source, adapters):
    imgkit.env |= {"LLAMA_API_KEY": API_KEY, "HF_HOME": str(imgkit.folder / "cache")}
    serve = {"name": "base", "port": free_port(), "context": 512}
    keys = {"extends": "llamacpp-cpu", "image": {"base": llamacpp_stand_in()}, "serve": serve}
    name = imgkit.recipe(keys | {"model": {"source": source, "adapters": adapters}})
    url = f"http://127.0.0.1:{serve['port']}/v1"
    return name, openai.OpenAI(base_url=url, api_key=API_KEY, max_retries=1)


def confidence(client, model, messages=FRANCE):
    """The first token's log-probability, which any change of the weights moves."""
    reply = client.chat.completions.create(
        model=model,
        messages=messages,
        temperature=0,
        max_tokens=1,
        logprobs=True,
        extra_body={"cache_prompt": False},
    )
    return round(reply.choices[0].logprobs.content[0].logprob, 4)


def sees(client, model):
    url = f"data:image/x-portable-pixmap;base64,{base64.b64encode(PICTURE).decode()}"
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What?"}]
    try:
        confidence(client, model, [{"role": "user", "content": content}])
    except openai.APIStatusError as error:
        assert "mmproj" in str(error)
        return False
    return True


def test_each_name_has_its_own_weights_through_a_swap_and_a_rollback(imgkit):
    imgkit.write("a, #1/mine.gguf", adapter(1))
    with FakeHub({"lora-F16.gguf": adapter(2)}) as hub:
        imgkit.env["HF_ENDPOINT"] = hub.url
        adapters = {"mine": "../a, #1/mine.gguf", "theirs": "hf://acme/tiny"}
        name, client = write_recipe(imgkit, str(smollm2_gguf()), adapters)
        imgkit.process("run", name, "--detach", "--set=model.adapters=null")
        alone = confidence(client, "base")

        imgkit.process("run", name, *REPLACE)
        first = {each: confidence(client, each) for each in ("base", *adapters)}
        assert first["base"] == alone
        assert len(set(first.values())) == 3
        with pytest.raises(openai.BadRequestError):
            confidence(client, "misspelt")
        assert "already running" in imgkit.process("run", name, *REPLACE).stderr

        hub.publish({"lora-F16.gguf": adapter(3)})
        imgkit("fetch", name, "--update")
    assert "adapter theirs: " in imgkit.process("run", name, *REPLACE).stderr
    assert confidence(client, "theirs") != first["theirs"]
    assert "weights" not in [each["kind"] for each in imgkit("prune", "--dry-run", "--json").json()]
    imgkit.process("rollback", name)
    assert confidence(client, "theirs") == first["theirs"]
    client.close()


def test_an_adapter_that_does_not_load_ends_the_start(imgkit):
    imgkit.write("narrow.gguf", gguf_adapter(width=64))
    name, client = write_recipe(imgkit, str(smollm2_gguf()), {"narrow": "../narrow.gguf"})
    client.close()
    assert "its width is 64" in imgkit.process("run", name, "--detach", code=3).stderr
    failed = imgkit.process("run", name, "--detach", "--skip-check=bad-adapter", code=1, timeout=90)
    assert "incorrect shape" in failed.stderr


def test_a_bundle_starts_with_its_projector_and_its_adapter(imgkit):
    imgkit.write("mine.gguf", adapter(1))
    files = {"m-Q8_0.gguf": smollm2_gguf().read_bytes(), "mmproj-F16.gguf": projector(WIDTH)}
    with FakeHub(files | {"mmproj-F32.gguf": b"another"}) as hub:
        imgkit.env["HF_ENDPOINT"] = hub.url
        name, client = write_recipe(imgkit, "hf://acme/tiny:Q8_0", {"mine": "../mine.gguf"})
        imgkit.process("bundle", name, "-o", "b.tar")
    subprocess.run(["tar", "-xf", "b.tar"], cwd=imgkit.folder, check=True)
    (imgkit.folder / "mine.gguf").unlink()
    start = ["sh", "b/start.sh", "--detach"]
    subprocess.run(start, cwd=imgkit.folder, env=imgkit.environ(), check=True)
    deadline = time.monotonic() + 60
    while imgkit("chat", name, "Hello", "--max-tokens=1", code=None).returncode:
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert sees(client, "base") and sees(client, "mine")
    assert confidence(client, "base") != confidence(client, "mine")
    client.close()


def test_a_local_file_gets_the_projector_beside_it(imgkit):
    imgkit.write("small-Q8_0.gguf", smollm2_gguf().read_bytes())
    imgkit.write("mmproj-small-f16.gguf", projector(WIDTH))
    name, client = write_recipe(imgkit, "../small-Q8_0.gguf", {})
    imgkit.process("run", name, "--detach")
    assert sees(client, "base")
    imgkit.process("stop", name)
    imgkit.process("run", name, "--detach", "--set=serve.args.no-mmproj=true")
    assert not sees(client, "base")
    client.close()
