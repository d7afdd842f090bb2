"""Qwen3 MoE for vLLM 0.7.2: dense Qwen3 with routed experts, none shared, in place of its MLPs."""

import re

from torch import nn
from vllm.model_executor.layers.fused_moe import FusedMoE
from vllm.model_executor.layers.linear import ReplicatedLinear

from .qwen3 import Qwen3ForCausalLM
from .utils import extract_layer_index

EXPERT_WEIGHT = re.compile(r"(.+\.experts)\.(\d+)\.(\w+)\.(\w+)")

# An expert's projection: FusedMoE's stacked parameter that holds it, and which part of that it is.
EXPERT_PROJECTIONS = {
    "gate_proj": ("w13", "w1"),
    "up_proj": ("w13", "w3"),
    "down_proj": ("w2", "w2"),
}


class Qwen3Experts(nn.Module):
    def __init__(self, vllm_config, prefix):
        super().__init__()
        config = vllm_config.model_config.hf_config
        self.gate = ReplicatedLinear(
            config.hidden_size, config.num_experts, bias=False, prefix=f"{prefix}.gate"
        )
        self.experts = FusedMoE(
            num_experts=config.num_experts,
            top_k=config.num_experts_per_tok,
            hidden_size=config.hidden_size,
            intermediate_size=config.moe_intermediate_size,
            renormalize=config.norm_topk_prob,
            reduce_results=True,
            quant_config=vllm_config.quant_config,
            prefix=f"{prefix}.experts",
        )

    def forward(self, hidden):
        return self.experts(hidden_states=hidden, router_logits=self.gate(hidden)[0])


class Qwen3MoeForCausalLM(Qwen3ForCausalLM):
    def make_mlp(self, vllm_config, prefix):
        layer = extract_layer_index(prefix)
        if layer in self.config.mlp_only_layers or (layer + 1) % self.config.decoder_sparse_step:
            return super().make_mlp(vllm_config, prefix)
        return Qwen3Experts(vllm_config, prefix)

    def place_weight(self, stored_name):
        match = EXPERT_WEIGHT.fullmatch(stored_name)
        if not match:
            return super().place_weight(stored_name)
        experts, number, projection, kind = match.groups()
        stacked, shard = EXPERT_PROJECTIONS[projection]
        name = f"{experts}.{stacked}_{kind}"
        return name, (name, shard, int(number))
