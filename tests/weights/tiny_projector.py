"""A vision projector with random weights, of Gemma 3's kind, that llama.cpp loads."""

import random
import struct
from math import prod

from tests.weights.tiny_gguf import header

F32, INNER, PATCH, PATCHES = 0, 32, 14, 8


def projector(width=64, name=""):
    """`width` is that of the language model that it feeds."""
    metadata = {
        "general.architecture": "clip",
        "general.name": name,
        "clip.has_vision_encoder": True,
        "clip.projector_type": "gemma3",
        "clip.vision.image_size": PATCH * PATCHES,
        "clip.vision.patch_size": PATCH,
        "clip.vision.embedding_length": INNER,
        "clip.vision.feed_forward_length": INNER,
        "clip.vision.projection_dim": width,
        "clip.vision.block_count": 1,
        "clip.vision.attention.head_count": 1,
        "clip.vision.attention.layer_norm_epsilon": 1e-6,
        "clip.vision.image_mean": [0.5] * 3,
        "clip.vision.image_std": [0.5] * 3,
    }
    matrices = ("attn_q", "attn_k", "attn_v", "attn_out", "ffn_up", "ffn_down")
    shapes = {
        "v.patch_embd.weight": [PATCH, PATCH, 3, INNER],
        "v.patch_embd.bias": [INNER],
        "v.position_embd.weight": [INNER, PATCHES**2],
        **{f"v.blk.0.{each}.weight": [INNER, INNER] for each in matrices},
        **{f"v.blk.0.{each}.weight": [INNER] for each in ("ln1", "ln2")},
        "mm.soft_emb_norm.weight": [INNER],
        "mm.input_projection.weight": [width, INNER],
    }
    tensors = {key: (shape, F32, 4 * prod(shape)) for key, shape in shapes.items()}
    numbers, count = random.Random(0), sum(map(prod, shapes.values()))
    values = [numbers.gauss(0, 0.1) for _ in range(count)]
    return header(metadata, tensors) + struct.pack(f"<{count}f", *values)
