"""A target knows one kind of accelerator: its devices, mounts and environment."""

from builder.errors import InputError, suggest
from builder.launch.targets.base import Target
from builder.launch.targets.cuda import CUDA
from builder.launch.targets.dcu import DCU
from builder.launch.targets.neuron import NEURON

TARGETS = {
    "cpu": Target(defaults={}, attach=None),
    "cuda": CUDA,
    "dcu": DCU,
    "neuron": NEURON,
}


def find_target(name: str, where: object = None) -> Target:
    if name not in TARGETS:
        raise InputError(f"unknown target '{name}'", where=where, fix=suggest(name, TARGETS))
    return TARGETS[name]
