"""What `run` records for the probes, and what of it a report may show."""

import json

import pytest

from builder.hardware.devices import Hardware
from builder.probes.expected import expected_of
from builder.probes.report import anonymous, public_image, public_model
from builder.targets.profiles import find_profile
from builder.workspace import Workspace
from tests.check.models import QWEN3_8B

SEEING = QWEN3_8B | {"vision_config": {"depth": 2, "hidden_size": 64}}


@pytest.fixture
def expected(imgkit):
    def expected(config, *overrides):
        imgkit.write("Qwen3-8B/config.json", json.dumps(config))
        keys = {"extends": "vllm-cuda", "target": "cuda", "model": {"source": "../Qwen3-8B"}}
        imgkit.recipe(keys | {"hardware": {"profile": "l40s", "devices": 1}}, "mine")
        workspace = Workspace(imgkit.folder, {})
        found = Hardware(find_profile("l40s"), 2, detected=True, driver_version="595.10")
        launch = workspace.launch(workspace.recipe("mine", overrides), found=[found])
        return expected_of(workspace, launch)

    return expected


def test_the_card_the_driver_and_the_estimate_of_check_are_recorded(imgkit, expected):
    found = expected(QWEN3_8B, "serve.context=8192")
    assert (found.card, found.cards, found.driver) == ("L40S", 1, "595.10")
    assert (found.model, found.context) == ("Qwen3-8B", 8192)
    checked = imgkit("check", "mine", "--hardware=l40s", "--set=serve.context=8192", "--json")
    assert found.estimate.kv_tokens == checked.json()["memory"]["kv_tokens"] > 100_000


def test_the_parsers_are_the_models_even_where_the_recipe_has_others(expected):
    found = expected(QWEN3_8B, "serve.args.tool-call-parser=mistral")
    assert found.parsers == {"tools": "hermes", "reasoning": "qwen3"}


def test_no_context_is_promised_where_the_server_chooses(expected):
    assert expected(QWEN3_8B, "serve.args.max-model-len=auto").context is None


@pytest.mark.parametrize(
    ("config", "overrides", "sees"),
    [
        (QWEN3_8B, (), False),
        (SEEING, (), True),
        (SEEING, ("serve.args.language-model-only=true",), False),
        (SEEING, ('serve.args.limit-mm-per-prompt={"image": 0}',), False),
        (SEEING, ('serve.args.limit-mm-per-prompt={"image": 2, "video": 0}',), True),
    ],
)
def test_pictures_are_expected_unless_they_are_turned_off(expected, config, overrides, sees):
    assert expected(config, *overrides).sees_pictures is sees


@pytest.mark.parametrize(
    ("clean", "text", "public"),
    [
        (public_image, "harbor.acme.test:5000/secret-team/llm:1", "llm:1"),
        (public_image, "123456789012.dkr.ecr.us-east-1.amazonaws.com/llm:1", "llm:1"),
        (public_image, "ghcr.io/ggml-org/llama.cpp:server", "ghcr.io/ggml-org/llama.cpp:server"),
        (public_image, "vllm/vllm-openai:v0.35.0", "vllm/vllm-openai:v0.35.0"),
        (public_model, "/home/ada/models/Qwen3-8B/", "Qwen3-8B"),
        (public_model, "s3://private-bucket/m", "m"),
        (public_model, "./ada/m.gguf", "m.gguf"),
        (public_model, "Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
    ],
)
def test_a_name_loses_its_private_parts(clean, text, public):
    assert clean(text) == public


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("GET https://proxy.acme.test/x?token=1 failed", "GET URL failed"),
        ("upstream gpu-7:8000 and [fd00::1] are down", "upstream HOST:8000 and HOST are down"),
        ("HTTPConnectionPool(host='vault', port=1)", "HTTPConnectionPool(host='HOST', port=1)"),
        (
            "/v1/chat/completions cannot open '/srv/ada/m'",
            "/v1/chat/completions cannot open 'PATH'",
        ),
        ("</think> a </b></tool_call>", "</think> a </b></tool_call>"),
    ],
)
def test_a_servers_message_loses_its_hosts_and_paths(text, public):
    assert anonymous(text, ()) == public
