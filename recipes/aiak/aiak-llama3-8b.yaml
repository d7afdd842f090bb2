version: 1
description: Llama-3-8B on one A800, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggingface.co/meta-llama/Meta-Llama-3-8B
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 32
    hidden_size: 4096
    intermediate_size: 14336
    num_attention_heads: 32
    num_key_value_heads: 8
    vocab_size: 128256
    max_position_embeddings: 8192
    tie_word_embeddings: false
    torch_dtype: bfloat16
