"""Dense Qwen3 for vLLM 0.7.2.

Built from vLLM's layers alone. Its Qwen2 model would be a shorter way, but vendors rewrite that
file, down to the layout of its weights.
"""

from torch import nn
from vllm.attention import Attention
from vllm.distributed import get_pp_group
from vllm.model_executor.layers.activation import SiluAndMul
from vllm.model_executor.layers.layernorm import RMSNorm
from vllm.model_executor.layers.linear import (
    MergedColumnParallelLinear,
    QKVParallelLinear,
    RowParallelLinear,
)
from vllm.model_executor.layers.logits_processor import LogitsProcessor
from vllm.model_executor.layers.rotary_embedding import get_rope
from vllm.model_executor.layers.sampler import get_sampler
from vllm.model_executor.layers.vocab_parallel_embedding import (
    ParallelLMHead,
    VocabParallelEmbedding,
)
from vllm.model_executor.model_loader.weight_utils import default_weight_loader
from vllm.sequence import IntermediateTensors

from .interfaces import SupportsPP
from .utils import (
    PPMissingLayer,
    is_pp_missing_parameter,
    make_empty_intermediate_tensors_factory,
    make_layers,
    maybe_prefix,
)

# A checkpoint's projection: the fused layer that holds it here, and which part of that it is.
FUSED_PROJECTIONS = {
    "q_proj": ("qkv_proj", "q"),
    "k_proj": ("qkv_proj", "k"),
    "v_proj": ("qkv_proj", "v"),
    "gate_proj": ("gate_up_proj", 0),
    "up_proj": ("gate_up_proj", 1),
}


class Qwen3Attention(nn.Module):
    def __init__(self, vllm_config, prefix):
        super().__init__()
        config = vllm_config.model_config.hf_config
        quant_config = vllm_config.quant_config
        # Not hidden_size / heads: Qwen3-30B-A3B has 32 heads of 128 on a hidden size of 2048.
        self.head_dim = vllm_config.model_config.get_head_size()
        self.qkv_proj = QKVParallelLinear(
            config.hidden_size,
            self.head_dim,
            config.num_attention_heads,
            config.num_key_value_heads,
            bias=config.attention_bias,
            quant_config=quant_config,
            prefix=f"{prefix}.qkv_proj",
        )
        self.o_proj = RowParallelLinear(
            config.num_attention_heads * self.head_dim,
            config.hidden_size,
            bias=config.attention_bias,
            quant_config=quant_config,
            prefix=f"{prefix}.o_proj",
        )
        self.q_norm = RMSNorm(self.head_dim, eps=config.rms_norm_eps)
        self.k_norm = RMSNorm(self.head_dim, eps=config.rms_norm_eps)
        self.rotary_emb = get_rope(
            self.head_dim,
            rotary_dim=self.head_dim,
            max_position=config.max_position_embeddings,
            base=config.rope_theta,
            rope_scaling=config.rope_scaling,
        )
        heads, kv_heads = self.qkv_proj.num_heads, self.qkv_proj.num_kv_heads  # this rank's share
        self.widths = [count * self.head_dim for count in (heads, kv_heads, kv_heads)]
        self.attn = Attention(
            heads,
            self.head_dim,
            self.head_dim**-0.5,
            num_kv_heads=kv_heads,
            cache_config=vllm_config.cache_config,
            quant_config=quant_config,
            prefix=f"{prefix}.attn",
        )

    def forward(self, positions, hidden, kv_cache, attn_metadata):
        query, key, value = self.qkv_proj(hidden)[0].split(self.widths, dim=-1)
        query = self._norm_each_head(self.q_norm, query)
        key = self._norm_each_head(self.k_norm, key)
        query, key = self.rotary_emb(positions, query, key)
        return self.o_proj(self.attn(query, key, value, kv_cache, attn_metadata))[0]

    def _norm_each_head(self, norm, heads):
        # The norm kernel ignores strides, and `heads` is a slice of the fused projection.
        return norm(heads.contiguous().view(-1, self.head_dim)).view(heads.shape)


class Qwen3MLP(nn.Module):
    def __init__(self, vllm_config, prefix):
        super().__init__()
        config = vllm_config.model_config.hf_config
        self.gate_up_proj = MergedColumnParallelLinear(
            config.hidden_size,
            [config.intermediate_size, config.intermediate_size],
            bias=False,
            quant_config=vllm_config.quant_config,
            prefix=f"{prefix}.gate_up_proj",
        )
        self.activation = SiluAndMul()
        self.down_proj = RowParallelLinear(
            config.intermediate_size,
            config.hidden_size,
            bias=False,
            quant_config=vllm_config.quant_config,
            prefix=f"{prefix}.down_proj",
        )

    def forward(self, hidden):
        return self.down_proj(self.activation(self.gate_up_proj(hidden)[0]))[0]


