"""Start-up: check what is cheap to check, load the model, then listen."""

from __future__ import annotations

import argparse
import logging
import os
import signal
import sys

from .app import Settings
from .backend import StartError
from .engine import Engine
from .folder import context_length, read_config
from .listener import WebServer, bind
from .options import parse_options
from .text import Vocabulary
from .tokenizer import FastTokenizer

log = logging.getLogger(__name__)


def main() -> int:
    options = parse_options(sys.argv[1:])
    _log_to_stderr()
    _exit_on_signals()
    try:
        _serve(options)
    except StartError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _serve(options: argparse.Namespace) -> None:
    config = read_config(options.model, options.tensor_parallel)
    length = context_length(config, options.max_model_len)
    vocabulary = Vocabulary(options.model, FastTokenizer(options.model))
    listener = bind(options.host, options.port)

    log.info("loading %s on %s in %s", options.model, options.device, options.dtype)
    from . import model  # Paddle takes seconds to import

    _exit_on_signals()  # Paddle has just replaced the handlers with a crash report
    backend = model.load(options.model, config["model_type"], options.device, options.dtype, length)
    name = options.served_model_name or options.model.resolve().name
    settings = Settings(name, length, options.sampling, os.environ.get("IMGKIT_API_KEY"))
    log.info("serving %s on %s:%d", name, options.host, options.port)
    WebServer(Engine(backend, vocabulary, options.max_queue), settings).run([listener])


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    for name in (__package__, "uvicorn"):
        logger = logging.getLogger(name)
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False


def _exit_on_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
