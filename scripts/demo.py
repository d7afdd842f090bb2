"""`make demo`: build, fetch and run a small model, ask it a question, and stop it."""

import shlex
import socket
import subprocess
import sys
from pathlib import Path

from builder import ImgkitError, WorkError, Workspace
from builder.build.bases import find_base, pull_base
from builder.cli.console import Console, say, show_error
from builder.engine.connection import connect

RECIPE = "paddle-cpu-smollm2"
LOCAL_BASE = "imgkit-base/python:bookworm"
QUESTION = "What is the capital of France?"


def base_flags() -> list[str]:
    """Nothing if the recipe's own base can be had; otherwise a base made on this host."""
    workspace = Workspace()
    engine = connect(workspace.environ)
    plan = workspace.build_plan(workspace.recipe(RECIPE))
    try:
        if find_base(engine, plan) is None:
            pull_base(workspace.site, engine, plan, Console())
    except WorkError as error:
        say(error.message, "note:", "yellow")
        say(f"{plan.base} cannot be pulled, so the demo uses a base made from Debian's packages")
        subprocess.run([Path(__file__).with_name("make-base.sh")], check=True)
        return ["--base", LOCAL_BASE]
    return []


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def imgkit(*arguments: str) -> None:
    say(shlex.join(["imgkit", *arguments]), "\n$", "green")
    subprocess.run([sys.executable, "-m", "builder", *arguments], check=True)


def main() -> int:
    try:
        base = base_flags()
        imgkit("run", RECIPE, *base, "--port", str(free_port()), "--detach")
        try:
            imgkit("chat", RECIPE, QUESTION, "--temperature", "0", "--max-tokens", "32")
        finally:
            imgkit("stop", RECIPE)
    except ImgkitError as error:
        show_error(error)
        return error.exit_code
    except subprocess.CalledProcessError as error:
        return error.returncode
    except KeyboardInterrupt:
        return 130
    say(f"\nTo keep it running: {shlex.join(['.venv/bin/imgkit', 'run', RECIPE, *base])}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
