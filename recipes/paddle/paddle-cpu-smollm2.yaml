version: 1
description: SmolLM2-135M on any CPU, with PaddleNLP
extends: paddle-cpu
proof: served

model:
  source: hf://HuggingFaceTB/SmolLM2-135M-Instruct
  shape:
    architectures: [LlamaForCausalLM]
    num_hidden_layers: 30
    hidden_size: 576
    intermediate_size: 1536
    num_attention_heads: 9
    num_key_value_heads: 3
    vocab_size: 49152
    max_position_embeddings: 8192
    tie_word_embeddings: true
    torch_dtype: bfloat16

serve:
  args:
    repetition-penalty: null  # it also lowers the odds of the end token, and this model rambles
