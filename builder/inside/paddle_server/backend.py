"""What the server asks of a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Iterator, Mapping, Protocol, Sequence

Step = Callable[[Sequence[int], int], Any]
"""Takes tokens and the position of the first, and returns the logits of the next."""


class StartError(Exception):
    """The server cannot start. The message says why and what to do."""


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    repetition_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: Mapping[int, float] = field(default_factory=dict)
    seed: int | None = None


class Tokenizer(Protocol):
    def encode(self, text: str, *, add_special_tokens: bool) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str:
        """The text of `tokens`, without the special ones."""


class Backend(Protocol):
    def generate(self, prompt: Sequence[int], sampling: Sampling) -> Iterator[int | None]:
        """Yield tokens for as long as the caller asks, always on one thread.

        None means that a long prompt is still being read, and gives the caller a chance to stop.
        """
