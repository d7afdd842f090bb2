"""What the files of a LoRA adapter say of it, as PEFT or as llama.cpp's converter wrote them."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from msgspec import Struct

from builder.model.checkpoint import Span
from builder.model.config import Config

PEFT_CONFIG = "adapter_config.json"
PEFT_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")

_LAYER = re.compile(r"(?:^|\.)(?:layers|blk|h)\.(\d{1,5})\.")
# These take the model's hidden state, so their first matrix is as wide as the model.
_READS_HIDDEN_STATE = re.compile(r"\.([qkv]_proj|qkv_proj|(gate|up)_proj|attn_[qkv]|ffn_up)\.")
_NOT_THE_LANGUAGE_MODEL = re.compile(r"vis(ion|ual)|audio|projector|expert")


class AdapterFacts(Struct, frozen=True):
    """An adapter. A figure that its files do not give is 0, and a name is empty."""

    is_gguf: bool
    method: str  # `lora`, unless it is something else
    rank: int  # the largest of its modules'
    base: str  # the name of the model that it was trained on
    config: Config  # adapter_config.json, or the GGUF file's metadata
    hidden: int = 0  # the width of its model
    layers: int = 0  # that its model has at least
    values: int = 0
    bytes: int = 0
    changes_embeddings: bool = False
    is_pickle: bool = False


def peft_rank(config: Config) -> int:
    special = config.section("rank_pattern")
    return max(config.count("r") or 0, *(special.count(key) or 0 for key in special.values), 0)


def peft_facts(config: Config, tensors: Sequence[Span]) -> AdapterFacts:
    base = str(config.values.get("base_model_name_or_path") or "")
    method = config.word("peft_type") or "lora"
    return AdapterFacts(False, method, peft_rank(config), base, config, **_measured(tensors))


def gguf_facts(metadata: Mapping[str, Any], tensors: Sequence[Span], where: str) -> AdapterFacts:
    config = Config(metadata, where)
    rank = max((min(each.shape, default=0) for each in tensors), default=0)
    base = str(metadata.get("general.base_model.0.repo_url", ""))
    return AdapterFacts(True, config.word("adapter.type"), rank, base, config, **_measured(tensors))


def _measured(tensors: Sequence[Span]) -> dict[str, Any]:
    own = [each for each in tensors if not _NOT_THE_LANGUAGE_MODEL.search(each.name)]
    widths = (
        each.shape[-1]
        for each in own
        if each.shape and ".lora_a" in each.name.lower() and _READS_HIDDEN_STATE.search(each.name)
    )
    layers = (int(found[1]) + 1 for each in own if (found := _LAYER.search(each.name)))
    return {
        "hidden": next(widths, 0),
        "layers": max(layers, default=0),
        "values": sum(prod(each.shape) for each in tensors),
        "bytes": sum(each.end - each.start for each in tensors),
        "changes_embeddings": any(re.search(r"(lm_head|embed_tokens)\.lora", t.name) for t in own),
    }
