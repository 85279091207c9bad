"""Selections whose size depends on the data."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64, is_float
from unspool.dialects.torch import Tensor


def true_positions(mask: Tensor) -> Tensor:
    """The row-major positions of the true elements, in order."""
    if mask.array is not None:
        return torch.constant(np.flatnonzero(mask.array), INT64)
    mask, size = mask.reshape(mask.size), mask.size
    ones = mask.to(INT64)
    count = dims.clamp(torch.sum(ones, [0]).item(), 0, size)
    # The true elements go to slots 1 to `count`, and the false ones all to slot 0.
    slots = torch.cumulative(ones, 0, "add") * ones
    return torch.index_put(torch.full([count + 1], ones.like(0)), torch.arange([size]), [slots]).narrow(0, 1, count)


def unravelled(positions: Tensor, shape: torch.Sizes) -> list[Tensor]:
    """Row-major positions in `shape`, as an index for each axis."""
    indices = []
    for size in reversed(shape[1:]):
        rest = positions / dims.maximum(size, 1)
        indices.append(positions - rest * size)
        positions = rest
    return [positions, *reversed(indices)]


def non_zero(x: Tensor) -> Tensor:
    positions = true_positions(x.to(BOOL))
    return torch.stack(unravelled(positions, x.shape), 0) if x.rank else positions.expand(0, positions.size)


def inverse_order(order: Tensor) -> Tensor:
    return torch.index_put(torch.full(order.shape, order.like(0)), torch.arange(order.shape), [order])


def as_rows(x: Tensor, axis: int) -> Tensor:
    return x.movedim(axis, 0).reshape(x.shape[axis], dims.product(torch.replaced(x.shape, axis, 1)))


def runs(rows: Tensor, order: Tensor, *, merges_nans: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Of the runs of equal rows in `order`: the first row of each, the run of each row, and their lengths."""
    count = rows.shape[0]
    own = torch.arange([count])
    rows = torch.index(rows, [order])
    before = torch.index(rows, [(own - 1).clamp(low=0)])
    same = rows.eq(before)
    if merges_nans and is_float(rows.dtype):
        same = same | ~(rows.eq(rows) | before.eq(before))
    leads = own.eq(0) | ~torch.amin(same, [1])
    starts = true_positions(leads)
    counts = torch.constant_pad(starts, starts.like(count), [0, 1]).narrow(0, 1, starts.size) - starts
    groups = torch.index(torch.cumulative(leads.to(INT64), 0, "add") - 1, [inverse_order(order)])
    return torch.index(order, [starts]), groups, counts
