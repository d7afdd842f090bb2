version: 1
description: Qwen2-72B-Instruct on eight A800s, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-models/huggingface.co/Qwen/Qwen2-72B-Instruct
  shape:
    architectures: [Qwen2ForCausalLM]
    num_hidden_layers: 80
    hidden_size: 8192
    intermediate_size: 29568
    num_attention_heads: 64
    num_key_value_heads: 8
    vocab_size: 152064
    max_position_embeddings: 32768
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve: {tensor_parallel: 8}
