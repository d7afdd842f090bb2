"""What `check` says of LoRA adapters, and the memory that it gives them."""

import pytest

from tests.check import models
from tests.check.cases import SHORT, check, recipe, vllm
from tests.weights.fake_hub import FakeHub
from tests.weights.tiny_adapter import gguf_adapter, peft_adapter
from tests.weights.tiny_gguf import gguf
from tests.weights.tiny_model import safetensors, write

KIND = "bad-adapter"
WIDTH = models.LLAMA_8B["hidden_size"]


def checked(imgkit, files, *, server="vllm", args=None, source="../lora"):
    write(imgkit.folder / "lora", files)
    args = {**(SHORT if server == "vllm" else {}), **(args or {})}
    keys = recipe(models.LLAMA_8B, server=server, args=args, image=vllm("0.35.0"))
    keys["model"] |= {"source": "hf://a/Llama-3.1-8B-Instruct-FP8", "adapters": {"sql": source}}
    return check(imgkit, keys, "--hardware=h200")


@pytest.mark.parametrize(
    ("adapter", "level", "said"),
    [
        ({}, "ok", "rank 8"),
        ({"base_model_name_or_path": "unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit"}, "ok", "rank"),
        ({"base_model_name_or_path": "/scratch/model"}, "ok", "rank"),
        ({"base_model_name_or_path": "meta-llama/Llama-3.1-8B"}, "warn", "trained on meta-llama"),
        ({"width": 3584}, "error", "its width is 3,584"),
        ({"layers": 36}, "error", "it has 36 layers"),
        ({"peft_type": "IA3"}, "error", "its type is ia3"),
        ({"r": 1024}, "error", "the limit is 512"),
        ({"use_dora": True}, "error", "DoRA"),
        ({"modules_to_save": ["lm_head"]}, "error", "replaces lm_head"),
    ],
)
def test_an_adapter_is_held_to_its_model_and_its_server(imgkit, adapter, level, said):
    found = checked(imgkit, peft_adapter(**{"width": WIDTH} | adapter)).of(KIND)
    worst = max(found, key=lambda each: ["ok", "warn", "error"].index(each["level"]))
    assert (worst["level"], said in worst["message"]) == (level, True), found


@pytest.mark.parametrize("server", ["vllm", "sglang"])
def test_a_rank_above_the_users_limit(imgkit, server):
    report = checked(imgkit, peft_adapter(64, WIDTH), server=server, args={"max-lora-rank": 32})
    assert report.faults[KIND] == "error"


def test_a_pickle_is_served_with_a_warning(imgkit):
    files = {"adapter_config.json": b'{"r": 8}', "adapter_model.bin": b"PK\3\4 and more"}
    assert checked(imgkit, files).level("pickled-weights") == "warn"


def test_a_server_takes_only_its_own_format(imgkit):
    assert "in GGUF" in checked(imgkit, {"a.gguf": gguf_adapter(width=WIDTH)}).one(KIND)["message"]
    both = peft_adapter(width=WIDTH)
    assert checked(imgkit, both).level(KIND) == "ok"
    assert checked(imgkit, both, server="llamacpp").level(KIND) == "ok"
    (imgkit.folder / "lora/a.gguf").unlink()
    assert "convert_lora_to_gguf" in checked(imgkit, both, server="llamacpp").one(KIND)["fix"]


def test_an_adapter_in_a_store_is_read_without_a_fetch(imgkit):
    with FakeHub(peft_adapter(64, WIDTH)) as hub:
        imgkit.env |= {"HF_ENDPOINT": hub.url, "HF_HOME": imgkit.folder / ".hf"}
        assert "rank 64" in checked(imgkit, {}, source="hf://acme/tiny").one(KIND)["message"]
        assert "name its model" in imgkit("check", "hf://acme/tiny", code=1).stderr
        hub.publish({"config.json": b"{}", "model.safetensors": safetensors(8)})
        assert "is no LoRA" in checked(imgkit, {}, source="hf://acme/tiny").one(KIND)["message"]
        assert checked(imgkit, {}, source="hf://acme/absent").level(KIND) == "unknown"
    assert not (imgkit.folder / "models").exists()


def test_vllm_has_a_slot_of_the_largest_rank_in_every_linear_layer(imgkit):
    without = check(imgkit, recipe(models.LLAMA_8B, args=SHORT), "--hardware=h200").report["memory"]
    memory = checked(imgkit, peft_adapter(48, WIDTH)).report["memory"]
    # PEFT counts 167,772,160 trainable values for all of this model's linear layers at rank 64.
    assert memory["weights_mib"] - without["weights_mib"] == 167_772_160 * 2 >> 20


def test_sglang_has_slots_only_for_what_the_adapters_change(imgkit):
    plain = check(imgkit, recipe(models.LLAMA_8B, server="sglang"), "--hardware=h200").report
    memory = checked(imgkit, peft_adapter(64, WIDTH, layers=32), server="sglang").report["memory"]
    assert memory["weights_mib"] - plain["memory"]["weights_mib"] == 2 * 32


def on_llamacpp(imgkit, *flags):
    imgkit.write("m.gguf", gguf())
    return check(imgkit, "m.gguf", "--set=serve.context=8192", *flags)


def test_llamacpp_has_a_copy_of_the_model_for_each_adapter(imgkit):
    imgkit.write("a.gguf", gguf_adapter())
    two = ("--set=model.adapters.a=a.gguf", "--set=model.adapters.b=a.gguf", "--hardware=l4")
    alone, routed, one_at_a_time = (
        on_llamacpp(imgkit, *flags).report["memory"]
        for flags in (two[2:], two, (*two, "--set=serve.args.models-max=1"))
    )
    for part in ("weights_mib", "kv_cache_mib"):
        assert (routed[part], one_at_a_time[part]) == (3 * alone[part], alone[part])


@pytest.mark.parametrize(
    ("files", "kind", "said"),
    [
        ({}, "model-path-missing", "no such folder"),
        ({"adapter_config.json": b"{}"}, "weights-incomplete", "no adapter_model.safetensors"),
        ({n: data[:-9] for n, data in peft_adapter().items()}, "weights-incomplete", "cut short"),
        ({"a.gguf": gguf_adapter(architecture="qwen2")}, KIND, "its architecture is qwen2"),
        ({"a.gguf": gguf()}, KIND, "is no LoRA"),
    ],
)
def test_a_broken_local_adapter_is_an_error(imgkit, files, kind, said):
    write(imgkit.folder / "lora", files)
    found = on_llamacpp(imgkit, "--set=model.adapters.a=./lora").of(kind)
    assert [each for each in found if each["level"] == "error" and said in each["message"]], found
