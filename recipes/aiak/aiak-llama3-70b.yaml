version: 1
description: Llama-3-70B on eight A800s, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggingface.co/meta-llama/Meta-Llama-3-70B
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 80
    hidden_size: 8192
    intermediate_size: 28672
    num_attention_heads: 64
    num_key_value_heads: 8
    vocab_size: 128256
    max_position_embeddings: 8192
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve: {tensor_parallel: 8}
