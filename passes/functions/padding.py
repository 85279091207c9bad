"""Padding and cropping. A negative amount crops."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.torch import Sizes, Tensor

_LONGEST_TABLE = 64
"""A longer row is copied as it is, and only its borders get a table of indices."""


def _added(amounts: Sizes) -> list[Dim]:
    return [dims.maximum(amount, 0) for amount in amounts]


def _crop(x: Tensor, begins: Sizes, ends: Sizes) -> Tensor:
    """`x` without what the negative amounts remove."""
    starts = [-dims.minimum(begin, 0) for begin in begins]
    sizes = [size - start + dims.minimum(end, 0) for size, start, end in zip(x.shape, starts, ends)]
    torch.check(dims.all_of(*(dims.at_least(size, 0) for size in sizes)), "the pads remove more than there is")
    # As one factor each, and not a sum, sizes that are known only at run time keep their product short.
    return torch.slice(x, starts, [dims.maximum(size, 0) for size in sizes], [1] * x.rank)


def pad_with(x: Tensor, fill: Tensor, begins: Sizes, ends: Sizes) -> Tensor:
    """`x` padded with the scalar `fill`, or cropped where an amount is negative."""
    return _crop(torch.constant_pad(x, fill, _added([*begins, *ends])), begins, ends)


def _repeat_borders(x: Tensor, begins: Sizes, ends: Sizes, mode: str) -> Tensor:
    padded = [axis for axis in range(x.rank) if (begins[axis], ends[axis]) != (0, 0)]
    if not padded:
        return x
    for axis in padded:
        has_sources = dims.any_of(dims.less(0, x.shape[axis]), dims.equal(begins[axis] + ends[axis], 0))
        torch.check(has_sources, "an empty axis has nothing to repeat")
    last = padded[-1]
    size = x.shape[last]

    def table(axis: int) -> Tensor:
        offsets = torch.arange([begins[axis] + x.shape[axis] + ends[axis]])
        return _sources(offsets - begins[axis], x.shape[axis], mode) if axis in padded else offsets

    def picked(tables: list[Tensor]) -> Tensor:
        spread = [each.along(at, len(tables)) for at, each in enumerate(tables)]
        return torch.index(x, spread, padded[0]) if tables else x

    outer = [table(axis) for axis in range(padded[0], last)]
    if dims.bounds(size)[1] <= _LONGEST_TABLE:
        return picked([*outer, table(last)])
    offsets = torch.arange([begins[last]]) - begins[last], torch.arange([ends[last]]) + size
    before, after = (picked([*outer, _sources(border, size, mode)]) for border in offsets)
    return torch.cat([before, picked(outer), after], last)


def _sources(offsets: Tensor, size: Dim, mode: str) -> Tensor:
    """The elements of an axis that stand at `offsets` from its start, once it is padded."""
    if mode == "edge":
        return offsets.clamp(0, size - 1)
    period = offsets.like(dims.maximum(size if mode == "wrap" else 2 * size - 2, 1))
    if mode == "wrap":
        return torch.fmod(offsets, period)  # A negative index counts from the end.
    phase = torch.fmod(torch.abs(offsets), period)
    return torch.minimum(phase, period - phase)


def pad_by_repeating(x: Tensor, begins: Sizes, ends: Sizes, mode: str) -> Tensor:
    """`mode` is "edge", "reflect" or "wrap". What is cropped is gone before the rest is repeated."""
    return _repeat_borders(_crop(x, begins, ends), _added(begins), _added(ends), mode)
