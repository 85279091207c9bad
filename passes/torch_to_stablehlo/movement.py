"""Ops that move elements. Each has a form for static sizes, and one that takes them as a tensor."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import integer
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits import ordered
from unspool.passes.exits.building import depends_on_data, integers
from unspool.passes.torch_to_stablehlo.building import lowers, op


@lowers(torch.reshape)
def reshape(x: Tensor, shape: Sizes, result: Tensor) -> Tensor:
    if dims.is_static(*shape, *x.shape):
        return op("reshape", [x], result)
    return op("dynamic_reshape", [x, torch.sizes(shape)], result)


@lowers(torch.permute)
def permute(x: Tensor, order: Ints, result: Tensor) -> Tensor:
    return op("transpose", [x], result, permutation=integers(order))


@lowers(torch.expand)
def expand(x: Tensor, shape: Sizes, result: Tensor) -> Tensor:
    axes = integers(range(len(shape) - x.rank, len(shape)))
    if dims.is_static(*shape, *x.shape):
        return op("broadcast_in_dim", [x], result, broadcast_dimensions=axes)
    return op("dynamic_broadcast_in_dim", [x, torch.sizes(shape)], result, broadcast_dimensions=axes)


@lowers(torch.slice)
def slice_(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints, result: Tensor) -> Tensor:
    if any(map(depends_on_data, starts)):
        return _slice_at_run_time(x, starts, sizes, steps, result)
    # An empty slice may start anywhere.
    starts = [dims.clamp(start, 0, extent) for start, extent in zip(starts, x.shape)]
    ends = [
        dims.minimum(start + size * step, extent) for start, size, step, extent in zip(starts, sizes, steps, x.shape)
    ]
    if dims.is_static(*starts, *ends, *x.shape):
        return op(
            "slice", [x], result, start_indices=integers(starts), limit_indices=integers(ends), strides=integers(steps)
        )
    return op("real_dynamic_slice", [x, *map(torch.sizes, (starts, ends, steps))], result)


def _slice_at_run_time(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints, result: Tensor) -> Tensor:
    if dims.is_static(*sizes) and set(steps) == {1}:
        return op("dynamic_slice", [x, *map(torch.sizes, starts)], result, slice_sizes=integers(sizes))
    for axis, (start, size, step) in enumerate(zip(starts, sizes, steps)):
        if (start, size, step) != (0, x.shape[axis], 1):
            x = torch.index(x, [torch.arange([size]) * step + start], axis)
    return x


@lowers(torch.slice_scatter)
def slice_scatter(x: Tensor, part: Tensor, starts: Sizes, steps: Ints) -> Tensor:
    if set(steps) <= {1}:
        return op("dynamic_update_slice", [x, part, *map(torch.sizes, starts)], x)
    return ordered.slice_scatter(x, part, starts, steps)


@lowers(torch.flip)
def flip(x: Tensor, axes: Ints) -> Tensor:
    return op("reverse", [x], x, dimensions=integers(axes))


@lowers(torch.cat)
def cat(parts: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    return op("concatenate", parts, result, dimension=integer(axis))


@lowers(torch.constant_pad)
def constant_pad(x: Tensor, fill: Tensor, pads: Sizes, result: Tensor) -> Tensor:
    begins = pads[: x.rank]
    ends = pads[x.rank :]
    between = [0] * x.rank
    if any(map(depends_on_data, pads)):
        return torch.slice_scatter(torch.full(result.shape, fill), x, begins, [1] * x.rank)
    if not dims.is_static(*pads):
        return op("dynamic_pad", [x, fill, *map(torch.sizes, (begins, ends, between))], result)
    amounts = {"edge_padding_low": begins, "edge_padding_high": ends, "interior_padding": between}
    return op("pad", [x, fill], result, **{name: integers(entries) for name, entries in amounts.items()})


@lowers(torch.arange)
def arange(shape: Sizes, axis: int, result: Tensor) -> Tensor:
    if dims.is_static(*shape):
        return op("iota", [], result, iota_dimension=integer(axis))
    return op("dynamic_iota", [torch.sizes(shape)], result, iota_dimension=integer(axis))
