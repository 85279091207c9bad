"""Operators that sort, search, and count."""

from __future__ import annotations

from functools import partial

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import FLOAT64, INT64
from unspool.dialects.torch import Operand, Step, Tensor
from unspool.passes.aten_to_torch.operands import cast, checked_index, promoted, with_an_axis
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions.arithmetic import is_nan
from unspool.passes.functions.indexing import gather_elements, position_of
from unspool.passes.functions.interpolation import to_index
from unspool.passes.functions.selection import as_rows, runs


@lowers("aten.topk")
def top_k(x: Tensor, k: Dim, axis: int, largest: bool, *_: bool) -> tuple[Tensor, Tensor]:
    return torch.topk(with_an_axis(x), [k if x.rank else 1], axis, largest)


@lowers("aten.sort.default", "aten.sort.stable")
def sort(x: Tensor, *, dim: int, descending: bool, stable: bool | None = True) -> tuple[Tensor, Tensor]:
    return top_k(x, with_an_axis(x).shape[dim], dim, descending)


def _picked(ordered: tuple[Tensor, Tensor], ranks: Tensor, axis: int, keepdim: bool) -> list[Tensor]:
    results = [gather_elements(y, ranks, axis=axis) for y in ordered]
    return results if keepdim else [y.squeeze(axis) for y in results]


@lowers("aten.kthvalue.default")
def kth_value(x: Tensor, k: Dim, axis: int, keepdim: bool) -> list[Tensor]:
    results = [y.narrow(axis, k - 1, 1) for y in top_k(x, k, axis, False)]
    return results if keepdim else [y.squeeze(axis) for y in results]


def _median(skips_nan: bool, x: Tensor, axis: int, keepdim: bool) -> list[Tensor]:
    """The lower of two middle elements. NaN is sorted last, so the first one follows the numbers."""
    x = with_an_axis(x)
    size = x.shape[axis]
    numbers = torch.sum((~is_nan(x)).to(INT64), axis, keepdim=True)
    middle = (numbers - 1) / 2
    ranks = middle if skips_nan else (numbers < size).where(numbers, middle)
    return _picked(sort(x, dim=axis, descending=False), ranks, axis, keepdim)


def _overall_median(skips_nan: bool, x: Tensor) -> Tensor:
    return cast(np.nan, x.dtype) if x.size == 0 else _median(skips_nan, x.reshape(x.size), 0, False)[0]


lowers("aten.median.dim")(partial(_median, False))
lowers("aten.nanmedian.dim")(partial(_median, True))
lowers("aten.median.default")(partial(_overall_median, False))
lowers("aten.nanmedian.default")(partial(_overall_median, True))


def _bisect(ordered: Tensor, values: Tensor, right: bool) -> Tensor:
    """Along the last axis of `ordered`, which is a vector or has the other axes of `values`."""
    size = ordered.shape[-1]
    start = torch.full(values.shape, cast(0, INT64))
    if size == 0:
        return start

    def halve(_: Dim, low: Tensor, high: Tensor) -> Step:
        middle = torch.bitwise_right_shift(low + high, low.like(1))
        place = middle.clamp(high=size - 1)
        element = torch.index(ordered, [place]) if ordered.rank == 1 else gather_elements(ordered, place, axis=-1)
        goes_on = ~(element > values if right else element >= values) & (low < high)
        return Step([goes_on.where(middle + 1, low), goes_on.where(high, middle)])

    steps = torch.sum((torch.constant(2 ** np.arange(48)) <= size).to(INT64)).item()
    return torch.loop(steps, [start, start + size], halve)[0]


@lowers("aten.searchsorted")
def search_sorted(ordered: Tensor, values: Operand, *, right: bool, side: str | None, sorter: Tensor | None) -> Tensor:
    dtype = promoted(ordered, values)
    if sorter is not None:
        ordered = gather_elements(ordered, sorter, axis=-1)
    return _bisect(ordered.to(dtype), cast(values, dtype), right or side == "right")


@lowers("aten.bucketize")
def bucketize(values: Operand, boundaries: Tensor, *, right: bool) -> Tensor:
    return search_sorted(boundaries, values, right=right, side=None, sorter=None)


@lowers("aten.mode.default")
def mode(x: Tensor, axis: int, keepdim: bool) -> list[Tensor]:
    """The least of the most frequent elements, and the last place that has it."""
    ordered = sort(with_an_axis(x).movedim(axis, -1), dim=-1, descending=False)
    values = ordered[0]
    so_far = torch.positions(values.shape, -1) - _bisect(values, values, right=False)
    results = _picked(ordered, position_of(torch.amax, so_far, values.rank - 1), -1, keepdim)
    return [y.movedim(-1, axis) for y in results] if keepdim else results


def _unique(x: Tensor, axis: int | None, *wanted: bool, sorts: bool) -> list[Tensor]:
    """The values; and if they are `wanted`, the one that each element has, and their counts."""
    source, at = (x.reshape(x.size), 0) if axis is None else (x, x.axis(axis))
    rows = as_rows(source, at)
    firsts, groups, counts = runs(
        rows, torch.lexsort(rows) if sorts else torch.arange(rows.shape[:1]), merges_nans=False
    )
    others = groups.reshape(*x.shape) if axis is None else groups, counts
    nothing = torch.arange([0])
    return [torch.index(source, [firsts], at), *(y if flag else nothing for y, flag in zip(others, wanted))]


lowers("aten._unique", "aten._unique2")(lambda x, _, *wanted: _unique(x, None, *wanted, sorts=True))
lowers("aten.unique_dim")(lambda x, axis, *_: _unique(x, axis, True, True, sorts=True))
lowers("aten.unique_dim_consecutive")(lambda x, axis, *_: _unique(x, axis, True, True, sorts=False))
lowers("aten.unique_consecutive")(
    lambda x, *flags, dim: _unique(x, dim, *(flag or dim is not None for flag in flags), sorts=False)
)


def _totals(count: Dim, places: Tensor, weights: Tensor) -> Tensor:
    return torch.index_put(torch.full([count], weights.like(0)), weights.expand(*places.shape), [places], "add")


@lowers("aten.bincount")
def bin_count(x: Tensor, weights: Tensor | None, least: Dim, *, result: Result) -> Tensor:
    count = dims.maximum(torch.amax(x.to(INT64)).clamp(low=-1).item() + 1, least)
    return _totals(count, checked_index(x, count), cast(1 if weights is None else weights, result.dtype))


@lowers("aten.histc")
def histogram_counts(x: Tensor, bins: int, low: Operand, high: Operand) -> Tensor:
    """Elements outside the range go to one more bin, which is dropped."""
    flat = x.reshape(x.size)
    first, last = (
        (torch.amin(flat), torch.amax(flat))
        if low == high and x.size != 0
        else (cast(low, x.dtype), cast(high, x.dtype))
    )
    widening = first.eq(last).to(x.dtype)
    first = first - widening
    last = last + widening
    places = to_index(((flat - first) * bins / (last - first)).to(FLOAT64), 0, bins - 1)
    inside = (flat >= first) & (flat <= last)
    return _totals(bins + 1, inside.where(places, bins), cast(1, INT64)).narrow(0, 0, bins)
