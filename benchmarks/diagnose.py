"""`imgkit diagnose` on a gigabyte of log: its peak memory, and its time beside grep's."""

import argparse
import base64
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from builder.diagnose.catalog import load_catalog

MEMORY_LIMIT_MIB = 128
TIME_LIMIT = 10  # Times grep, which only finds the phrases: no colour, context or ranking.
FAULT = b" torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"


def server_log(chance: random.Random) -> bytes:
    """A thousand requests, coloured and time-stamped, each with an id of its own."""
    lines = []
    for _ in range(1000):
        start = f"2025-03-01T10:00:{chance.uniform(10, 59):.9f}Z \x1b[1;36m(pid=71)\x1b[0;0m INFO"
        lines += [
            f"{start} engine.py:275] Added request chatcmpl-{chance.getrandbits(128):032x}.",
            f"{start} metrics.py:455] Avg prompt throughput: {chance.uniform(0, 900):.1f} tokens/s",
            f'{start} 127.0.0.1:{chance.randrange(65536)} - "POST /v1/completions HTTP/1.1" 200 OK',
        ]
    return "\n".join(lines).encode() + b"\n"


def one_line(chance: random.Random) -> bytes:
    """An inline image: no line end, and no word twice."""
    return base64.b64encode(chance.randbytes(3 << 18))


def write_log(path: Path, piece: Callable[[random.Random], bytes], size: int) -> None:
    chance = random.Random(0)
    pieces = [piece(chance) for _ in range(16)]
    with path.open("wb") as file:
        while file.tell() < size:
            file.writelines(pieces)
        file.write(FAULT)


def measure(command: list[str]) -> tuple[bytes, float, float]:
    """A command's output, its seconds of processor time and its peak memory in MiB."""
    environment = os.environ | {"LC_ALL": "C"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="the size of each log")
    size = parser.parse_args().mib << 20
    catalog = load_catalog()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        log, phrases = Path(folder, "server.log"), Path(folder, "phrases")
        phrases.write_bytes(b"\n".join(rule.needle for rule in catalog.rules))
        for name, piece in (("server log", server_log), ("one line", one_line)):
            write_log(log, piece, size)
            ours = [sys.executable, "-m", "builder", "diagnose", str(log), "--json"]
            output, seconds, peak = measure(ours)
            _, grep_seconds, grep_peak = measure(["grep", "-aciFf", str(phrases), str(log)])
            found = [diagnosis["kind"] for diagnosis in json.loads(output)]
            ratio = seconds / grep_seconds
            print(f"{name}, {log.stat().st_size >> 20} MiB: found {found}")
            print(f"  time    {seconds:.1f} s, grep {grep_seconds:.1f} s: ", end="")
            print(f"{ratio:.1f}× (limit {TIME_LIMIT}×)")
            print(f"  memory  {peak:.0f} MiB (limit {MEMORY_LIMIT_MIB}), grep {grep_peak:.0f} MiB")
            passed &= found == ["device-oom"] and peak <= MEMORY_LIMIT_MIB and ratio <= TIME_LIMIT
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
