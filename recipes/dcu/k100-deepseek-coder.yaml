version: 1
description: DeepSeek-Coder-V2-Lite on one Hygon K100 card, with MLA turned off
extends: dcu-vllm
proof: rehearsed
hardware: {profile: k100}

model:
  source: hf://deepseek-ai/DeepSeek-Coder-V2-Lite-Instruct
  shape:
    architectures: [DeepseekV2ForCausalLM]
    num_hidden_layers: 27
    hidden_size: 2048
    intermediate_size: 10944
    num_attention_heads: 16
    num_key_value_heads: 16
    kv_lora_rank: 512
    qk_nope_head_dim: 128
    qk_rope_head_dim: 64
    v_head_dim: 128
    n_routed_experts: 64
    n_shared_experts: 2
    num_experts_per_tok: 6
    moe_intermediate_size: 1408
    first_k_dense_replace: 1
    vocab_size: 102400
    max_position_embeddings: 163840
    tie_word_embeddings: false
    torch_dtype: bfloat16

serve:
  args:
    trust-remote-code: true  # transformers 4.51 lacks this model's config class
    max-model-len: 32768

container:
  env:
    VLLM_MLA_DISABLE: 1  # vLLM's MLA needs edits for the K100 that are not published
