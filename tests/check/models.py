"""The keys of some published models' config.json files."""


def dense(architecture, layers, hidden, intermediate, heads, kv_heads, vocab, **more):
    return {
        "architectures": [f"{architecture}ForCausalLM"],
        "num_hidden_layers": layers,
        "hidden_size": hidden,
        "intermediate_size": intermediate,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocab,
        "max_position_embeddings": 131072,
        "tie_word_embeddings": False,
        "torch_dtype": "bfloat16",
        **more,
    }


_QWEN3 = {"head_dim": 128, "max_position_embeddings": 40960}
_EXPERTS = {"num_experts": 128, "num_experts_per_tok": 8, **_QWEN3}

QWEN_1_5B = dense("Qwen2", 28, 1536, 8960, 12, 2, 151936)
QWEN_7B = dense("Qwen2", 28, 3584, 18944, 28, 4, 152064)
QWEN_14B = dense("Qwen2", 48, 5120, 13824, 40, 8, 152064)
QWEN_32B = dense("Qwen2", 64, 5120, 27648, 40, 8, 152064)
LLAMA_8B = dense("Llama", 32, 4096, 14336, 32, 8, 128256)
LLAMA_70B = dense("Llama", 80, 8192, 28672, 64, 8, 128256)
QWEN3_8B = dense("Qwen3", 36, 4096, 12288, 32, 8, 151936, **_QWEN3)
QWEN3_30B = dense("Qwen3Moe", 48, 2048, 6144, 32, 4, 151936, moe_intermediate_size=768, **_EXPERTS)
QWEN3_235B = dense(
    "Qwen3Moe", 94, 4096, 12288, 64, 4, 151936, moe_intermediate_size=1536, **_EXPERTS
)
DEEPSEEK_LITE = dense("DeepseekV2", 27, 2048, 10944, 16, 16, 102400) | {
    "moe_intermediate_size": 1408,
    "n_routed_experts": 64,
    "n_shared_experts": 2,
    "num_experts_per_tok": 6,
    "first_k_dense_replace": 1,
    "kv_lora_rank": 512,
    "q_lora_rank": None,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
}
FALCON_40B = {
    "architectures": ["FalconForCausalLM"],
    "num_hidden_layers": 60,
    "hidden_size": 8192,
    "num_attention_heads": 128,
    "num_kv_heads": 8,
    "multi_query": True,
    "new_decoder_architecture": True,
    "vocab_size": 65024,
    "torch_dtype": "bfloat16",
}
LLAMA_30B = {
    "architectures": ["LlamaForCausalLM"],
    "num_hidden_layers": 60,
    "hidden_size": 6656,
    "intermediate_size": 17920,
    "num_attention_heads": 52,
    "vocab_size": 32000,
    "max_sequence_length": 2048,
    "torch_dtype": "float16",
}
AWQ = {"quantization_config": {"quant_method": "awq", "bits": 4, "group_size": 128}}
