# imgkit run k100-qwen3-235b --node HEAD,devices=8 --node WORKER,devices=4
version: 1
description: Qwen3-235B-A22B on twelve Hygon K100 cards, over several nodes
extends: k100-qwen3-moe
proof: rehearsed

model:
  source: hf://Qwen/Qwen3-235B-A22B
  shape:
    num_hidden_layers: 94
    hidden_size: 4096
    intermediate_size: 12288
    num_attention_heads: 64
    moe_intermediate_size: 1536

serve:
  pipeline_parallel: 3
  start_timeout: 3600  # every card reads through 438 GiB of weights
