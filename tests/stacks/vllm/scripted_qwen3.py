"""A Qwen3 checkpoint that always thinks, and then calls a tool.

Its layers add next to nothing, so each token decides the next one. A piece of the reply is a token.
"""

import json
import math
import struct

from tests.check import templates

THOUGHT, CALL = "A tool knows the weather.", {"name": "get_weather", "arguments": {"city": "Paris"}}
END = "<|im_end|>"
REPLY = ("<think>", THOUGHT, "</think>", "<tool_call>", json.dumps(CALL), "</tool_call>", END)
WIDTH, LAYERS, HEADS, HEAD_WIDTH, CONTEXT = 16, 4, 8, 128, 131072
TINY = 1e-4  # a long run of zeros would look like an unfinished download
# Byte-level BPE spells the bytes that cannot be printed with the letters from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = [*map(chr, _PRINTABLE), *map(chr, range(256, 512 - len(_PRINTABLE)))]
TOKENS = [*BYTES, "<|im_start|>", *REPLY]
CONFIG = {
    "architectures": ["Qwen3ForCausalLM"],
    "model_type": "qwen3",
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": HEADS,
    "head_dim": HEAD_WIDTH,
    "vocab_size": len(TOKENS),
    "max_position_embeddings": CONTEXT,
    "eos_token_id": TOKENS.index(END),
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}


def write_scripted_qwen3(imgkit, name):
    tokenizer = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": END}
    templates.write_model(imgkit, name, CONFIG, templates.THINKS_IF_ON, **tokenizer)
    imgkit.write(f"{name}/tokenizer.json", json.dumps(_tokenizer()))
    (imgkit.folder / name / "model.safetensors").write_bytes(_safetensors(_tensors()))
    return name


def _tokenizer():
    plain = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": TOKENS.index(text), "content": text, "special": text.startswith("<|"), **plain}
        for text in TOKENS[len(BYTES) :]
    ]
    by_byte = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    model = {"type": "BPE", "vocab": {text: n for n, text in enumerate(BYTES)}, "merges": []}
    return {"added_tokens": added, "pre_tokenizer": by_byte, "decoder": by_byte, "model": model}


def _tensors():
    """Each tensor's shape and values. Axis N of the hidden state asks for piece N of the reply."""

    def rows(axis_of):
        return (len(TOKENS), WIDTH), [
            8.0 * (axis_of(token) == axis) for token in TOKENS for axis in range(WIDTH)
        ]

    inner = HEADS * HEAD_WIDTH
    tensors = {
        "model.embed_tokens": rows(lambda t: REPLY.index(t) + 1 if t in REPLY else 0),
        "lm_head": rows(lambda t: REPLY.index(t) if t in REPLY else None),
        "model.norm": ((WIDTH,), [1.0] * WIDTH),
    }
    shapes = {
        **{f"self_attn.{part}_proj": (inner, WIDTH) for part in "qkv"},
        **{f"self_attn.{part}_norm": (HEAD_WIDTH,) for part in "qk"},
        **{f"mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")},
        **{f"{part}_layernorm": (WIDTH,) for part in ("input", "post_attention")},
        "self_attn.o_proj": (WIDTH, inner),
    }
    for layer in range(LAYERS):
        for name, shape in shapes.items():
            tensors[f"model.layers.{layer}.{name}"] = shape, [TINY] * math.prod(shape)
    return tensors


def _safetensors(tensors):
    entries, data = {}, b""
    for name, (shape, values) in tensors.items():
        start, data = len(data), data + struct.pack(f"<{len(values)}f", *values)
        place = [start, len(data)]
        entries[f"{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": place}
    header = json.dumps(entries).encode()
    return len(header).to_bytes(8, "little") + header + data
