"""`python kill_at.py N ARGUMENTS` is imgkit, killed just before its Nth change to anything."""

import logging
import os
import signal
import sys

from builder.cli.main import run_command

CHANGES = ("rename ", "create imgkit-", "stop ", "start ", "set the restart", "remove ")
steps_left = int(sys.argv[1])


def count_step():
    global steps_left
    steps_left -= 1
    if not steps_left:
        os.kill(os.getpid(), signal.SIGKILL)


def on_engine_call(record):
    if record.getMessage().startswith(CHANGES):
        count_step()


def on_event(event, arguments):
    is_journal = event in ("os.rename", "os.remove") and "/swaps/" in str(arguments[0])
    if is_journal and os.path.exists(arguments[0]):
        count_step()


logging.getLogger("builder").setLevel(logging.DEBUG)
logging.getLogger("builder.engine").addFilter(on_engine_call)
logging.getLogger("builder.gateway").addFilter(lambda _: count_step())
sys.addaudithook(on_event)
sys.exit(run_command(sys.argv[2:]))
