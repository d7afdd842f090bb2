"""The guard, started by the command that imgkit prints, in front of a real ASGI application."""

import json
import os
import subprocess
import sys

import pytest

from tests.export.readers import read_script

# Stands where vLLM does: it loads --middleware as vLLM does, and prints what each request gets.
SERVER = """
import importlib, json, sys
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient, WebSocketDenialResponse

async def accept(socket):
    await socket.accept()
    await socket.close()

every_path = Route("/{path:path}", Response(), methods=["GET", "POST", "OPTIONS"])
app = Starlette(routes=[WebSocketRoute("/live", accept), every_path])
app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"])
for word in sys.argv:
    if word.startswith("--middleware="):
        module, name = word.partition("=")[2].split(".")
        app.add_middleware(getattr(importlib.import_module(module), name))

with TestClient(app) as client:
    paths = ("/health", "/metrics", "/ping", "/health/x")
    got = {path: client.get(path).status_code for path in paths}
    for key in ("", "k", "k1", "k2", "k11"):
        headers = {"Authorization": f"Bearer {key}"}
        got[key] = client.post("/invocations", headers=headers).status_code
    got["options"] = client.options("/pause").status_code
    asking = {"Origin": "http://app.test", "Access-Control-Request-Method": "POST"}
    got["preflight"] = client.options("/pause", headers=asking).status_code
    try:
        with client.websocket_connect("/live"):
            got["socket"] = 101
    except WebSocketDenialResponse as denial:
        got["socket"] = denial.status_code
print(json.dumps({"words": sys.argv[1:], **got}))
"""
OPEN = {"/health": 200, "/metrics": 200, "preflight": 200, "k1": 200}
CLOSED = dict.fromkeys(("/ping", "/health/x", "", "k", "k2", "k11", "options", "socket"), 401)
IMAGE = "-p 8000:8000 -e VLLM_API_KEY vllm/vllm-openai:v0.35.0"


@pytest.fixture
def answers(imgkit):
    """Runs a recipe's command on this host, with `vllm` on PATH."""
    imgkit.write("bin/vllm", f"#!{sys.executable}\n{SERVER}").chmod(0o755)

    def run(name, *flags, **variables):
        found = read_script(imgkit("run", name, "--dry-run", *flags).stdout)
        folders = {"PATH": f"{imgkit.folder}/bin:{os.defpath}", "TMPDIR": str(imgkit.folder)}
        return json.loads(
            subprocess.check_output(found.command, env=found.env | folders | variables)
        )

    return run


@pytest.fixture
def recipe(imgkit):
    return imgkit.recipe("{version: 1, extends: vllm-cpu, model: {source: ../m}}")


def imported(imgkit, line):
    imgkit.write("line.sh", f"docker run {line}")
    imgkit("import", "line.sh", "--name", "mine")
    return "mine"


def test_a_key_guards_all_but_health_and_metrics(answers, recipe):
    assert answers(recipe, VLLM_API_KEY="k1").items() >= (OPEN | CLOSED).items()


def test_with_no_key_it_changes_nothing(answers, recipe):
    got = answers(recipe, VLLM_API_KEY="")
    assert (got[""], got["/ping"], got["socket"]) == (200, 200, 101)


def test_the_recipes_own_health_path_stays_open_for_probes(answers, recipe):
    got = answers(recipe, "--set=serve.health=/ping", VLLM_API_KEY="k1")
    assert (got["/ping"], got[""]) == (200, 401)


@pytest.mark.parametrize(
    "line",
    [
        f"{IMAGE} a/b --port 8000",
        f"--entrypoint vllm {IMAGE} serve a/b",
        "-p 8000:8000 lab/own:1 env PYTHONPATH=/x vllm serve a/b --api-key hunter2hunter2",
        f"--entrypoint sh {IMAGE} -c 'export PYTHONPATH=/x; cd / && vllm serve \"a/b\" | cat'",
    ],
    ids=["the image's entrypoint", "its own entrypoint", "another image", "a script"],
)
def test_an_imported_server_is_guarded_too(imgkit, answers, line):
    got = answers(imported(imgkit, line), VLLM_API_KEY="k1")
    assert got["words"][:2] == ["serve", "a/b"]
    assert got.items() >= (OPEN | CLOSED).items()


def test_keys_that_a_script_passes_on_are_all_accepted(imgkit, answers):
    serve = {"server": "vllm", "command": ["sh", "-c", 'vllm serve a/b --api-key "$A" "${B}"']}
    container = {"as_is": True, "secrets": ["A", "B"], "publish": ["8000"]}
    name = imgkit.recipe({"image": {"base": "lab/own:1"}, "serve": serve, "container": container})
    got = answers(name, A="k1", B="k2")
    assert (got["k1"], got["k2"], got["k"]) == (200, 200, 401)


def test_an_import_with_no_key_is_run_as_it_was_written(imgkit):
    name = imported(imgkit, "-p 8000:8000 vllm/vllm-openai:v0.35.0 a/b")
    found = read_script(imgkit("run", name, "--dry-run").stdout)
    assert (found.command, found.env) == (["a/b"], {})


@pytest.mark.parametrize(
    ("setting", "routes"),
    [
        ("container.env.VLLM_USE_RUST_FRONTEND=1", "Rust frontend"),
        ("serve.args.grpc=true", "gRPC"),
        ("container.as_is=true", "a script starts"),
    ],
)
def test_what_takes_no_middleware_is_not_opened(imgkit, recipe, setting, routes):
    hidden = ["--set=serve.command=[bash, start.sh]", "--set=serve.port=8000"]
    flags = ("--set", setting, *(hidden if "as_is" in setting else ()))
    command, key = ("run", recipe, "--dry-run", *flags), {"VLLM_API_KEY": "k1"}
    assert "--middleware" not in imgkit(*command, env=key).stdout
    assert routes in imgkit(*command, "--bind=0.0.0.0", env=key, code=2).stderr


def test_a_script_that_cannot_be_followed_is_not_opened(imgkit):
    name = imported(imgkit, f"""--entrypoint sh {IMAGE} -c '"vllm" "serve" a/b'""")
    refused = imgkit("run", name, "--dry-run", "--bind=0.0.0.0", env={"VLLM_API_KEY": "k"}, code=2)
    assert "a script starts" in refused.stderr
