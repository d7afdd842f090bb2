version: 1
description: Qwen3-8B on one Hygon K100 card
extends: dcu-vllm
proof: rehearsed
hardware: {profile: k100}

model:
  source: hf://Qwen/Qwen3-8B
  shape:
    architectures: [Qwen3ForCausalLM]
    num_hidden_layers: 36
    hidden_size: 4096
    intermediate_size: 12288
    num_attention_heads: 32
    num_key_value_heads: 8
    head_dim: 128
    vocab_size: 151936
    max_position_embeddings: 40960
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  args:
    max-model-len: 32768
    tool-call-parser: hermes  # this vLLM cannot parse reasoning too
    enable-auto-tool-choice: true
