"""gpt-oss's Harmony vocabulary comes with the model."""

import json

import pytest

from tests.check import models
from tests.check.cases import check
from tests.weights.tiny_model import FILES, contents, write
from tests.weights.vocabulary_mirror import CONTENT, NAME, mirrored_vocabulary  # noqa: F401

pytestmark = pytest.mark.usefixtures("mirrored_vocabulary")
FOLDER = "models/_tiktoken/o200k_base"
GPT_OSS = FILES | {"config.json": json.dumps(models.LLAMA_8B | {"model_type": "gpt_oss"}).encode()}
VARIABLE = "TIKTOKEN_ENCODINGS_BASE"


def recipe(imgkit, source, parent="sglang-cpu"):
    return imgkit.recipe({"extends": parent, "model": {"source": source}})


@pytest.mark.parametrize(
    ("source", "parent", "flags", "is_mounted"),
    [
        ("hf://openai/gpt-oss-20b", "vllm-cpu", ["--base=vllm/vllm-openai:v0.27.1"], True),
        ("hf://openai/gpt-oss-20b", "vllm-cpu", ["--base=vllm/vllm-openai:nightly"], True),
        ("hf://openai/gpt-oss-20b", "vllm-cpu", [], False),
        ("s3://bucket/gpt-oss-120b/v1", "sglang-cpu", [], True),
        ("../tuned", "sglang-cpu", [], True),
        ("hf://acme/tuned", "sglang-cpu", ["--set=model.harmony=true"], True),
        ("hf://acme/gpt-oss-120b-distill-qwen3", "sglang-cpu", [], False),
        ("hf://ggml-org/gpt-oss-20b-GGUF:MXFP4", "llamacpp-cpu", [], False),
        ("../tuned", "sglang-cpu", ["--set=model.harmony=false"], False),
        ("../tuned", "sglang-cpu", [f"--set=container.env.{VARIABLE}=/own"], False),
    ],
)
def test_it_is_mounted_where_the_server_needs_it(imgkit, source, parent, flags, is_mounted):
    write(imgkit.folder / "tuned", GPT_OSS)
    printed = imgkit("run", recipe(imgkit, source, parent), "--dry-run", *flags).stdout
    assert (f"{FOLDER},target=/tiktoken,readonly" in printed) == is_mounted
    assert (f"{VARIABLE}=/tiktoken" in printed) == is_mounted


def test_a_fine_tune_in_a_store_is_known_by_its_config(imgkit, hub):
    imgkit.env["HF_ENDPOINT"] = hub.url
    hub.publish(GPT_OSS)
    assert VARIABLE in imgkit("run", "hf://acme/tiny", "--dry-run", "--server=sglang").stdout
    found = check(imgkit, recipe(imgkit, "hf://acme/tiny")).of("weights-incomplete")
    assert "--set model.harmony=true" in [each["fix"] for each in found]
    imgkit("fetch", recipe(imgkit, "hf://acme/tiny"), "--set=model.harmony=true")
    assert contents(imgkit.folder / FOLDER) == {NAME: CONTENT}


def test_a_wrong_or_absent_file_is_an_error_until_it_is_copied_in(imgkit, mirrored_vocabulary):  # noqa: F811
    name = recipe(imgkit, str(write(imgkit.folder / "tuned", GPT_OSS)))
    mirrored_vocabulary.write_bytes(CONTENT.upper())
    assert "sha256" in imgkit("fetch", name, code=1).stderr
    mirrored_vocabulary.unlink()
    said = imgkit("fetch", name, code=1).stderr
    assert "needs the Harmony vocabulary" in said and FOLDER in said and VARIABLE in said
    write(imgkit.folder / FOLDER, {NAME: CONTENT})
    (vocabulary,) = imgkit("fetch", name, "--locked", "--json").json()["companions"]
    assert (vocabulary["files"], vocabulary["downloaded"]) == (1, 0)
