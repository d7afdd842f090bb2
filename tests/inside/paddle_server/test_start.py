import json
import subprocess
import sys
from pathlib import Path

import pytest

from builder.inside import paddle_server
from builder.inside.paddle_server.backend import Sampling, StartError
from builder.inside.paddle_server.cpu_speed import mkl_level
from builder.inside.paddle_server.folder import context_length, read_config, weight_files
from builder.inside.paddle_server.listener import bind
from builder.inside.paddle_server.options import parse_options

LLAMA = {"model_type": "llama", "vocab_size": 8, "num_attention_heads": 4, "num_key_value_heads": 2}


def test_the_folder_starts_as_a_program_and_explains_a_missing_model(tmp_path):
    folder = Path(paddle_server.__file__).parent
    command = [sys.executable, folder, "--model", tmp_path, "--device", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith(f"imgkit: error: {tmp_path}/config.json is missing")


def test_flags_become_sampling_defaults():
    options = parse_options(["--model=m", "--device=gpu", "--temperature=0.2", "--top-k=20"])
    assert (options.dtype, options.sampling) == ("float16", Sampling(temperature=0.2, top_k=20))


@pytest.mark.parametrize(
    ("flag", "said"),
    [
        ("--dtype=float16", "use --dtype float32"),
        ("--top-p=2", "--top-p"),
        ("--max-queue=0", "above"),
    ],
)
def test_bad_flags(capsys, flag, said):
    with pytest.raises(SystemExit, match="2"):
        parse_options(["--model=m", "--device=cpu", flag])
    assert said in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    ("change", "ranks", "said"),
    [
        ({"model_type": "qwen3"}, 1, "the model type is qwen3"),
        ({"rope_scaling": {"type": "yarn"}}, 1, "would ignore this rope_scaling"),
        ({"quantization_config": {"bits": 4}}, 1, "would ignore this quantization_config"),
        ({}, 3, "does not divide num_attention_heads"),
        ({}, 4, "does not divide num_key_value_heads"),
    ],
)
def test_a_model_that_would_answer_wrongly_is_refused(tmp_path, change, ranks, said):
    (tmp_path / "config.json").write_text(json.dumps({**LLAMA, **change}))
    with pytest.raises(StartError, match=said):
        read_config(tmp_path, ranks)


def test_the_context_is_no_longer_than_the_models():
    assert context_length({"max_position_embeddings": 64}, None) == 64
    with pytest.raises(StartError, match="64 positions"):
        context_length({"max_position_embeddings": 64}, 65)


def test_a_missing_shard_is_named(tmp_path):
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    (tmp_path / "model-1.safetensors").touch()
    with pytest.raises(StartError, match=r"model-2\.safetensors is missing"):
        weight_files(tmp_path)


@pytest.mark.parametrize(
    ("processor", "level"),
    [
        ("AuthenticAMD avx2 fma avx512f avx512cd avx512bw avx512dq avx512vl", "7"),
        ("HygonGenuine avx2 fma", "5"),
        ("AuthenticAMD avx", None),
        ("GenuineIntel avx2 fma", None),
        ("asimd sve", None),
    ],
)
def test_mkl_is_never_told_of_instructions_that_the_cpu_lacks(processor, level):
    assert mkl_level(set(processor.split())) == level


def test_a_port_in_use_is_named():
    with bind("127.0.0.1", 0) as first:
        first.listen()
        with pytest.raises(StartError, match=r"cannot listen on 127\.0\.0\.1"):
            bind(*first.getsockname())
