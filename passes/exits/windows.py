"""Pools and unpooling, spelled with slices, gathers and reductions."""

from __future__ import annotations

import itertools
import math
from functools import reduce
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import extremes, is_float
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.exits.building import Lowerings, maker_of
from unspool.passes.functions.arithmetic import is_nan
from unspool.passes.functions.padding import pad_with
from unspool.passes.functions.precision import widened
from unspool.passes.functions.selection import unravelled

expands = Lowerings()

_MOST_SLICED_TAPS = 4
"""A longer window is gathered, which takes one op whatever its length."""


class _Axis(NamedTuple):
    """How windows slide along one axis."""

    position: int
    taps: int
    stride: int
    begin: Dim
    dilation: int
    length: Dim
    """How many windows there are."""

    def windows(self, x: Tensor, fill: float) -> Tensor:
        """`x` with the axis split into the taps and the windows."""
        at = self.position
        reach = dims.maximum((self.length - 1) * self.stride + (self.taps - 1) * self.dilation + 1, 0)
        pads: list[Dim] = [0 for _ in range(2 * x.rank)]
        pads[at] = self.begin
        pads[x.rank + at] = dims.maximum(reach - x.shape[at] - self.begin, 0)
        x = torch.constant_pad(x, x.like(fill), pads)
        if self.taps <= _MOST_SLICED_TAPS:
            return torch.stack(
                [x.narrow(at, tap * self.dilation, self.length, self.stride) for tap in range(self.taps)], at
            )
        places = torch.arange([self.taps, 1]) * self.dilation + torch.arange([self.length]) * self.stride
        return torch.index(x, [places], at)


def _axes(kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, result: Tensor) -> list[_Axis]:
    sliding = zip(kernel, strides, pads, dilations, result.shape[2:])
    return [_Axis(position, *entries) for position, entries in enumerate(sliding, start=2)]


@expands(torch.max_pool)
def max_pool(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, result: Tensor
) -> Tensor:
    for axis in _axes(kernel, strides, pads, dilations, result):
        x = torch.amax(axis.windows(x, extremes(x.dtype)[0]), [axis.position])
    return x


@expands(torch.sum_pool)
def sum_pool(
    x: Tensor, kernel: Ints, strides: Ints, pads: Sizes, dilations: Ints, ceil_mode: bool, result: Tensor
) -> Tensor:
    y = widened(x)
    for axis in _axes(kernel, strides, pads, dilations, result):
        y = torch.sum(axis.windows(y, 0), [axis.position])
    return y.to(x.dtype)


def _row_major_positions(shape: Sizes) -> Tensor:
    """As a sum of short vectors, since a dialect without an `iota` would have to store it."""
    terms = (torch.positions(shape, axis) * dims.product(shape[axis + 1 :]) for axis in range(len(shape)))
    return reduce(torch.add, terms)


@expands(torch.max_pool_with_indices)
def max_pool_with_indices(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    pads: Sizes,
    dilations: Ints,
    ceil_mode: bool,
    indices_over: str,
    column_major: bool,
    result: Tensor,
) -> tuple[Tensor, Tensor]:
    """One axis at a time. The first of a window's greatest elements is the one with the least position."""
    plane = x.shape[2:]
    nowhere = dims.product(plane)
    values = x
    places = _row_major_positions(plane).unsqueeze(0, 1)
    for axis in _axes(kernel, strides, pads, dilations, result):
        at = axis.position
        candidates = axis.windows(values, extremes(x.dtype)[0])
        # Positions count down from the end here, so that padding's is 0.
        closeness = axis.windows(nowhere - places, 0)
        greatest = torch.amax(candidates, [at], keepdim=True)
        is_greatest = candidates.eq(greatest) | is_nan(candidates) if is_float(x.dtype) else candidates.eq(greatest)
        places = nowhere - torch.amax(is_greatest.where(closeness, 0), [at])
        values = greatest.squeeze(at)
    is_all_padding = places.eq(nowhere)
    if column_major:
        coordinates = unravelled(places, plane)
        places = reduce(torch.add, (at * dims.product(plane[:axis]) for axis, at in enumerate(coordinates)))
    if indices_over == "tensor":
        places = places + _row_major_positions([*x.shape[:2], *[1] * len(plane)]) * nowhere
    return values, is_all_padding.where(-1, places)


@expands(torch.max_unpool)
def max_unpool(x: Tensor, indices: Tensor, indices_over: str, result: Tensor, **_: object) -> Tensor:
    counted_from = 2 if indices_over == "plane" else 0
    rows = dims.product(x.shape[:counted_from])
    length = dims.product(result.shape[counted_from:])
    pool = maker_of(indices, torch.max_pool_with_indices)
    if pool is None or not _is_near(pool, x, indices_over):
        places = indices.reshape(rows, dims.product(x.shape[counted_from:]))
        blank = torch.full([rows, length], x.like(0))
        return torch.index_put(blank, x.reshape(*places.shape), [torch.arange([rows, 1]), places]).reshape(
            *result.shape
        )
    # An index is a position in the pool's input. The output may have another shape, in which it means the same.
    y = _gathered(x, indices, pool, counted_from)
    own_length = dims.product(y.shape[counted_from:])
    fitted = pad_with(y.reshape(rows, own_length), x.like(0), [0, 0], [0, length - own_length])
    return fitted.reshape(*result.shape)


def _reaches(pool: torch.Arguments) -> list[int]:
    """For each spatial axis: how many of the pool's windows can hold one element."""
    sliding = zip(pool["kernel"], pool["strides"], pool["dilations"])
    return [(taps - 1) * dilation // stride + 1 for taps, stride, dilation in sliding]


_MOST_REACHES = 64


def _is_near(pool: torch.Arguments, x: Tensor, indices_over: str) -> bool:
    """Whether the indices of this pool say that only a few elements of `x` can land in each place."""
    counts_alike = pool["indices_over"] == indices_over and not pool["column_major"]
    return counts_alike and math.prod(_reaches(pool)) <= _MOST_REACHES and dims.bounds(x.size)[1] > 0


def _gathered(x: Tensor, indices: Tensor, pool: torch.Arguments, counted_from: int) -> Tensor:
    """Each place asks the windows that hold it, in order, whether their index names it."""
    shape = pool["x"].shape
    own = _row_major_positions(shape[counted_from:])
    y = torch.full(shape, x.like(0))
    for steps_back in itertools.product(*(reversed(range(reach)) for reach in _reaches(pool))):
        values = x
        named = indices
        for at, (back, stride, begin) in enumerate(zip(steps_back, pool["strides"], pool["pads"]), start=2):
            window = ((torch.arange([shape[at]]) + begin) / stride - back).clamp(high=x.shape[at] - 1).clamp(low=0)
            values = torch.index(values, [window], at)
            named = torch.index(named, [window], at)
        y = named.eq(own).where(values, y)
    return y
