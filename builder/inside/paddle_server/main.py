"""Start-up: check what is cheap to check, load the model, then listen.

Paddle takes seconds to import, so the modules that need it are imported late.
"""

from __future__ import annotations

import argparse
import logging
import signal
import sys
import warnings

from . import launcher
from .app import Settings
from .backend import StartError, Step
from .batch import Limits
from .cpu_speed import thread_count, tune_for_cpu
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
        return _run(options)
    except StartError as error:
        print(f"imgkit: error: {error}", file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> int:
    config = read_config(options.model, options.tensor_parallel)
    length = context_length(config, options.max_model_len)
    shared = launcher.meeting_place()
    if options.tensor_parallel > 1 and not shared:
        return launcher.run_ranks(options.tensor_parallel)
    if shared and launcher.own_rank() > 0:
        step = _load(options, config["model_type"], length)
        from .ranks import follow

        follow(step, shared)
        return 0

    vocabulary = Vocabulary(options.model, FastTokenizer(options.model))
    listener = bind(options.host, options.port)
    step = _load(options, config["model_type"], length)
    from .ranks import lead
    from .sampler import Sampler

    if shared:
        step = lead(step, shared, options.tensor_parallel)
    limits = Limits(options.max_num_seqs, options.max_cache_tokens, options.max_queue)
    name = options.served_model_name or options.model.resolve().name
    settings = Settings(name, length, options.sampling, launcher.api_key())
    log.info("serving %s on %s:%d", name, options.host, options.port)
    WebServer(Engine(step, Sampler, vocabulary, limits), settings).run([listener])
    return 0


def _load(options: argparse.Namespace, model_type: str, length: int) -> Step:
    log.info("loading %s on %s in %s", options.model, options.device, options.dtype)
    rank, ranks = launcher.own_rank(), options.tensor_parallel
    threads = 1
    if options.device == "cpu":
        tune_for_cpu()
        threads = thread_count(ranks)  # before Paddle's import, which sets OMP_NUM_THREADS
        log.info("threads for each rank: %d", threads)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about compilers, which serving does not need
        from .model import CachedNetwork, choose_device
        from .ranks import form_group
        from .weights import load_network
    _exit_on_signals()  # Paddle has just replaced the handlers with a crash report

    choose_device(options.device, options.dtype, rank, ranks, threads)
    if ranks > 1:
        form_group(options.device, ranks)
    network = load_network(options.model, model_type, options.dtype, length, rank, ranks)
    return CachedNetwork(network).step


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
