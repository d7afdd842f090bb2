version: 1
description: DeepSeek-R1-Distill-Qwen-32B on inf2.24xlarge
extends: neuron-vllm
proof: rehearsed
hardware: {profile: inf2.24xlarge}

model:
  source: hf://deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
  shape:
    architectures: [Qwen2ForCausalLM]
    num_hidden_layers: 64
    hidden_size: 5120
    intermediate_size: 27648
    num_attention_heads: 40
    num_key_value_heads: 8
    vocab_size: 152064
    max_position_embeddings: 131072
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  tensor_parallel: 8  # the instance has 12 cores, but 12 does not divide the 40 heads
  start_timeout: 3600
