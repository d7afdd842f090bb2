"""Lets a model be split over CPU processes, to try a split where there are no cards.

Paddle's tensor parallelism is written for NCCL. Under Gloo it cannot connect a second group of the
same ranks, and lacks four operations. A GPU run uses nothing from this module.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle import distributed
from paddle.distributed.fleet.layers.mpu import mp_ops


def adapt_to_gloo() -> None:
    everyone = distributed.init_parallel_env()
    new_group = distributed.new_group

    def group_of(ranks: list[int], **options: Any) -> Any:
        return everyone if len(ranks) == everyone.nranks else new_group(ranks, **options)

    distributed.new_group = group_of
    mp_ops._c_identity = distributed.collective._c_identity = _identity
    mp_ops._c_concat = distributed.collective._c_concat = _concatenate
    mp_ops._mp_allreduce = _add_up
    mp_ops._c_lookup_table = _look_up


def _identity(tensor: Any, **_: Any) -> Any:
    return tensor


def _concatenate(tensor: Any, group: Any) -> Any:
    parts: list[Any] = []
    distributed.all_gather(parts, tensor, group)
    return paddle.concat(parts, axis=-1)


def _add_up(tensor: Any, group: Any, **_: Any) -> Any:
    distributed.all_reduce(tensor, group=group)
    return tensor


def _look_up(table: Any, tokens: Any, start_index: int, **_: Any) -> Any:
    """Rows of this rank's share of the embeddings, and zeros for tokens in another's."""
    rows = tokens - start_index
    mine = ((rows >= 0) & (rows < table.shape[0])).astype(rows.dtype)
    return paddle.nn.functional.embedding(rows * mine, table) * mine.astype(table.dtype)[..., None]
