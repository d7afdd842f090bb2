"""LoRA adapters with random weights, as PEFT and as llama.cpp's converter write them."""

import json
import random
import struct

from tests.weights.tiny_gguf import header

F32 = 0


def peft_adapter(rank=8, width=64, layers=2, **config):
    """The files of an adapter for each layer's query projection."""
    tensors, size = {}, 2 * rank * width
    for layer in range(layers):
        for half, shape in (("A", [rank, width]), ("B", [width, rank])):
            name = f"base_model.model.model.layers.{layer}.self_attn.q_proj.lora_{half}.weight"
            start = len(tensors) * size
            tensors[name] = {"dtype": "F16", "shape": shape, "data_offsets": [start, start + size]}
    text = json.dumps(tensors).encode()
    weights = struct.pack("<Q", len(text)) + text + b"\1" * size * len(tensors)
    keys = {"peft_type": "LORA", "r": rank, "lora_alpha": 16, "target_modules": ["q_proj"]}
    return {
        "adapter_config.json": json.dumps(keys | config).encode(),
        "adapter_model.safetensors": weights,
    }


def gguf_adapter(rank=8, width=64, layers=2, architecture="llama", seed=0, spread=0.15):
    """An adapter for each layer's query projection. The default `spread` changes an answer."""
    metadata = {
        "general.architecture": architecture,
        "general.type": "adapter",
        "adapter.type": "lora",
        "adapter.lora.alpha": float(rank),
    }
    count = rank * width
    tensors = {
        f"blk.{layer}.attn_q.weight.lora_{half}": (shape, F32, 4 * count)
        for layer in range(layers)
        for half, shape in (("a", [width, rank]), ("b", [rank, width]))
    }
    numbers = random.Random(seed)
    values = [numbers.gauss(0, spread) for _ in range(count * len(tensors))]
    return header(metadata, tensors) + struct.pack(f"<{len(values)}f", *values)
