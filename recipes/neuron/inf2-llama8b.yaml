version: 1
description: DeepSeek-R1-Distill-Llama-8B on inf2.8xlarge
extends: neuron-vllm
proof: rehearsed
hardware: {profile: inf2.8xlarge}

model:
  source: hf://deepseek-ai/DeepSeek-R1-Distill-Llama-8B
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 32
    hidden_size: 4096
    intermediate_size: 14336
    num_attention_heads: 32
    num_key_value_heads: 8
    vocab_size: 128256
    max_position_embeddings: 131072
    tie_word_embeddings: false
    torch_dtype: bfloat16
