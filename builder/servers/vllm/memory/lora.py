"""The slots that vLLM sets aside for LoRA adapters, and the adapters that it refuses."""

RANK_FLAG = "max-lora-rank"
RANKS = (8, 16, 32, 64, 128, 256, 320, 512)


def slot_rank(rank: int) -> int:
    """The least value of max-lora-rank that holds `rank`. Past vLLM's limit, `rank` itself."""
    return next((each for each in RANKS if each >= rank), rank)
