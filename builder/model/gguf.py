"""A GGUF file's metadata, in the keys of a config.json."""

from collections.abc import Mapping, Sequence
from typing import Any

from builder.common.errors import InputError
from builder.model.checkpoint import LongArray
from builder.model.config import Config, StoredTensor

_KEYS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "vocab_size": "vocab_size",
    "pooling_type": "pooling_type",
    "expert_count": "num_experts",
    "expert_used_count": "num_experts_per_tok",
    "expert_feed_forward_length": "moe_intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
    "attention.key_length": "head_dim",
    "attention.value_length": "v_head_dim",
    "attention.sliding_window": "sliding_window",
    "attention.kv_lora_rank": "kv_lora_rank",
    "attention.shared_kv_layers": "num_kv_shared_layers",
    "full_attention_interval": "full_attention_interval",
    "ssm.state_size": "ssm_state_size",
    "ssm.inner_size": "mamba_d_ssm",
    "ssm.group_count": "n_groups",
    "ssm.conv_kernel": "conv_kernel",
}
# Where GGUF's name for an architecture is not its `model_type`.
_FAMILIES = {
    "deepseek2": "deepseek_v2",
    "command-r": "cohere",
    "phi2": "phi",
    "mistral3": "mistral",
    "granitehybrid": "granitemoehybrid",
    "nemotron_h_moe": "nemotron_h",
}


def gguf_config(metadata: Mapping[str, Any], stored: Sequence[StoredTensor], where: str) -> Config:
    family = str(metadata.get("general.architecture", ""))[:100]
    values = {ours: metadata.get(f"{family}.{theirs}") for theirs, ours in _KEYS.items()}
    tokens, kv_heads = metadata.get("tokenizer.ggml.tokens"), values["num_key_value_heads"]
    for theirs in (*_KEYS, "ssm.time_step_rank"):
        if isinstance(array := metadata.get(f"{family}.{theirs}"), LongArray):
            problem = f"'{theirs}' has {array.length:,} values, and no model has so many layers"
            raise InputError(problem, where=where, fix="download the file again")
    if isinstance(tokens, list | LongArray):
        count = len(tokens) if isinstance(tokens, list) else tokens.length
        values["vocab_size"] = values["vocab_size"] or count
    if isinstance(kv_heads, list):  # a layer with none keeps a state instead
        other = "mamba" if values["ssm_state_size"] else "conv"
        values["layer_types"] = ["attention" if count else other for count in kv_heads]
    if values["full_attention_interval"]:
        values["linear_num_key_heads"] = values["n_groups"]
        values["linear_key_head_dim"] = values["ssm_state_size"]
        values["linear_num_value_heads"] = metadata.get(f"{family}.ssm.time_step_rank")
    for key in ("num_key_value_heads", "intermediate_size"):
        if isinstance(each := values[key], list):
            values[key] = max((n for n in each if isinstance(n, int)), default=None)
    values |= {
        "gguf_architecture": family,
        "model_type": _FAMILIES.get(family, family),
        "tie_word_embeddings": all(tensor.name != "output.weight" for tensor in stored),
        "quantization_config": {"quant_method": "gguf"},
        "mamba_ssm_dtype": "float32",
    }
    known = {key: value for key, value in values.items() if value is not None}
    template = str(metadata.get("tokenizer.chat_template", ""))
    return Config(known, where, tuple(stored), chat_template=template)
