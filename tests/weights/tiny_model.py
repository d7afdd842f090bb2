"""A small sharded model, and a way to see what a folder holds."""

import json
import random

FIRST, SECOND = (f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
INDEX = "model.safetensors.index.json"


def safetensors(size, seed=0):
    tensor = {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": {"format": "pt"}, "weight": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + random.Random(seed).randbytes(size)


FILES = {
    "config.json": b'{"model_type": "llama"}',
    INDEX: json.dumps({"weight_map": {"a": FIRST, "b": SECOND}}).encode(),
    FIRST: safetensors(3 << 20, seed=1),  # several reads long, so that it can be cut between them
    SECOND: safetensors(20_000, seed=2),
    "docs/使用 说明 #1+100%.md": "你好".encode(),
    "empty.py": b"",
}


def contents(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(path): (folder / path).read_bytes() for path in paths if path.parts[0][0] != "."}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
