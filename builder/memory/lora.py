"""The memory of LoRA adapters on a server that keeps slots for them, and what it refuses."""

from collections.abc import Iterator, Mapping

from builder.model.adapter import AdapterFacts
from builder.model.shape import ModelFacts, Shape
from builder.model.sizes import Split
from builder.plan.findings import Finding

BAD_ADAPTER = "bad-adapter"
RANK_FLAG = "max-lora-rank"
USUAL_RANK = 16  # for an adapter that cannot be read yet


def largest_rank(adapters: Mapping[str, AdapterFacts]) -> int:
    return max((each.rank for each in adapters.values()), default=0) or USUAL_RANK


def values_per_rank(model: ModelFacts, shape: Shape, split: Split) -> int:
    """A slot's values for every linear layer. Only a matrix's inner side is split over devices."""
    queries, keys = ((heads or 0) * shape.head_dim for heads in (model.heads, model.kv_heads))
    inner = [queries, keys, keys, queries]
    if experts := shape.experts:
        inner += [experts.width] * 3 * experts.count
        inner += [experts.shared_width] * (3 if experts.shared_width else 0)
    else:
        inner += [shape.intermediate] * shape.mlp_matrices
    layer = len(inner) * shape.hidden + sum(inner) // split.tensor
    return layer * len(shape.layers) // split.pipeline


def rank_findings(adapters: Mapping[str, AdapterFacts], given: int | None) -> Iterator[Finding]:
    """Check the adapters against the limit that the user has `given`."""
    for name, each in adapters.items():
        if given and each.rank > given:
            message = f"the adapter '{name}' has rank {each.rank}, and {RANK_FLAG} is {given}"
            yield Finding(BAD_ADAPTER, "error", message, f"leave {RANK_FLAG} out")
