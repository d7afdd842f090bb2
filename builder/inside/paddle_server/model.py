"""The PaddleNLP model, run one step at a time so that a request can stop between any two."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

import paddle

from .backend import Sampling, StartError, Step
from .sampler import Sampler

# PaddleNLP keeps attention scores and logits for every token that it is given at once.
PROMPT_CHUNK = 256


def choose_device(device: str, dtype: str, rank: int, ranks: int) -> None:
    if device == "cpu":
        paddle.set_device("cpu")
        return
    if not paddle.is_compiled_with_cuda():
        raise StartError("--device gpu needs paddlepaddle-gpu, but this image has the CPU build")
    found = paddle.device.cuda.device_count()
    if found < ranks:
        raise StartError(f"--device gpu needs {ranks} GPU(s), but Paddle sees {found}")
    if dtype == "bfloat16" and paddle.device.cuda.get_device_capability(rank)[0] < 8:
        raise StartError("bfloat16 needs compute capability 8.0; use --dtype float16")
    paddle.set_device(f"gpu:{rank}")


class CachedNetwork:
    """A network and the key-value cache of the sequence that it is reading."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._device = paddle.get_device()
        self._cache: Any = None

    def step(self, tokens: Sequence[int], position: int) -> Any:
        """The logits of what follows `tokens`. Position 0 begins a new sequence."""
        if position == 0:
            paddle.set_device(self._device)  # the caller's thread may not be the loader's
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


class PaddleBackend:
    def __init__(self, step: Step) -> None:
        self._step = step

    def generate(self, prompt: Sequence[int], sampling: Sampling) -> Iterator[int | None]:
        for start in range(0, len(prompt), PROMPT_CHUNK):
            if start:
                yield None
            logits = self._step(prompt[start : start + PROMPT_CHUNK], start)
        sampler = Sampler(prompt, sampling)
        position = len(prompt)
        while True:
            token = sampler.pick(logits)
            yield token
            logits = self._step([token], position)
            position += 1
