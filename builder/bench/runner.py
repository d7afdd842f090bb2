"""Runs a load test: one run for each concurrency, each with prompts of its own."""

import asyncio
import gc
import random
import resource
import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

import msgspec

from builder.bench.datasets import draw_samples
from builder.bench.endpoint import find_endpoint
from builder.bench.figures import BenchReport, Failure, LoadLevel, TimedAnswer, summarise
from builder.bench.prompts import Prompt, make_prompts
from builder.bench.stream import Api, Destination, open_session, send
from builder.bench.tokens import EstimatedTokenizer, ModelTokenizer, Tokenizer
from builder.common.errors import HostError
from builder.common.reporting import SILENT, Advance, Reporter


class Load(msgspec.Struct, frozen=True, kw_only=True):
    """What to send. The fields are the flags of `imgkit bench`."""

    concurrency: tuple[int, ...] = ()  # none: one at a time, or no cap under `rate`
    requests: int | None = None  # in each run
    rate: float | None = None
    dataset: Path | None = None
    dataset_type: str | None = None
    tokenizer: Path | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    context: int | None = None
    ignore_eos: bool = False
    api: Api | None = None
    timeout: float = 600
    seed: int = 0

    def runs(self) -> list[tuple[int, int]]:
        """The concurrency and the number of requests of each run."""
        if self.rate and not self.concurrency:
            return [(self.requests or 100, self.requests or 100)]
        return [(cap, self.requests or max(8, 4 * cap)) for cap in self.concurrency or (1,)]


def load_test(
    url: str,
    load: Load,
    *,
    model: str | None = None,
    api_key: str | None = None,
    fingerprint: str | None = None,
    reporter: Reporter = SILENT,
) -> Iterator[BenchReport]:
    """Yields the report so far after each run, so an interrupted sweep keeps what it measured."""
    runs = load.runs()
    _allow_connections(max(min(run) for run in runs))
    total = sum(requests for _, requests in runs)
    tokenizer: Tokenizer = (
        ModelTokenizer(load.tokenizer) if load.tokenizer else EstimatedTokenizer()
    )
    samples = []
    if load.dataset:
        with reporter.activity(f"Reading {load.dataset.name}"):
            samples = draw_samples(
                load.dataset, total, kind=load.dataset_type, seed=load.seed, reporter=reporter
            )
    with reporter.activity("Warming up"):
        endpoint = asyncio.run(
            find_endpoint(
                url,
                api_key=api_key,
                model=model,
                apis=_apis(load),
                ignore_eos=load.ignore_eos,
                timeout=load.timeout,
                fingerprint=fingerprint,
            )
        )
    with reporter.activity("Making prompts"):
        prompts = make_prompts(
            samples,
            total,
            tokenizer,
            input_tokens=load.input_tokens,
            output_tokens=load.output_tokens,
            context=load.context or endpoint.context,
            seed=load.seed,
            reporter=reporter,
        )

    report = BenchReport(
        url=endpoint.url,
        model=endpoint.model,
        api=endpoint.api,
        rate=load.rate,
        seed=load.seed,
        runs=(),
    )
    for concurrency, requests in runs:
        batch, prompts = prompts[:requests], prompts[requests:]
        if requests < concurrency:
            reporter.warn(f"{requests} requests cannot fill a concurrency of {concurrency}")
        with reporter.progress(f"Concurrency {concurrency}", requests) as advance:
            outcome = asyncio.run(_send_all(endpoint, api_key, batch, concurrency, load, advance))
        run = summarise(
            outcome.results, concurrency=concurrency, seconds=outcome.seconds, tokenizer=tokenizer
        )
        for doubt in _doubts(outcome, run, load):
            reporter.warn(f"at concurrency {concurrency}, {doubt}")
        report = msgspec.structs.replace(report, runs=(*report.runs, run))
        yield report


def arrival_times(count: int, rate: float | None, seed: int) -> list[float]:
    """When each request is due: a Poisson process, or all at once with no `rate`."""
    if not rate:
        return [0.0] * count
    chance = random.Random(seed)
    return list(accumulate((chance.expovariate(rate) for _ in range(count - 1)), initial=0.0))


def _apis(load: Load) -> tuple[Api, ...]:
    """The APIs to try, in order. Chat needs a template, and that adds to a fixed input length."""
    if load.api:
        return (load.api,)
    return ("completions", "chat") if load.input_tokens else ("chat", "completions")


class _Outcome(msgspec.Struct, frozen=True):
    results: list[TimedAnswer | Failure]
    seconds: float
    cpu_seconds: float
    held_back: int


async def _send_all(
    endpoint: Destination,
    api_key: str | None,
    prompts: Sequence[Prompt],
    concurrency: int,
    load: Load,
    advance: Advance,
) -> _Outcome:
    slots = asyncio.Semaphore(concurrency)
    arrivals = arrival_times(len(prompts), load.rate, load.seed)

    async def send_and_release(prompt: Prompt) -> TimedAnswer | Failure:
        try:
            result = await send(session, endpoint, prompt)
        finally:
            slots.release()
        advance(1)
        return result

    async with open_session(api_key, load.timeout, endpoint.fingerprint) as session:
        tasks, held_back = [], 0
        gc.freeze()  # a collection of everything loaded so far would stall every stream at once
        start, cpu_start = time.perf_counter(), time.process_time()
        try:
            for prompt, due in zip(prompts, arrivals, strict=True):
                # Sleeping even for no time lets the last request leave before this one's clock
                # starts; otherwise a burst would count our own queue as the server's delay.
                await asyncio.sleep(max(0, start + due - time.perf_counter()))
                held_back += slots.locked()
                await slots.acquire()
                tasks.append(asyncio.create_task(send_and_release(prompt)))
            results = await asyncio.gather(*tasks)
        finally:
            gc.unfreeze()
            for task in tasks:
                task.cancel()
        seconds = time.perf_counter() - start
        return _Outcome(results, seconds, time.process_time() - cpu_start, held_back)


def _doubts(outcome: _Outcome, run: LoadLevel, load: Load) -> Iterator[str]:
    """Reasons why the figures may not mean what they seem to."""
    answers = [result for result in outcome.results if isinstance(result, TimedAnswer)]
    if outcome.seconds > 1 and outcome.cpu_seconds > 0.85 * outcome.seconds:
        yield "imgkit used a whole core itself, so the server may be faster than shown"
    if load.rate and outcome.held_back:
        yield f"{outcome.held_back} requests waited for a free slot, which their times leave out"
    if run.counted_by == "estimate":
        yield "token counts are estimates, since the server reports none; give --tokenizer"
    if empty := sum(not answer.text for answer in answers):
        yield f"{empty} answers were empty and have no time to first token"
    short = sum(0 < (answer.output_tokens or 0) < answer.prompt.max_tokens for answer in answers)
    if load.ignore_eos and short:
        yield f"{short} answers stopped early: the server does not honour --ignore-eos"


def _allow_connections(count: int) -> None:
    """Raise our limit on open files, which would otherwise show as failures of the server."""
    needed = count + 64
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
    except (ValueError, OSError) as error:
        raise HostError(
            f"{count} connections need more open files than this user's limit of {hard}",
            fix="raise `ulimit -Hn`, or lower --concurrency",
        ) from error
