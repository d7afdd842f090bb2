"""Start-up: join Ray, deploy the model, then listen. What is slow to import is imported late."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import threading
import time
from typing import Any

from .options import BACKENDS, infer_params, parse_options


def main() -> None:
    options = parse_options(sys.argv[1:])
    if options.gpus:
        _require_gpus(options.gpus)

    import ray
    import uvicorn
    from transformers import AutoTokenizer  # type: ignore[import-not-found]

    from .api import create_app
    from .client import Client
    from .prompts import Prompts

    ray.init(address="auto", namespace="default")
    for number in (signal.SIGTERM, signal.SIGINT):
        # A normal exit would wait for the threads that wait for the model.
        signal.signal(number, lambda *_: os._exit(0))
    prompts = Prompts(AutoTokenizer.from_pretrained(options.model), options.max_model_len)
    client = Client(options.backend, prompts)
    _deploy(client, options, cpus=0 if options.gpus else ray.cluster_resources()["CPU"])
    name = options.served_model_name
    threading.Thread(target=_exit_with_the_model, args=(name,), daemon=True).start()
    app = create_app(client, prompts, name, os.environ.get("IMGKIT_API_KEY", ""))
    uvicorn.run(app, host=options.host, port=options.port, timeout_graceful_shutdown=2)


def _require_gpus(wanted: int) -> None:
    """Exit if cards are missing: Byzer would use the CPU, or Ray would wait for them for ever."""
    import torch  # type: ignore[import-not-found]

    if (found := torch.cuda.device_count()) < wanted:
        sys.exit(f"imgkit: error: the model needs {wanted} GPU(s), but PyTorch sees {found}")


def _deploy(client: Any, options: argparse.Namespace, cpus: float) -> None:
    client.setup_infer_backend(BACKENDS[options.backend])
    client.setup_num_workers(1).setup_gpus_per_worker(options.gpus)
    client.setup_cpus_per_worker(cpus)  # Ray gives PyTorch a thread for each
    client.deploy(
        model_path=str(options.model),
        pretrained_model_type="custom/auto",
        udf_name=options.served_model_name,
        infer_params=infer_params(options),
    )


def _exit_with_the_model(name: str) -> None:
    """End this process when the model's worker dies, since Byzer's /health would stay 200."""
    import ray

    try:
        master = ray.get_actor(name)
        while True:
            ray.get(master.stat.remote())
            time.sleep(2)
    except (ray.exceptions.RayError, ValueError) as error:
        print(f"imgkit: error: the model's worker has died: {error}", file=sys.stderr, flush=True)
        os._exit(1)
