"""What the gateway costs: 256 streams through it, in turns with 256 straight to the server."""

import asyncio
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from aiohttp import web

from benchmarks.loadtest import REQUESTS, STREAMS, write_dataset
from tests.bench.paced_server import PacedServer, slow_pace
from tests.gateway.rig import KEY, Gateway, private_network
from tests.support.cli import Imgkit

ROUNDS = 3
LEAST_THROUGHPUT = 0.98
MOST_ADDED_MS = 2.0
LOADS = {
    # All the streams start in one instant, and each is replaced as it ends.
    "full": ("--concurrency", STREAMS),
    # A request takes 3.65 s on average, so about 256 are open, and they arrive one by one.
    "steady": ("--concurrency", REQUESTS, "--rate", 70),
}


def bench(url: str, dataset: Path, load: str) -> tuple[float, float]:
    """Tokens a second, and the mean milliseconds to the first token."""
    flags = ("--dataset", dataset, "--requests", REQUESTS, "--json", *LOADS[load])
    command = [sys.executable, "-m", "builder", "bench", url, *map(str, flags)]
    env = os.environ | {"OPENAI_API_KEY": KEY}
    [run] = json.loads(subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL))["runs"]
    first = run["time_to_first_token_ms"]
    if first["count"] != REQUESTS:
        sys.exit(f"only {first['count']} of {REQUESTS} requests to {url} succeeded")
    return run["output_tokens_per_second"], first["mean"]


def compare(direct: str, gateway: str, dataset: Path, load: str) -> tuple[float, float]:
    """The gateway's share of the throughput, and what it adds to the first token."""
    shares, delays = [], []
    for _ in range(ROUNDS):
        speeds, firsts = zip(*(bench(url, dataset, load) for url in (direct, gateway)), strict=True)
        shares.append(speeds[1] / speeds[0])
        delays.append(firsts[1] - firsts[0])
        print(f"{load:7}{speeds[1]:5.0f} of {speeds[0]:.0f} tokens/s, {delays[-1]:+.1f} ms")
    return statistics.median(shares), statistics.median(delays)


async def measure(gateway: Gateway, host: str, dataset: Path) -> list[tuple[float, float]]:
    runner = await PacedServer(pace=slow_pace).start()
    await web.TCPSite(runner, host, 0, backlog=1024).start()
    address = f"{host}:{runner.addresses[1][1]}"
    gateway.route({"paced": {"models": ["tiny"], "address": address}})
    urls = f"http://{address}", f"http://{gateway.host}:8000"
    try:
        return [await asyncio.to_thread(compare, *urls, dataset, load) for load in LOADS]
    finally:
        await runner.cleanup()


def main() -> int:
    gc.disable()  # its pauses would delay the server, which runs in this process
    with tempfile.TemporaryDirectory() as folder:
        imgkit, dataset = Imgkit(folder), Path(folder, "prompts.json")
        write_dataset(dataset)
        with private_network(imgkit.unique) as network:
            gateway = Gateway(imgkit, network, GATEWAY_KEYS=KEY)
            try:
                (share, burst), (_, steady) = asyncio.run(measure(gateway, network.host, dataset))
            finally:
                gateway.remove()
    print(f"throughput at {STREAMS} streams: {share:.1%} (at least {LEAST_THROUGHPUT:.0%})")
    print(f"first token, steady: {steady:+.1f} ms (limit {MOST_ADDED_MS} ms)")
    print(f"first token, if all start at once: {burst:+.1f} ms")
    return int(share < LEAST_THROUGHPUT or steady >= MOST_ADDED_MS)


if __name__ == "__main__":
    sys.exit(main())
