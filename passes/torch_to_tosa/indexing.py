"""Gathers and scatters. TOSA's pick rows of [batch, rows, length], and define nothing for one out of range."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, INT8
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.ordered import COMBINE, are_distinct, combined_runs, flat_places
from unspool.passes.torch_to_tosa.building import lowers, op


def _rows_named(indices: Sequence[Tensor], shape: Sizes) -> Tensor:
    """As a vector. What is out of range is clamped, as StableHLO's gather does it."""
    count = dims.product(shape)
    validate(count != 0, "an index is out of range for an empty axis")
    places = flat_places(indices, shape)
    return places.reshape(places.size).clamp(0, count - 1)


@lowers(torch.index)
def index(x: Tensor, indices: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    if x.dtype == BOOL:
        return torch.index(x.to(INT8), indices, axis).to(BOOL)
    end = axis + len(indices)
    places = _rows_named(indices, x.shape[axis:end])
    batch, rows, length = map(dims.product, (x.shape[:axis], x.shape[axis:end], x.shape[end:]))
    operands = [x.reshape(batch, rows, length), places.expand(batch, places.size)]
    return op("gather", operands, Tensor(x.dtype, (batch, places.size, length))).reshape(*result.shape)


def _scatter(rows: Tensor, places: Tensor, updates: Tensor) -> Tensor:
    """No place may be named twice."""
    if rows.dtype == BOOL:
        return _scatter(rows.to(INT8), places, updates.to(INT8)).to(BOOL)
    operands = [x.unsqueeze(0) for x in (rows, places, updates)]
    return op("scatter", operands, operands[0]).squeeze(0)


@lowers(torch.index_put)
def index_put(x: Tensor, updates: Tensor, indices: Sequence[Tensor], reduce: str) -> Tensor:
    if updates.size == 0:
        return x
    indexed = x.shape[: len(indices)]
    places = _rows_named(indices, indexed)
    count = dims.product(indexed)
    rows = x.reshape(count, x.size // count)
    updates = updates.reshape(places.size, rows.shape[1])
    targets = places
    spare: Dim = 0
    if not are_distinct(places):
        # The last update of each place stands for all of them. Each other one goes to a spare row of its own.
        places, updates, is_last = combined_runs(places, updates, reduce)
        spare = places.size
        targets = is_last.where(places, torch.arange([spare]) + count)
    if reduce != "none":
        updates = COMBINE[reduce](torch.index(rows, [places]), updates)
    roomy = torch.constant_pad(rows, x.like(0), [0, 0, spare, 0])
    return _scatter(roomy, targets, updates).narrow(0, 0, count).reshape(*x.shape)
