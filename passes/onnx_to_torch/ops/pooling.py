"""Pools and MaxUnpool."""

from __future__ import annotations

from typing import Any

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.builders.scalars import computed_in
from unspool.passes.onnx_to_torch.ops.windows import window
from unspool.passes.onnx_to_torch.registry import Node, lowers


def _rounds_up(ceil_mode: int, sliding: dict[str, Any]) -> bool:
    return bool(ceil_mode) and not sliding.get("auto_pad", "").startswith("SAME")


@lowers("MaxPool")
def max_pool(
    x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, storage_order: int = 0, node: Node, **sliding: Any
) -> Tensor | tuple[Tensor, Tensor]:
    arguments = (x, kernel_shape, *window(x, kernel_shape, **sliding), _rounds_up(ceil_mode, sliding))
    if not node.wants(1):
        return torch.max_pool(*arguments)
    return torch.max_pool_with_indices(*arguments, indices_over="tensor", column_major=bool(storage_order))


@lowers("MaxUnpool")
def max_unpool(
    x: Tensor, indices: Tensor, output_shape: Tensor | None = None, *, kernel_shape: Ints, **sliding: Any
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
    x: Tensor, *, kernel_shape: Ints, ceil_mode: int = 0, count_include_pad: int = 0, **sliding: Any
) -> Tensor:
    strides, pads, dilations = window(x, kernel_shape, **sliding)
    wide = x.to(computed_in(x.dtype))
    sums = torch.sum_pool(wide, kernel_shape, strides, pads, dilations, _rounds_up(ceil_mode, sliding))
    counts = window_sizes(x, sums, kernel_shape, strides, pads, dilations, bool(count_include_pad))
    return (sums / counts.to(wide.dtype)).to(x.dtype)


def window_sizes(
    x: Tensor, sums: Tensor, kernel_shape: Ints, strides: Ints, pads: Sizes, dilations: Ints, count_include_pad: bool
) -> Tensor:
    """What each of the sums is divided by. What a window overhangs beyond the declared pads never counts."""
    count = torch.constant(1, np.int64)
    for at, (taps, stride, dilation) in enumerate(zip(kernel_shape, strides, dilations)):
        size = x.shape[2 + at]
        windows = sums.shape[2 + at]
        begin = pads[at]
        end = pads[len(strides) + at]
        low, high = (0, begin + size + end) if count_include_pad else (begin, begin + size)
        if low == 0 and dims.less((windows - 1) * stride + (taps - 1) * dilation, high) == 1:
            count = count * taps
        else:
            reach = torch.arange([windows, 1]) * stride + torch.arange([taps]) * dilation
            count = count * torch.sum(((reach >= low) & (reach < high)).to(np.int64), [1]).along(2 + at, x.rank)
    return count


def _p_norm(x: Tensor, p: float, total: Any) -> Tensor:
    wide = x.to(computed_in(x.dtype))
    return torch.pow(total(torch.pow(torch.abs(wide), wide.like(p))), wide.like(1 / p)).to(x.dtype)


@lowers("LpPool")
def lp_pool(x: Tensor, *, kernel_shape: Ints, p: float, ceil_mode: int = 0, **sliding: Any) -> Tensor:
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
