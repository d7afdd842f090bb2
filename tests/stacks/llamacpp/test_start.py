"""The real llama-server with its own TLS, under load, frozen, and with weights that overflow."""

import json
import re
import ssl
import struct
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPSConnection

import pytest

from builder.service import liveness
from tests.stacks.llamacpp.stand_in import llamacpp_stand_in, smollm2_gguf
from tests.stacks.smollm2 import API_KEY, FRANCE, WEIGHTS
from tests.support.images import docker
from tests.support.needs import free_port, program
from tests.support.web import status
from tests.weights.tiny_adapter import gguf_adapter

pytestmark = pytest.mark.stack
QUESTION = (FRANCE[0]["content"], "--temperature=0", "--max-tokens=12")


@pytest.fixture
def folder(imgkit):
    """A key, and a self-signed certificate that is not for 127.0.0.1."""
    folder = imgkit.folder / "tls"
    folder.mkdir()
    make = [program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    make += ["-subj", "/CN=llm.example", "-keyout", folder / "key", "-out", folder / "cert"]
    subprocess.run(make, check=True, capture_output=True)
    return folder


def test_a_router_of_adapters_takes_its_tls_from_variables(imgkit, folder):
    imgkit.write("mine.gguf", gguf_adapter(width=576, layers=30, seed=1, spread=0.1))
    env = {"LLAMA_ARG_SSL_CERT_FILE": "/tls/cert", "LLAMA_ARG_SSL_KEY_FILE": "/tls/key"}
    name = imgkit.recipe(
        {
            "extends": "llamacpp-cpu",
            "image": {"base": llamacpp_stand_in()},
            "model": {"source": str(smollm2_gguf()), "adapters": {"mine": "../mine.gguf"}},
            "serve": {"port": free_port(), "context": 512},
            "container": {"mounts": [f"{folder}:/tls:ro"], "env": env},
        }
    )
    shown = imgkit("run", name, "--detach").stderr
    assert re.search("at https://.*\ncontext: 512 tokens.*\nadapters: mine\n", shown)


def test_tls_for_another_name_then_a_long_queue_then_a_freeze(imgkit, folder, monkeypatch):
    name, port = imgkit.unique, free_port()
    imgkit.env["LLAMA_API_KEY"] = API_KEY
    start = ["run", smollm2_gguf(), f"--name={name}", f"--base={llamacpp_stand_in()}"]
    start += [f"--port={port}", f"--set=container.mounts=[{folder}:/tls:ro]"]
    server = ["--", "--ssl-key-file", "/tls/key", "--ssl-cert-file", "/tls/cert", "-c", "4096"]

    shown = imgkit(*start, "--detach", *server, "-np", "2").stderr
    assert f"at https://127.0.0.1:{port}" in shown
    assert "context: 2,048 tokens" in shown
    assert re.search(r"time: .*loading weights [\d.]+ s, warm-up [\d.]+ s, first token", shown)
    assert "system_info" not in shown
    assert "Paris" in imgkit("chat", name, *QUESTION).stdout
    assert imgkit("diagnose", name, "--json").json() == []
    probes = {
        each["name"]: each["level"] for each in imgkit("test", name, "--json").json()["probes"]
    }
    assert probes["chat"] == probes["key"] == "ok"
    load = ("--requests=2", "--input-tokens=8", "--output-tokens=2")
    assert imgkit("bench", name, *load, "--json").json()["runs"][0]["failed"] == 0
    assert "certificate" in imgkit("bench", f"https://127.0.0.1:{port}", *load, code=1).stderr

    inside = "--set=container.network=none"  # curl asks, as the image has no Python
    assert "context: 4,096" in imgkit(*start, inside, "--replace", *server, "-np", "1").stderr
    assert "at https://" in imgkit("rollback", name).stderr

    monkeypatch.setattr(liveness, "_SECONDS_FOR_AN_ANSWER", 2)
    monkeypatch.setattr(liveness, "_WORKING_CORES", 1000)  # as on a card, where it shows nothing
    context = ssl.create_default_context(cafile=folder / "cert")
    context.check_hostname = False
    long = json.dumps({"prompt": "Hi", "max_tokens": 2000, "ignore_eos": True})
    with ExitStack() as clients:
        for _ in range(20):
            client = HTTPSConnection("127.0.0.1", port, context=context)
            clients.enter_context(closing(client))
            client.request("POST", "/v1/completions", long, {"Authorization": f"Bearer {API_KEY}"})
        row = status(imgkit, name)
        assert (row["answers"], row["busy"], row["problem"]) == (True, True, None)

        monkeypatch.undo()
        monkeypatch.setattr(liveness, "_SECONDS_FOR_A_SIGN", 2)
        docker("exec", f"imgkit-{name}", "sh", "-c", "kill -STOP -1")  # all in the container
        assert status(imgkit, name)["answers"] is False


def test_weights_that_make_every_logit_nan_are_not_ready(imgkit):
    checkpoint = (WEIGHTS / "model.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", checkpoint)[0]
    first, last = json.loads(checkpoint[8:start])["model.norm.weight"]["data_offsets"]
    norm = b"".join(b"\0\0" + checkpoint[n : n + 2] for n in range(start + first, start + last, 2))
    not_numbers = struct.pack("<f", float("nan")) * (len(norm) // 4)
    broken = smollm2_gguf().read_bytes().replace(norm, not_numbers)
    model = imgkit.write(f"{imgkit.unique}.gguf", broken)
    flags = ("--detach", f"--base={llamacpp_stand_in()}", f"--port={free_port()}")
    error = imgkit("run", model, *flags, code=1).stderr
    assert "generates garbage" in error
    assert "flash-attn" in error
    (found,) = imgkit("diagnose", model, "--json", code=None).json()
    assert found["kind"] == "garbage-output"
