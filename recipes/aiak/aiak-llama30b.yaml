version: 1
description: LLaMA-30B on four A800s, with Baidu AIAK
extends: aiak
proof: rendered

model:
  source: bos://cce-ai-datasets/huggyllama/llama-30b
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 60
    hidden_size: 6656
    intermediate_size: 17920
    num_attention_heads: 52
    num_key_value_heads: 52
    vocab_size: 32000
    max_position_embeddings: 2048
    tie_word_embeddings: false
    torch_dtype: float16

serve: {tensor_parallel: 4}
