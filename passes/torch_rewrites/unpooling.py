"""Unpooling as a gather, which can be vectorised, threaded and laid out freely."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.rewriting.context import CarefulPass
from unspool.passes.rewriting.driver import RuleSet, produced_by

rewrites = RuleSet()


def _whole(x: Tensor, shape: Sizes) -> Tensor:
    """`x` under another spelling of its own sizes, as a slice, which unlike a reshape keeps the axes apart."""
    return torch.slice(x, [0] * x.rank, shape, [1] * x.rank)


@rewrites(torch.max_unpool)
def unpool_to_gather(
    x: Tensor, indices: Tensor, kernel: Ints, strides: Ints, pads: Ints, output_size: Sizes | None, indices_over: str
) -> Tensor:
    """When a pool's windows tile exactly this output, only the index of an element's own window can name it."""
    pool = produced_by(indices, torch.max_pool_with_indices)
    require(pool, "the indices do not come straight from a max pool")
    assert pool is not None
    require(not pool["column_major"] and pool["indices_over"] == indices_over, "the pool counts its indices otherwise")
    tiles = pool["kernel"] == pool["strides"] and set(pool["dilations"]) == {1} and set(pool["pads"]) == {0}
    require(tiles, "the pool's windows overlap, or leave gaps")
    block = torch.builder().block
    same_block = block is indices.value.owner.parent or not isinstance(block.parent_op(), scf.IfOp)
    require(same_block, "the unpool is already the other branch of a gather")
    windows = pool["kernel"]
    plane = torch.unpooled_size(x, kernel, strides, pads, output_size)
    covered = [count * size for count, size in zip(x.shape[2:], windows)]
    exact = dims.all_of(*map(dims.equal, plane, pool["x"].shape[2:]), *map(dims.equal, plane, covered))
    exact = dims.all_of(exact, *map(dims.equal, x.shape, indices.shape))
    require(exact != 0, "the windows do not cover exactly the output")

    def gather() -> list[Tensor]:
        coarse = [*x.shape[:2], *chain.from_iterable((count, 1) for count in x.shape[2:])]
        fine = [*x.shape[:2], *chain.from_iterable(zip(x.shape[2:], windows))]
        counted = fine if indices_over == "tensor" else fine[2:]
        own = torch.arange([dims.product(counted)]).reshape(*counted)
        y = _whole(indices, x.shape).reshape(*coarse).eq(own).where(x.reshape(*coarse), 0)
        return [_whole(y.reshape(*x.shape[:2], *covered), [*x.shape[:2], *plane])]

    def scatter() -> list[Tensor]:
        return [torch.max_unpool(x, indices, kernel, strides, pads, output_size, indices_over)]

    return torch.cond(exact, gather, scatter)[0]


@dataclass(frozen=True)
class UnpoolToGather(CarefulPass):
    """Turn a `torch.max_unpool` that undoes a pool into a gather, under a run-time test if sizes are unknown."""

    name = "torch-unpool-to-gather"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrites.apply(ctx, op)
