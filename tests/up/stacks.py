"""Writes stacks, and the recipes of servers for NVIDIA cards."""

import json


def write_stack(imgkit, *servers, name="prod", **gateway):
    keys = {"version": 1, "gateway": gateway, "servers": servers}
    imgkit.write(f"stacks/{name}.yaml", json.dumps(keys, indent=1))
    return name


def on_a_card(imgkit, name, shape, *, server="vllm", hardware=None, **serve):
    keys = {
        "extends": f"{server}-cuda",
        "target": "cuda",
        "model": {"source": f"hf://acme/{name}", "shape": shape},
        "serve": {"name": name, "context": 8192, **serve},
        "hardware": hardware or {},
    }
    return imgkit.recipe(keys, name)