class Qwen3Layer(nn.Module):
    def __init__(self, vllm_config, make_mlp, prefix):
        super().__init__()
        config = vllm_config.model_config.hf_config
        self.input_layernorm = RMSNorm(config.hidden_size, eps=config.rms_norm_eps)
        self.self_attn = Qwen3Attention(vllm_config, f"{prefix}.self_attn")
        self.post_attention_layernorm = RMSNorm(config.hidden_size, eps=config.rms_norm_eps)
        self.mlp = make_mlp(vllm_config, f"{prefix}.mlp")

    def forward(self, positions, hidden, residual, kv_cache, attn_metadata):
        """Each norm also adds the previous block's output to the residual, in one kernel."""
        if residual is None:
            hidden, residual = self.input_layernorm(hidden), hidden
        else:
            hidden, residual = self.input_layernorm(hidden, residual)
        hidden = self.self_attn(positions, hidden, kv_cache, attn_metadata)
        hidden, residual = self.post_attention_layernorm(hidden, residual)
        return self.mlp(hidden), residual


class Qwen3Model(nn.Module):
    """The layers of one pipeline stage; without pipeline parallelism, all of them."""

    def __init__(self, vllm_config, make_mlp, prefix):
        super().__init__()
        config = vllm_config.model_config.hf_config
        stage = get_pp_group()
        self.embed_tokens = PPMissingLayer()
        if stage.is_first_rank or (stage.is_last_rank and config.tie_word_embeddings):
            self.embed_tokens = VocabParallelEmbedding(config.vocab_size, config.hidden_size)
        self.start_layer, self.end_layer, self.layers = make_layers(
            config.num_hidden_layers,
            lambda prefix: Qwen3Layer(vllm_config, make_mlp, prefix),
            prefix=f"{prefix}.layers",
        )
        self.norm = PPMissingLayer()
        if stage.is_last_rank:
            self.norm = RMSNorm(config.hidden_size, eps=config.rms_norm_eps)

    def forward(self, input_ids, positions, kv_caches, attn_metadata, handed_over):
        stage = get_pp_group()
        if stage.is_first_rank:
            hidden, residual = self.embed_tokens(input_ids), None
        else:
            hidden, residual = handed_over["hidden_states"], handed_over["residual"]
        for index, number in enumerate(range(self.start_layer, self.end_layer)):
            layer = self.layers[number]
            hidden, residual = layer(positions, hidden, residual, kv_caches[index], attn_metadata)
        if stage.is_last_rank:
            return self.norm(hidden, residual)[0]
        return IntermediateTensors({"hidden_states": hidden, "residual": residual})


class Qwen3ForCausalLM(nn.Module, SupportsPP):
    def __init__(self, *, vllm_config, prefix=""):
        super().__init__()
        self.config = config = vllm_config.model_config.hf_config
        if config.hidden_act != "silu" or config.use_sliding_window:
            raise ValueError("This port of Qwen3 needs hidden_act silu and no sliding window.")
        self.model = Qwen3Model(vllm_config, self.make_mlp, maybe_prefix(prefix, "model"))
        if not get_pp_group().is_last_rank:
            self.lm_head = PPMissingLayer()
        elif config.tie_word_embeddings:
            self.lm_head = self.model.embed_tokens
        else:
            self.lm_head = ParallelLMHead(config.vocab_size, config.hidden_size)
        self.logits_processor = LogitsProcessor(config.vocab_size)
        self.sampler = get_sampler()
        self.make_empty_intermediate_tensors = make_empty_intermediate_tensors_factory(
            ["hidden_states", "residual"], config.hidden_size
        )

    def make_mlp(self, vllm_config, prefix):
        return Qwen3MLP(vllm_config, prefix)

    def forward(self, input_ids, positions, kv_caches, attn_metadata, intermediate_tensors=None):
        return self.model(input_ids, positions, kv_caches, attn_metadata, intermediate_tensors)

    def compute_logits(self, hidden_states, sampling_metadata):
        return self.logits_processor(self.lm_head, hidden_states, sampling_metadata)

    def sample(self, logits, sampling_metadata):
        return self.sampler(logits, sampling_metadata)

    def load_weights(self, weights):
        """Return the names of the parameters filled, from which vLLM reports any left empty."""
        parameters = dict(self.named_parameters())
        filled = set()
        for stored_name, tensor in weights:
            is_tied_copy = self.config.tie_word_embeddings and stored_name.startswith("lm_head.")
            if is_tied_copy or is_pp_missing_parameter(stored_name, self):
                continue
            name, part = self.place_weight(stored_name)
            load = getattr(parameters[name], "weight_loader", default_weight_loader)
            load(parameters[name], tensor, *part)
            filled.add(name)
        return filled

    def place_weight(self, stored_name):
        """Return the parameter that takes a stored tensor, and its loader's further arguments."""
        *path, layer, kind = stored_name.split(".")
        if layer not in FUSED_PROJECTIONS:
            return stored_name, ()
        fused_layer, shard = FUSED_PROJECTIONS[layer]
        return ".".join([*path, fused_layer, kind]), (shard,)
