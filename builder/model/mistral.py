"""Mistral's own format: its files, and its params.json in the keys of a config.json."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from builder.model.config import MOST_LAYERS, Config

WeightFormat = Literal["transformers", "mistral"]

PARAMS = "params.json"
CONSOLIDATED = re.compile(r"consolidated[^/]*\.safetensors(\.index\.json)?")
_TOKENIZER = re.compile(r"tekken\.json|tokenizer\.model\.v[^/]*")
_USUAL_POSITIONS = 128_000  # what servers assume where params.json gives none
_KEYS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "n_kv_heads": "num_key_value_heads",
    "hidden_dim": "intermediate_size",
    "tied_embeddings": "tie_word_embeddings",
}
_EXPERT_KEYS = {
    "num_experts": "n_routed_experts",
    "num_experts_per_tok": "num_experts_per_tok",
    "num_shared_experts": "n_shared_experts",
    "expert_hidden_dim": "moe_intermediate_size",
    "first_k_dense_replace": "first_k_dense_replace",
    "route_every_n": "moe_layer_freq",
}


def describes_mistral_format(paths: Iterable[str]) -> bool:
    """Whether these files have all that Mistral's format needs beside its weights."""
    names = set(paths)
    return PARAMS in names and any(map(_TOKENIZER.fullmatch, names))


def mistral_config(params: Config) -> Config:
    values = {_KEYS.get(key, key): value for key, value in params.values.items()}
    values["max_position_embeddings"] = params.count("max_position_embeddings") or _USUAL_POSITIONS
    values["dtype"] = params.word("dtype") or "bfloat16"
    values |= _family(params) | _windows(params) | _quantization(params.section("quantization"))
    values.pop("quantization", None)
    if vision := params.section("vision_encoder").values:
        values["architectures"] = ["PixtralForConditionalGeneration"]
        values["vision_config"] = {**vision, "model_type": "pixtral"}
    return params.with_values(values)


def _family(params: Config) -> dict[str, Any]:
    experts = params.section("moe")
    keys = {ours: experts.values.get(theirs) for theirs, ours in _EXPERT_KEYS.items()}
    family, architecture = "mistral", "MistralForCausalLM"
    if params.word("model_type") not in ("", "transformer") or params.section("dsa").values:
        return {"model_type": params.word("model_type") or "mistral_dsa"}  # which is not sized
    if experts.count("num_shared_experts", least=0):
        family, architecture = "deepseek_v3", "MistralLarge3ForCausalLM"
    elif experts.values:
        family, architecture = "mixtral", "MixtralForCausalLM"
    given = {key: value for key, value in keys.items() if value is not None}
    return {"model_type": family, "architectures": [architecture], **given}


def _windows(params: Config) -> dict[str, Any]:
    """A list of windows is a pattern that repeats, in which null is full attention."""
    pattern = params.values.get("sliding_window")
    if not (pattern and isinstance(pattern, list)):
        return {}
    kinds = ["sliding_attention" if each else "full_attention" for each in pattern]
    layers = params.count("n_layers", most=MOST_LAYERS) or 0
    return {
        "layer_types": [kinds[layer % len(kinds)] for layer in range(layers)],
        "sliding_window": next(filter(None, pattern), None),
    }


def _quantization(section: Config) -> dict[str, Any]:
    if section.word("qformat_weight") != "fp8_e4m3":
        return {"quantization_config": section.values} if section.values else {}
    block = [section.count("block_size_out"), section.count("block_size_in")]
    blocks = {"weight_block_size": block} if all(block) else {}
    return {"quantization_config": {"quant_method": "fp8", **blocks}}
