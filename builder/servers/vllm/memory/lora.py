"""The slots that vLLM sets aside for LoRA adapters, and the adapters that it refuses."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from builder.memory.arguments import ServerFlags
from builder.memory.lora import BAD_ADAPTER, RANK_FLAG, largest_rank, rank_findings
from builder.model.adapter import AdapterFacts
from builder.plan.findings import Finding

RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_EMBEDDINGS_FLAG = "enable-lora-embedding-modules"
_EMBEDDINGS_OFF_SINCE = (0, 35)
_WHOLE_MODULES = {"classifier", "score"}  # the only ones that an adapter may replace


class LoraSlots(Struct, frozen=True):
    """vLLM's settings for adapters. Each slot has room for the largest rank in every layer."""

    count: int = 0
    given_rank: int | None = None
    has_embeddings: bool = False

    def rank(self, adapters: Mapping[str, AdapterFacts]) -> int:
        return self.given_rank or slot_rank(largest_rank(adapters))

    def findings(
        self, adapters: Mapping[str, AdapterFacts], version: tuple[int, ...]
    ) -> Iterator[Finding]:
        yield from rank_findings(adapters, self.given_rank)
        for name, each in adapters.items():
            if refusal := _refusal(each):
                message = f"vLLM refuses the adapter '{name}': {refusal}"
                yield Finding(BAD_ADAPTER, "error", message, "merge it into the model")
            is_ignored = version >= _EMBEDDINGS_OFF_SINCE and not self.has_embeddings
            if each.changes_embeddings and is_ignored:
                message = f"vLLM would ignore what the adapter '{name}' changes in the embeddings"
                fix = f"--set serve.args.{_EMBEDDINGS_FLAG}=true"
                yield Finding(BAD_ADAPTER, "error", message, fix)


def read_slots(args: ServerFlags) -> LoraSlots:
    if not args.switch("enable-lora"):
        return LoraSlots()
    has_embeddings = bool(args.switch(_EMBEDDINGS_FLAG) or args.word("lora-target-modules"))
    return LoraSlots(args.count("max-loras") or 1, args.count(RANK_FLAG), has_embeddings)


def slot_rank(rank: int) -> int:
    """The least value of max-lora-rank that holds `rank`. Past vLLM's limit, `rank` itself."""
    return next((each for each in RANKS if each >= rank), rank)


def _refusal(adapter: AdapterFacts) -> str:
    config = adapter.config
    if adapter.rank > RANKS[-1]:
        return f"its rank is {adapter.rank}, and the limit is {RANKS[-1]}"
    if whole := sorted(set(config.names("modules_to_save")) - _WHOLE_MODULES):
        return f"it replaces {whole[0]} (modules_to_save)"
    if config.flag("lora_bias") or config.word("bias") not in ("", "none"):
        return "it has biases"
    return "it is a DoRA" if config.flag("use_dora") else ""
