"""`imgkit bench`: a load test of a running recipe, or of any OpenAI-compatible server."""

import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from builder.bench.chart import svg_chart, text_chart
from builder.bench.datasets import DATASET_TYPES
from builder.bench.figures import BenchReport, LoadLevel
from builder.cli.console import Console, emit, emit_json, emit_table
from builder.cli.options import force_option, json_option, pass_workspace
from builder.cli.sagemaker import open_bridge
from builder.client.urls import is_url
from builder.common.errors import HostError, InputError, WorkError
from builder.files.output import check_text, write_text
from builder.workspace import Workspace

if TYPE_CHECKING:
    from builder.service.reaching import RunningServer

_LENGTH = click.IntRange(1, 4_000_000)
_MOST_STREAMS = 25_000
_FAILURES_SHOWN = 8


def _levels(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...]:
    words = re.split(r"[,，\s]+", text.strip(", ")) if text is not None else []
    if not all(re.fullmatch(r"\d{1,5}", word) and 0 < int(word) <= _MOST_STREAMS for word in words):
        raise click.BadParameter(f"give whole numbers from 1 to {_MOST_STREAMS}, such as 1,4,16")
    return tuple(map(int, words))


def _positive(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise click.BadParameter("must be a number above 0")
    return value


@click.command()
@click.argument("server", metavar="R|URL")
@click.option(
    "-c",
    "--concurrency",
    metavar="N[,N…]",
    callback=_levels,
    help="Requests in flight; several values make a sweep.  [default: 1]",
)
@click.option(
    "-n",
    "--requests",
    type=click.IntRange(1, 1_000_000),
    metavar="N",
    help="Requests in each run.  [default: 4 × concurrency, at least 8]",
)
@click.option("--rate", type=float, callback=_positive, help="Poisson arrivals, in requests/s.")
@click.option(
    "--dataset",
    type=click.Path(path_type=Path),
    help="Prompts from a ShareGPT, BookSum or instruction file.  [default: random words]",
)
@click.option(
    "--dataset-type", type=click.Choice(list(DATASET_TYPES)), help="[default: from its fields]"
)
@click.option("--input-tokens", type=_LENGTH, metavar="N", help="Cut or repeat prompts to N.")
@click.option("--output-tokens", type=_LENGTH, metavar="N", help="Ask for N in each answer.")
@click.option("--ignore-eos", is_flag=True, help="Generate past the end token, for fixed lengths.")
@click.option(
    "--context",
    type=_LENGTH,
    metavar="N",
    help="Cut a dataset's requests to N tokens in all.  [default: the server's limit]",
)
@click.option(
    "--tokenizer",
    type=click.Path(path_type=Path),
    help="A tokenizer.json or its folder, for exact lengths.",
)
@click.option("--model", metavar="NAME", help="[default: the server's only model]")
@click.option(
    "--api", type=click.Choice(["chat", "completions"]), help="[default: whichever answers]"
)
@click.option(
    "--api-key-env",
    metavar="NAME",
    help="The variable that holds the key.  [default: the recipe's, or OPENAI_API_KEY for a URL]",
)
@click.option(
    "--timeout",
    type=float,
    default=600,
    callback=_positive,
    show_default=True,
    help="Seconds before a request counts as failed.",
)
@click.option("--seed", default=0, show_default=True, help="Chooses the prompts and arrivals.")
@click.option(
    "--chart",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.svg",
    help="Write throughput against latency as SVG.",
)
@force_option
@json_option
@pass_workspace
def bench(
    workspace: Workspace,
    server: str,
    model: str | None,
    api_key_env: str | None,
    chart: Path | None,
    force: bool,
    as_json: bool,
    **load: Any,
) -> None:
    """Load-test a running recipe, any OpenAI-compatible URL, or sagemaker://ENDPOINT."""
    # Imported late, like the Docker SDK below: `--help` needs no aiohttp, and a URL no engine.
    from builder.bench.runner import Load, load_test

    if chart and chart.suffix.lower() != ".svg":
        raise InputError("the chart is an SVG file", where="--chart", fix="end its name with .svg")
    if chart:
        check_text(chart, force=force)
    if load["dataset_type"] and not load["dataset"]:
        raise InputError("--dataset-type needs --dataset")
    api_key = os.environ.get(api_key_env or "OPENAI_API_KEY", "").strip()
    if api_key_env and not api_key:  # the name is not echoed, in case it is the key itself
        raise InputError(
            "the variable that --api-key-env names is not set", fix="give its name, not its value"
        )
    address, fingerprint = server, None
    if bridged := open_bridge(workspace, server):
        server, api_key = bridged
    elif not is_url(server):
        from builder.service.stack.naming import only_model

        running = _running(workspace, server)
        model = model or running.model or only_model(workspace, server)
        server, fingerprint = running.url, running.fingerprint
        api_key = api_key if api_key_env else running.api_key or ""

    console, report = Console(), None
    try:
        for so_far in load_test(
            server,
            Load(**load),
            model=model,
            api_key=api_key,
            fingerprint=fingerprint,
            reporter=console,
        ):
            report = replace(so_far, url=address) if bridged else so_far
    finally:
        if report:
            try:  # the file comes first, because a reader such as `head` may close stdout
                if chart:
                    svg = svg_chart(report.runs, report.model)
                    write_text(chart, svg, force=force, comment="<!-- {} -->")
                    console.note(f"Wrote {chart}")
            finally:
                emit_json(report) if as_json else _show(report)
    if report and (failed := sum(run.failed for run in report.runs)):
        raise WorkError(f"{failed} of {sum(run.requests for run in report.runs)} requests failed")


def _running(workspace: Workspace, reference: str) -> "RunningServer":
    from builder.service.instances import running_instance
    from builder.service.reaching import is_reachable, server_of
    from builder.service.swap import recover

    recover(workspace, reference, Console())
    instance = running_instance(workspace, reference)
    running = server_of(workspace, instance)
    if not is_reachable(workspace, instance):
        raise HostError(
            f"'{reference}' listens on {running.url}, which cannot be reached from here",
            fix="run `imgkit bench` on the server's host, or start the server with --bind",
        )
    running.settle()
    return running


def _show(report: BenchReport) -> None:
    arrivals = f", Poisson arrivals at {report.rate:g}/s" if report.rate else ""
    emit(f"{report.model} at {report.url} ({report.api}{arrivals})\n")
    if len(report.runs) == 1:
        _show_run(report.runs[0])
    else:
        _show_sweep(report.runs)
    failures = [
        (run.concurrency, failure.count, failure.reason)
        for run in report.runs
        for failure in run.failures[:_FAILURES_SHOWN]
    ]
    if failures:
        emit("")
        emit_table(("concurrency", "failed", "reason"), failures)
        if hidden := sum(run.failed for run in report.runs) - sum(row[1] for row in failures):
            emit(f"and {hidden} for rarer reasons, which --json lists")


def _show_run(run: LoadLevel) -> None:
    emit(f"Concurrency      {run.concurrency}")
    emit(f"Requests         {run.requests - run.failed} answered, {run.failed} failed")
    emit(f"Total time       {_figure(run.seconds)} s")
    emit(f"Requests/s       {_figure(run.requests_per_second)}")
    emit(f"Output tokens/s  {_figure(run.output_tokens_per_second)}")
    emit(f"Total tokens/s   {_figure(run.total_tokens_per_second)} (input and output)")
    spreads = {
        "Input tokens": run.input_tokens,
        "Output tokens": run.output_tokens,
        "Time to first token (ms)": run.time_to_first_token_ms,
        "Time per output token (ms)": run.time_per_output_token_ms,
        "Latency (ms)": run.latency_ms,
    }
    rows = [
        (name, s.count, *map(_figure, (s.min, s.max, s.mean, s.deviation, s.p50, s.p80, s.p99)))
        for name, s in spreads.items()
        if s
    ]
    if rows:
        emit("")
        emit_table(("", "count", "min", "max", "mean", "deviation", "p50", "p80", "p99"), rows)


def _show_sweep(runs: tuple[LoadLevel, ...]) -> None:
    headers = ("concurrency", "answered", "failed", "req/s", "out tok/s", "all tok/s")
    headers_ms = ("ttft p80", "ttft p99", "tpot p50", "latency p50")
    rows = []
    for run in runs:
        first, each = run.time_to_first_token_ms, run.time_per_output_token_ms
        rates = (run.requests_per_second, run.output_tokens_per_second, run.total_tokens_per_second)
        times = (
            *((first.p80, first.p99) if first else (None, None)),
            each.p50 if each else None,
            run.latency_ms.p50 if run.latency_ms else None,
        )
        counts = (run.concurrency, run.requests - run.failed, run.failed)
        rows.append((*counts, *map(_figure, rates), *map(_figure, times)))
    emit_table(headers + headers_ms, rows)
    emit("Times are in ms. TTFT: time to first token. TPOT: time per output token.")
    if chart := text_chart(runs):
        emit(f"\n{chart}")


def _figure(value: float | None) -> str:
    """`value` with three significant digits, or as a whole number from 100 up."""
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"
