version: 1
description: Llama-2-7B on one A800, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggingface.co/meta-llama/Llama-2-7b-hf
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 32
    hidden_size: 4096
    intermediate_size: 11008
    num_attention_heads: 32
    num_key_value_heads: 32
    vocab_size: 32000
    max_position_embeddings: 4096
    tie_word_embeddings: false
    torch_dtype: float16
