version: 1
description: Llama-2-13B on one A800, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggingface.co/meta-llama/Llama-2-13b-hf
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 40
    hidden_size: 5120
    intermediate_size: 13824
    num_attention_heads: 40
    num_key_value_heads: 40
    vocab_size: 32000
    max_position_embeddings: 4096
    tie_word_embeddings: false
    torch_dtype: float16
