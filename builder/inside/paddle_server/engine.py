"""One model, one request at a time, and a bounded queue in front of it."""

from __future__ import annotations

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import AsyncIterator, Sequence

from .backend import Backend, Sampling
from .protocol import ApiError
from .text import TextStream, Vocabulary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    """One answer to generate."""

    prompt: Sequence[int]
    max_tokens: int
    sampling: Sampling
    stops: Sequence[str]
    ignore_eos: bool


@dataclass(frozen=True)
class Piece:
    """The text that one token adds to the answer numbered `index`. It may be empty."""

    index: int
    text: str
    finish_reason: str | None = None


class Job:
    """A request's pieces. They are buffered, so that a slow reader never holds up the model."""

    def __init__(self, task: asyncio.Task[None], pieces: asyncio.Queue[Piece | None]) -> None:
        self._task = task
        self._pieces = pieces
        task.add_done_callback(lambda _: pieces.put_nowait(None))

    def cancel(self) -> None:
        self._task.cancel()

    async def __aiter__(self) -> AsyncIterator[Piece]:
        while piece := await self._pieces.get():
            yield piece
        if self._task.cancelled():
            raise ApiError(503, "the server is shutting down")
        if self._task.exception():
            raise ApiError(500, "generation failed; the server's log has the cause")


class Engine:
    def __init__(self, backend: Backend, vocabulary: Vocabulary, max_queue: int) -> None:
        self.vocabulary = vocabulary
        self._backend = backend
        self._max_queue = max_queue
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="model")
        self._turn = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    @property
    def requests(self) -> int:
        """The one that runs and those that wait."""
        return len(self._tasks)

    def submit(self, choices: Sequence[Choice]) -> Job:
        if self._closed:
            raise ApiError(503, "the server is shutting down")
        if self.requests > self._max_queue:
            message = f"the queue is full ({self._max_queue} waiting); try again later"
            raise ApiError(429, message, code="queue_full")
        pieces: asyncio.Queue[Piece | None] = asyncio.Queue()
        task = asyncio.create_task(self._run(choices, pieces))
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return Job(task, pieces)

    def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled() and task.exception():
            log.error("generation failed", exc_info=task.exception())

    async def _run(self, choices: Sequence[Choice], pieces: asyncio.Queue[Piece | None]) -> None:
        async with self._turn:
            for index, choice in enumerate(choices):
                async for piece in self._answer(index, choice):
                    pieces.put_nowait(piece)

    async def _answer(self, index: int, choice: Choice) -> AsyncIterator[Piece]:
        sampling = choice.sampling
        if sampling.seed is not None:
            sampling = replace(sampling, seed=sampling.seed + index)
        tokens = self._backend.generate(choice.prompt, sampling)
        stream = TextStream(self.vocabulary.tokenizer, choice.prompt, choice.stops)
        loop = asyncio.get_running_loop()
        for count in range(1, choice.max_tokens + 1):
            token = None
            while token is None:
                token = await loop.run_in_executor(self._thread, tokens.__next__)
            ended = token in self.vocabulary.end_tokens and not choice.ignore_eos
            text = "" if ended else stream.push(token)
            if ended or stream.stopped or count == choice.max_tokens:
                text += stream.flush()
                yield Piece(index, text, "stop" if ended or stream.stopped else "length")
                return
            yield Piece(index, text)
