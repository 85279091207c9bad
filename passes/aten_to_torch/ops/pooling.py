"""Pools with windows of one size, and unpooling."""

from __future__ import annotations

from functools import partial

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import batched, batched_like, per_axis, reshaped
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.precision import widened
from unspool.passes.functions.windows import window_sizes


def _window(spatial: int, kernel: Ints, strides: Ints, pads: Ints) -> tuple[Ints, Ints, Ints]:
    require(dims.is_static(*kernel, *strides), "its window depends on a size")
    return per_axis(kernel, spatial), per_axis(strides or kernel, spatial), per_axis(pads, spatial) * 2


def _is_global(x: Tensor, spatial: int, kernel: Sizes, pads: Ints) -> bool:
    """A window that is the whole plane need not have a fixed size."""
    return not dims.is_static(*kernel) and tuple(per_axis(kernel, spatial)) == x.shape[-spatial:] and not any(pads)


def _max_pool(
    spatial: int,
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    ceil_mode: bool,
    *,
    result: Result,
) -> list[Tensor]:
    if _is_global(x, spatial, kernel, pads) and 1 not in result.used:
        return [torch.amax(x, range(-spatial, 0), keepdim=True)]
    arguments = (batched(x, spatial), *_window(spatial, kernel, strides, pads), per_axis(dilations, spatial), ceil_mode)
    results = torch.max_pool_with_indices(*arguments) if 1 in result.used else [torch.max_pool(*arguments)]
    return [batched_like(y, x) for y in results]


def _average_pool(
    spatial: int,
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    ceil: bool,
    counts_pads: bool,
    divisor: int | None = None,
) -> Tensor:
    if _is_global(x, spatial, kernel, pads) and divisor is None:
        return torch.mean(widened(x), range(-spatial, 0), keepdim=True)
    data = widened(batched(x, spatial))
    kernel, strides, pads = _window(spatial, kernel, strides, pads)
    if divisor is not None:
        return batched_like(torch.sum_pool(data, kernel, strides, pads, [1] * spatial, ceil) / divisor, x)
    return batched_like(torch.avg_pool(data, kernel, strides, pads, [1] * spatial, ceil, counts_pads), x)


for _spatial in (1, 2, 3):
    lowers(f"aten.max_pool{_spatial}d", f"aten.max_pool{_spatial}d_with_indices")(partial(_max_pool, _spatial))
    lowers(f"aten.avg_pool{_spatial}d")(partial(_average_pool, _spatial))


@lowers("aten.avg_pool2d_backward")
def average_pool_backward(
    gradient: Tensor,
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Ints,
    _ceil: bool,
    counts_pads: bool,
    divisor: int | None,
) -> Tensor:
    """Each window's share is spread over the window."""
    kernel, strides, pads = _window(2, kernel, strides, pads)
    pooled = widened(batched(gradient, 2))
    counts = window_sizes(batched(x, 2), pooled, kernel, strides, pads, [1, 1], counts_pads)
    shares = pooled / (counts.to(pooled.dtype) if divisor is None else divisor)
    axes = zip(pooled.shape[2:], x.shape[-2:], kernel, strides, pads)
    ends = [(count - 1) * stride + taps - pad - size for count, size, taps, stride, pad in axes]
    planes = shares.reshape(dims.product(shares.shape[:2]), 1, *shares.shape[2:])
    ones = torch.full([1, 1, *kernel], shares.like(1))
    return torch.conv_transpose(planes, ones, strides=strides, pads=[*pads[:2], *ends], dilations=[1, 1]).reshape(
        *x.shape
    )


def _pool_of(indices: Tensor) -> torch.Arguments | None:
    op = None if indices.content is not None else indices.value.owner
    if not isinstance(op, torch.max_pool_with_indices.op):
        return None
    return op.arguments(torch.from_type, lambda _: 0)


@lowers("aten.max_unpool2d", "aten.max_unpool3d")
def max_unpool(x: Tensor, indices: Tensor, plane: Sizes, *_: Ints) -> Tensor:
    """With the window of the pool that made the indices, if one did. The output's size decides in any case."""
    data, places = (batched(t, len(plane)) for t in (x, indices))
    shape = (*x.shape[: -len(plane)], *plane)
    if len(plane) == 2 and plane[1] == 1 and x.shape[-1] == 1 and _pool_of(places) is None:
        # This is how PyTorch spells max_unpool1d.
        data, places = (reshaped(t, t.shape[:-1]) for t in (data, places))
        plane = plane[:1]
    ones = [1] * len(plane)
    pool = _pool_of(places) or {"kernel": ones, "strides": ones, "pads": [0] * 2 * len(plane)}
    return reshaped(torch.max_unpool(data, places, pool["kernel"], pool["strides"], pool["pads"], plane), shape)
