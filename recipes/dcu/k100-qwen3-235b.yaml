# imgkit run k100-qwen3-235b --node HEAD,devices=8 --node WORKER,devices=4
version: 1
description: Qwen3-235B-A22B on twelve Hygon K100 cards, over several nodes
extends: k100-qwen3-moe
proof: rehearsed

model:
  source: hf://Qwen/Qwen3-235B-A22B
  shape:
    architectures: [Qwen3MoeForCausalLM]
    num_hidden_layers: 94
    hidden_size: 4096
    intermediate_size: 12288
    num_attention_heads: 64
    num_key_value_heads: 4
    head_dim: 128
    num_experts: 128
    num_experts_per_tok: 8
    moe_intermediate_size: 1536
    vocab_size: 151936
    max_position_embeddings: 40960
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  pipeline_parallel: 3
  start_timeout: 3600  # every card reads through 438 GiB of weights
