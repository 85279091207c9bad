"""Pools and MaxUnpool."""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import computed_in
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.ops.windows import Sliding, window
from unspool.passes.onnx_to_torch.registry import Node, lowers


def _rounds_up(ceil_mode: int, sliding: Sliding) -> bool:
    return bool(ceil_mode) and not sliding.get("auto_pad", "").startswith("SAME")


@lowers("MaxPool")
def max_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, storage_order: int = 0, node: Node, **sliding: Unpack[Sliding]
) -> Tensor | tuple[Tensor, Tensor]:
    arguments = (x, kernel_shape, *window(x, kernel_shape, **sliding), _rounds_up(ceil_mode, sliding))
    if not node.wants(1):
        return torch.max_pool(*arguments)
    return torch.max_pool_with_indices(*arguments, indices_over="tensor", column_major=bool(storage_order))


@lowers("MaxUnpool")
def max_unpool(
    x: Tensor, indices: Tensor, output_shape: Tensor | None = None, *, kernel_shape: Ints, **sliding: Unpack[Sliding]
) -> Tensor:
    strides, pads, _ = window(x, kernel_shape, **sliding)
    size = None
    if output_shape is not None:
        shape = output_shape.dims()
        validate(len(shape) == x.rank, f"output_shape must have {x.rank} entries")
        same = dims.all_of(*map(dims.equal, shape[:2], x.shape))
        torch.check(same, "output_shape must keep the input's batch and channels")
        size = shape[2:]
    return torch.max_unpool(x, indices, kernel_shape, strides, pads, size, indices_over="tensor")  # type: ignore[arg-type]


@lowers("AveragePool")
def average_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, count_include_pad: int = 0, **sliding: Unpack[Sliding]
) -> Tensor:
    rounds_up = _rounds_up(ceil_mode, sliding)
    return torch.avg_pool(x, kernel_shape, *window(x, kernel_shape, **sliding), rounds_up, bool(count_include_pad))


def _p_norm(x: Tensor, p: float, total: Callable[[Tensor], Tensor]) -> Tensor:
    wide = x.to(computed_in(x.dtype))
    return torch.pow(total(torch.pow(torch.abs(wide), wide.like(p))), wide.like(1 / p)).to(x.dtype)


@lowers("LpPool")
def lp_pool(x: Tensor, *, kernel_shape: Ints, p: float, ceil_mode: int = 0, **sliding: Unpack[Sliding]) -> Tensor:
    validate(kernel_shape and p > 0, "kernel_shape is missing, or p is not positive")
    arguments = (kernel_shape, *window(x, kernel_shape, **sliding), _rounds_up(ceil_mode, sliding))
    return _p_norm(x, p, lambda powers: torch.sum_pool(powers, *arguments))


@lowers("GlobalAveragePool")
def global_average_pool(x: Tensor) -> Tensor:
    return torch.mean(x, range(2, x.rank), keepdim=True)


@lowers("GlobalMaxPool")
def global_max_pool(x: Tensor) -> Tensor:
    return torch.amax(x, range(2, x.rank), keepdim=True)


@lowers("GlobalLpPool")
def global_lp_pool(x: Tensor, *, p: float) -> Tensor:
    validate(p > 0, "p must be positive")
    return _p_norm(x, p, lambda powers: torch.sum(powers, range(2, x.rank), keepdim=True))
