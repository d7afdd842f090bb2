"""`imgkit fetch`, which hashes and syncs every file, beside `hf download`, which does neither."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.weights.fake_hub import REPOSITORY, FakeHub
from tests.weights.tiny_model import safetensors

SHARDS = 4
SHARD_SIZE = 250 << 20
ROUNDS = 5
LIMIT = 1.1


def model() -> dict[str, bytes]:
    shards = {
        f"model-{n:05}-of-{SHARDS:05}.safetensors": safetensors(SHARD_SIZE, seed=n)
        for n in range(1, SHARDS + 1)
    }
    return {"config.json": b"{}", "tokenizer.json": b" " * (7 << 20), **shards}


def timed(command: list[str], endpoint: str, files: dict[str, bytes]) -> float:
    """Seconds for one run into an empty folder, which must then hold the model."""
    scratch = Path(tempfile.mkdtemp(prefix="imgkit-bench-"))
    environ = {
        "HOME": str(scratch),
        "HF_ENDPOINT": endpoint,
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    }
    program = Path(sys.executable).with_name(command[0])
    try:
        os.sync()  # so that neither pays for what the other left unwritten
        start = time.perf_counter()
        subprocess.run(
            [program, *command[1:]], cwd=scratch, env=environ, check=True, capture_output=True
        )
        seconds = time.perf_counter() - start
        for name, content in files.items():
            if (scratch / "models" / REPOSITORY / name).read_bytes() != content:
                sys.exit(f"{command[0]} got {name} wrong")
        return seconds
    finally:
        shutil.rmtree(scratch)


def main() -> int:
    commands = {
        "imgkit fetch": ["imgkit", "fetch", f"hf://{REPOSITORY}"],
        "hf download": ["hf", "download", REPOSITORY, "--local-dir", f"models/{REPOSITORY}"],
    }
    files = model()
    with FakeHub(files) as hub:
        rounds = [
            [timed(command, hub.url, files) for command in commands.values()] for _ in range(ROUNDS)
        ]
    megabytes = sum(map(len, files.values())) / 1e6
    print(f"{megabytes:,.0f} MB over loopback, median of {ROUNDS} alternating runs")
    ours, theirs = medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name:14}{seconds:6.2f} s{megabytes / seconds:7,.0f} MB/s")
    print(f"ratio {ours / theirs:.2f} (limit {LIMIT})")
    return int(ours / theirs > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
