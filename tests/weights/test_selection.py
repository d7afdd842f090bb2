import pytest

from builder.model.gguf_names import gguf_quantizations
from builder.weights.selection import needed


@pytest.mark.parametrize(
    ("kept", "skipped"),
    [
        (
            "config.json model.safetensors tokenizer.json",
            "onnx/model_q4.onnx runs/a/events.out.tfevents.1 training_args.bin trainer_state.json",
        ),
        (
            "model-00001-of-00001.safetensors model.safetensors.index.json tokenizer.model",
            "pytorch_model-00001-of-00001.bin pytorch_model.bin.index.json original/params.json",
        ),
        ("model.safetensors params.json", "consolidated.safetensors q4.gguf checkpoint-5/a.bin"),
        ("pytorch_model.bin adapter_model.safetensors", "tf_model.h5 flax_model.msgpack"),
        ("model.safetensors modeling_falcon.py act_scales.pt qwen.tiktoken scales.bin", ""),
        ("consolidated.safetensors params.json", ""),
        ("model-q4.gguf", ".imgkit/manifest.json .git/HEAD .cache/huggingface/a.lock"),
    ],
)
def test_one_copy_of_the_weights_is_kept_with_everything_unrecognised(kept, skipped):
    assert needed(f"{kept} {skipped}".split()) == set(kept.split())


@pytest.mark.parametrize("draft", ["mtp-m-Q4_0.gguf", "MTP/mtp-m-Q4_0.gguf", "m-draft-Q4_0.gguf"])
def test_a_draft_is_not_taken_for_the_model(draft):
    parts = [f"Q4_0/a-long-name-Q4_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    only_drafts = ["mtp-m-Q8_0.gguf", "eagle3-m-F16.gguf"]
    assert gguf_quantizations([draft, *only_drafts, *parts]) == {"Q4_0": parts}
    assert gguf_quantizations(["m-MTP-Q4_0.gguf"]) == {"Q4_0": ["m-MTP-Q4_0.gguf"]}
