"""The phases of a start, from lines in the words of each server's source."""

import pytest

from builder.servers import SERVERS
from builder.servers.runtime import runtime_facts
from builder.service.phases import PhaseTimer

VLLM = {
    5: "INFO [core.py:157] Initializing a V1 LLM engine (v0.35.0) with config: compilation_config",
    20: "(Worker_TP0) INFO [model_runner.py:421] Loading model from scratch...",
    30: "(Worker_TP0) INFO [model_runner.py:461] Model loading took 7.1 GiB memory and 9.9 seconds",
    33: "(Worker_TP1) INFO [model_runner.py:461] Model loading took 7.1 GiB memory and 13 seconds",
    34: "INFO [monitor.py:40] [backbone] Starting torch.compile",
    74: "INFO [monitor.py:62] [backbone] torch.compile took 40.00 s in total",
    78: "Capturing CUDA graphs (PIECEWISE):   0%|          | 0/51 [00:00<?, ?it/s]",
    90: "INFO [model_runner.py:1247] Graph capturing finished in 12 secs, took 0.60 GiB",
    98: "INFO:     Application startup complete.",
}
OLDER_VLLM = {  # which does not say when it starts to compile
    20: "INFO [gpu_model_runner.py:5308] Starting to load model /models/m...",
    33: "INFO [gpu_model_runner.py:5405] Model loading took 7.1 GiB memory and 13 seconds",
    44: "INFO [backends.py:1156] Dynamo bytecode transform time: 10.00 s",
    73: "INFO [monitor.py:53] torch.compile took 40.00 s in total",
    78: "Capturing CUDA graphs (decode, FULL):   0%|          | 0/35 [00:00<?, ?it/s]",
    90: "INFO [gpu_model_runner.py:6913] Graph capturing finished in 12 secs, took 0.60 GiB",
    98: "INFO:     Application startup complete.",
}
SGLANG = {
    20: "[TP0] Load weight begin. avail mem=78.50 GB",
    33: "[TP0] Load weight end. elapsed=13.00 s, type=Qwen3ForCausalLM",
    35: "[TP0] Capture target decode CUDA graph begin. backend=full, num_tokens_per_req=1",
    37: "[TP0] Try DeepGEMM JIT Compiling for <GEMM_NT_F8F8BF16> N=4096, K=7168, num_groups=1",
    77: "DeepGEMM warmup: 100%|##########| 16384/16384 [00:40<00:00, 409it/s]",
    87: "[TP0] Capture target decode CUDA graph end. bs=[1, 2], elapsed=52.00 s",
    98: "The server is fired up and ready to roll!",
}


@pytest.mark.parametrize(
    ("server", "log"), [("vllm", VLLM), ("vllm", OLDER_VLLM), ("sglang", SGLANG)]
)
def test_every_second_goes_to_one_phase(server, log):
    now = [0]
    timer = PhaseTimer(runtime_facts(SERVERS[server]), clock=lambda: now[0])
    announced = []
    for now[0], line in log.items():
        announced += filter(None, [timer.read(line)])
    now[0] = 100
    seconds = timer.finish()
    assert seconds == {
        "imports": 20,
        "loading weights": 13,
        "compiling": 40,
        "capturing graphs": 12,
        "warm-up": 13,
        "first token": 2,
    }
    assert sorted(announced) == sorted(seconds.keys() - {"imports"})
