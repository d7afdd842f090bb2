"""Starts one copy of the server for each device, under `paddle.distributed.launch`."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

API_KEY = "IMGKIT_API_KEY"
MEETING_PLACE = "IMGKIT_RANKS_FOLDER"


def meeting_place() -> Path | None:
    """The private folder that the ranks share, if this process is one of them."""
    folder = os.environ.get(MEETING_PLACE)
    return Path(folder) if folder else None


def own_rank() -> int:
    return int(os.environ["PADDLE_TRAINER_ID"]) if meeting_place() else 0


def api_key() -> str | None:
    folder = meeting_place()
    return (folder / "key").read_text("utf-8") if folder else os.environ.get(API_KEY)


def run_ranks(ranks: int) -> int:
    with tempfile.TemporaryDirectory(prefix="paddle-ranks-") as folder:
        # Paddle's launcher writes each rank's environment to a log, so the key goes by file.
        environment = {**os.environ, MEETING_PLACE: folder}
        Path(folder, "key").write_text(environment.pop(API_KEY, ""), "utf-8")
        command = [sys.executable, "-u", "-m", "paddle.distributed.launch"]
        command += ["--nproc_per_node", str(ranks), "--host", "127.0.0.1"]
        command += ["--log_dir", folder, "--log_level", "CRITICAL"]  # ERROR prints environments
        command += [str(Path(__file__).with_name("__main__.py")), *sys.argv[1:]]
        launcher = subprocess.Popen(command, env=environment)
        try:
            return 1 if launcher.wait() else 0
        finally:  # also reached from this process's signal handler
            launcher.send_signal(signal.SIGTERM)
            launcher.wait()
