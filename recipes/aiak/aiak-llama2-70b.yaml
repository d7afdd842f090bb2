version: 1
description: Llama-2-70B on eight A800s, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggingface.co/meta-llama/Llama-2-70b-hf
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 80
    hidden_size: 8192
    intermediate_size: 28672
    num_attention_heads: 64
    num_key_value_heads: 8
    vocab_size: 32000
    max_position_embeddings: 4096
    tie_word_embeddings: false
    torch_dtype: float16

serve: {tensor_parallel: 8}
