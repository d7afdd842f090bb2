import pytest

from builder.inside.byzer_server.options import infer_params, parse_options


def parse(folder, *flags):
    return parse_options([f"--model={folder}", "--served-model-name=m", *flags])


def test_engine_settings_reach_byzer_on_top_of_ours(tmp_path):
    (tmp_path / "config.json").touch()
    engine = '--engine={"gpu-memory-utilization": 0.8, "distributed_executor_backend": "mp"}'
    assert infer_params(parse(tmp_path, "--backend=vllm", "--max-model-len=64", engine)) == {
        "backend.distributed_executor_backend": "mp",
        "backend.max_model_len": 64,
        "backend.gpu_memory_utilization": 0.8,
    }


@pytest.mark.parametrize(
    ("flags", "said"), [([], "no config.json"), (["--engine=[]"], "JSON object")]
)
def test_bad_options(tmp_path, capsys, flags, said):
    with pytest.raises(SystemExit, match="2"):
        parse(tmp_path, "--backend=vllm", *flags)
    assert said in capsys.readouterr().err
