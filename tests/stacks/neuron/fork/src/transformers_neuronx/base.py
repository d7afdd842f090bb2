import os
from pathlib import Path

import torch

CORES_PER_CHIP = 2


class ModelForSampling(torch.nn.Module):
    """Keeps each batch slot's tokens where the real model keeps their keys and values."""

    reference = None  # the transformers class that does the arithmetic

    def __init__(self, model, tp_degree, batch_size, n_positions):
        super().__init__()
        self.model = model
        self.tp_degree = tp_degree
        self.n_positions = max(n_positions)
        self.slots = [[] for _ in range(batch_size)]

    @classmethod
    def from_pretrained(cls, folder, *, tp_degree, batch_size, n_positions, **compiler_options):
        model = cls.reference.from_pretrained(folder, torch_dtype=torch.float32)
        return cls(model, tp_degree, batch_size, n_positions)

    def to_neuron(self):
        """Ask of the container what the runtime and the compiler would: cores and a cache."""
        cores = CORES_PER_CHIP * len(list(Path("/dev").glob("neuron[0-9]*")))
        allowed = int(os.environ.get("NEURON_RT_NUM_CORES", 0)) or cores
        if not self.tp_degree <= allowed <= cores:
            raise RuntimeError(f"{self.tp_degree} cores wanted, {allowed} allowed, {cores} present")
        cache = Path(os.environ.get("NEURON_COMPILE_CACHE_URL", "/var/tmp/neuron-compile-cache"))
        graph = cache / f"stand-in-{Path(self.model.name_or_path).name}-{self.n_positions}.neff"
        print("stand-in:", "reusing" if graph.exists() else "compiling", graph.name, flush=True)
        cache.mkdir(parents=True, exist_ok=True)
        graph.touch()

    def forward(self, input_ids, cache_ids, start_ids):
        logits = []
        for tokens, positions, slot in zip(input_ids, cache_ids, start_ids.flatten(), strict=True):
            history = self.slots[slot]
            history[positions[0] :] = tokens[: positions.argmax() + 1].tolist()  # without padding
            logits.append(self.model(torch.tensor([history])).logits[0, -1])
        return torch.stack(logits)
