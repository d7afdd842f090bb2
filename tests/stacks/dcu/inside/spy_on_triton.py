"""Compile a matmul for each chip named, and print the chip that Triton's matmul pass is told of."""

import json
import os
import sys

import triton
import triton.language as tl
from triton._C.libtriton import amd
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


class PassReached(Exception):
    """Ends the compile, which only the vendor's Triton can finish for these chips."""


@triton.jit
def square(matrix):
    cells = matrix + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tl.store(cells, tl.dot(tl.load(cells), tl.load(cells)))


def spy(pass_manager, chip, *options):
    raise PassReached(chip)


def chip_seen_by_matmul_pass(chip):
    try:
        triton.compile(ASTSource(square, {0: "*fp32"}), target=GPUTarget("hip", chip, 64))
    except PassReached as reached:
        return str(reached)
    return None


if __name__ == "__main__":
    os.environ["TRITON_HIP_LLD_PATH"] = "/bin/true"  # only asked for its version, for a cache key
    amd.passes.ttgpuir.add_accelerate_matmul = spy
    print(json.dumps({chip: chip_seen_by_matmul_pass(chip) for chip in sys.argv[1:]}))
