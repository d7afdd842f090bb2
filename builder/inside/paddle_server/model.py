"""The PaddleNLP model, run one step at a time so that a request can stop between any two."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Sequence

import paddle

from .backend import Sampling, StartError
from .sampler import Sampler
from .weights import load_network

# PaddleNLP keeps attention scores and logits for every token that it is given at once.
PROMPT_CHUNK = 256


class PaddleModel:
    def __init__(self, network: Any) -> None:
        self._network = network
        self._place = paddle.get_device()
        self._cache: Any = None

    def generate(self, prompt: Sequence[int], sampling: Sampling) -> Iterator[int | None]:
        paddle.set_device(self._place)  # Paddle keeps this for each thread
        for start in range(0, len(prompt), PROMPT_CHUNK):
            if start:
                yield None
            logits = self.step(prompt[start : start + PROMPT_CHUNK], start)
        sampler = Sampler(prompt, sampling)
        position = len(prompt)
        while True:
            token = sampler.pick(logits)
            yield token
            logits = self.step([token], position)
            position += 1

    def step(self, tokens: Sequence[int], position: int) -> Any:
        """The logits of what follows `tokens`. Position 0 begins a new sequence."""
        if position == 0:
            self._cache = None
        end = position + len(tokens)
        with paddle.no_grad():
            output = self._network(
                input_ids=paddle.to_tensor([list(tokens)], dtype="int64"),
                position_ids=paddle.arange(position, end, dtype="int64").unsqueeze(0),
                attention_mask=paddle.ones([1, end], dtype="int64"),
                past_key_values=self._cache,
                use_cache=True,
                return_dict=True,
            )
        self._cache = output.past_key_values
        return output.logits[0, -1].astype("float32")


def load(folder: Path, model_type: str, device: str, dtype: str, length: int) -> PaddleModel:
    if device == "gpu" and not (
        paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count()
    ):
        raise StartError("--device gpu, but Paddle sees no GPU")
    paddle.set_device(device)
    return PaddleModel(load_network(folder, model_type, dtype, length, 0, 1))
