version: 1
description: Qwen3-30B-A3B on four Hygon K100 cards
extends: dcu-vllm
proof: rehearsed
hardware: {profile: k100}

model:
  source: hf://Qwen/Qwen3-30B-A3B
  shape:
    architectures: [Qwen3MoeForCausalLM]
    num_hidden_layers: 48
    hidden_size: 2048
    intermediate_size: 6144
    num_attention_heads: 32
    num_key_value_heads: 4
    head_dim: 128
    num_experts: 128
    num_experts_per_tok: 8
    moe_intermediate_size: 768
    vocab_size: 151936
    max_position_embeddings: 40960
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  tensor_parallel: 4
  args:
    distributed-executor-backend: ray
    max-model-len: 131072
    tool-call-parser: hermes  # this vLLM cannot parse reasoning too
    enable-auto-tool-choice: true
    hf-overrides:
      rope_scaling: {rope_type: yarn, factor: 4.0, original_max_position_embeddings: 32768}
