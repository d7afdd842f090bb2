"""Run cases on vLLM's engine and print, as JSON, each one's largest error against transformers.

A case that fails gives its exception instead. Each Qwen3 architecture has an entry too, which says
how vLLM implements it. Every case gets a forked process, so all start clean after one import.
"""

import json
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from vllm import LLM, ModelRegistry, SamplingParams
from vllm.model_executor import models
from vllm.plugins import load_general_plugins

DECODED_TOKENS = 20


class Dictation:
    """A logits processor that records each step's logits and then forces the text's next token."""

    def __init__(self, tokens):
        self.tokens = tokens
        self.seen = []

    def __call__(self, so_far, logits):
        self.seen.append(logits.clone())
        logits[self.tokens[len(so_far)]] = 1e4
        return logits

    def clone(self):
        return self  # vLLM would otherwise record into a copy


def break_source(file, right, wrong):
    source = (Path(models.__path__[0]) / file).read_text()
    assert source.count(right) == 1, f"{right!r} must occur once in {file}"
    folder = tempfile.mkdtemp()
    Path(folder, file).write_text(source.replace(right, wrong))
    models.__path__.insert(0, folder)


def largest_error(folder, checkpoint, tensor_parallel=1, overrides=None, fault=None):
    if fault:
        break_source(*fault)
    engine = LLM(
        str(folder / checkpoint),
        dtype="float32",
        max_model_len=131072 if overrides else None,
        hf_overrides=overrides,
        tensor_parallel_size=tensor_parallel,
        distributed_executor_backend="mp" if tensor_parallel > 1 else None,
        swap_space=0,
    )
    rope = "yarn" if overrides else "plain"
    expected = torch.load(folder / f"{checkpoint}-{rope}.pt", weights_only=True)
    dictations = [Dictation(text[-DECODED_TOKENS:]) for text, _ in expected]
    engine.generate(
        [{"prompt_token_ids": text[:-DECODED_TOKENS]} for text, _ in expected],
        [
            SamplingParams(temperature=0, max_tokens=DECODED_TOKENS, logits_processors=[dictation])
            for dictation in dictations
        ],
        use_tqdm=False,
    )
    engine.llm_engine.model_executor.shutdown()
    errors = [
        torch.stack(dictation.seen) - logits[-DECODED_TOKENS - 1 : -1]
        for dictation, (_, logits) in zip(dictations, expected, strict=True)
    ]
    return float(torch.cat(errors).abs().max())


def main(folder, cases):
    load_general_plugins()
    results = {}
    # vLLM inspects a model in a new Python and caches what it finds, so the cases share this too.
    for architecture in ("Qwen3ForCausalLM", "Qwen3MoeForCausalLM"):
        features, implementation = ModelRegistry.inspect_model_cls([architecture])
        results[architecture] = {"runs_as": implementation, "pipeline": features.supports_pp}
    for name, case in cases.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            outcome = process.submit(largest_error, folder, **case)
            results[name] = repr(outcome.exception()) if outcome.exception() else outcome.result()
    print(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
