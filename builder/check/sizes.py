"""The bytes that a model's weights and KV cache take, whole or split over devices."""

from math import ceil

from msgspec import Struct

from builder.check.shape import Shape


class Split(Struct, frozen=True):
    tensor: int = 1
    pipeline: int = 1

    @property
    def ranks(self) -> int:
        return self.tensor * self.pipeline


WHOLE = Split()


def dtype_bytes(dtype: str | None) -> int:
    return 4 if dtype == "float32" else 2


def weight_bytes(shape: Shape, width: int, bits: float | None = None, split: Split = WHOLE) -> int:
    """The weights on the fullest rank: `width` bytes each, or `bits` where quantised."""
    matrices = shape.layers * _attention(shape, split.tensor) + _mlps(shape) / split.tensor
    routers = shape.experts.layers * shape.experts.count * shape.hidden if shape.experts else 0
    norms = 2 * shape.layers * shape.hidden
    in_layers = matrices * (bits / 8 if bits else width) + (routers + norms) * width
    # A pipeline has the embedding on its first stage and the output head on its last.
    tables = 1 if shape.tied or split.pipeline > 1 else 2
    outside = (tables * shape.vocab * shape.hidden + shape.vision_parameters) / split.tensor
    return int(in_layers * _stage_layers(shape, split) / shape.layers + outside * width)


def kv_bytes_per_token(shape: Shape, width: int, split: Split = WHOLE, *, latent: bool) -> int:
    """`latent` says whether the server caches MLA's short vector, which no degree divides."""
    if shape.latent is None:
        values = 2 * _kv_heads(shape, split.tensor) * shape.head_dim
    elif latent:
        values = shape.latent.kv_rank + shape.latent.rope_dim
    else:
        per_head = shape.latent.nope_dim + shape.latent.rope_dim + shape.latent.value_dim
        values = ceil(shape.heads / split.tensor) * per_head
    return _stage_layers(shape, split) * values * width


def activation_bytes_per_token(shape: Shape, width: int, split: Split) -> int:
    """The peak is in an MLP: its inner layers, beside four copies of the hidden state."""
    inner = shape.intermediate
    if shape.experts:
        inner = shape.experts.active * shape.experts.width + shape.experts.shared_width
    return int((shape.mlp_matrices * inner / split.tensor + 4 * shape.hidden) * width)


def _stage_layers(shape: Shape, split: Split) -> int:
    return ceil(shape.layers / split.pipeline)


def _kv_heads(shape: Shape, tensor: int) -> int:
    """With more ranks than KV heads, each rank keeps a copy of one."""
    return ceil(shape.kv_heads / tensor)


def _attention(shape: Shape, tensor: int) -> float:
    heads = shape.heads / tensor
    if (latent := shape.latent) is None:
        return 2 * shape.hidden * shape.head_dim * (heads + _kv_heads(shape, tensor))
    down = shape.hidden * ((latent.q_rank or 0) + latent.kv_rank + latent.rope_dim)  # not split
    query = (latent.q_rank or shape.hidden) * (latent.nope_dim + latent.rope_dim)
    key_and_value = latent.kv_rank * (latent.nope_dim + latent.value_dim)
    return down + heads * (query + key_and_value + latent.value_dim * shape.hidden)


def _mlps(shape: Shape) -> int:
    widths = shape.layers * shape.intermediate
    if experts := shape.experts:
        sparse = experts.count * experts.width + experts.shared_width
        widths += experts.layers * (sparse - shape.intermediate)
    return shape.mlp_matrices * shape.hidden * widths
