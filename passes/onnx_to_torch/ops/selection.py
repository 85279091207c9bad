"""Ops whose result has a size that depends on the data."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64, is_float
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_to_torch.registry import Node, lowers
from unspool.passes.onnx_to_torch.strings import in_python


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


def _unravelled(positions: Tensor, shape: torch.Sizes) -> list[Tensor]:
    """Row-major positions in `shape`, as an index for each axis."""
    indices = []
    for size in reversed(shape[1:]):
        rest = positions / dims.maximum(size, 1)
        indices.append(positions - rest * size)
        positions = rest
    return [positions, *reversed(indices)]


@lowers("NonZero")
def non_zero(x: Tensor) -> Tensor:
    positions = true_positions(x.to(BOOL))
    return torch.stack(_unravelled(positions, x.shape), 0) if x.rank else positions.expand(0, positions.size)


@lowers("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None) -> Tensor:
    validate(condition.rank == 1, "the condition must be a vector")
    x, at = (x.reshape(x.size), 0) if axis is None else (x, x.axis(axis))
    return torch.index(x, [true_positions(condition.narrow(0, 0, dims.minimum(condition.size, x.shape[at])))], at)


def _inverse(order: Tensor) -> Tensor:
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
    groups = torch.index(torch.cumulative(leads.to(INT64), 0, "add") - 1, [_inverse(order)])
    return torch.index(order, [starts]), groups, counts


@lowers("Unique")
def unique(x: Tensor, *, axis: int | None, sorted: int, node: Node) -> tuple[Tensor, ...]:
    x, at = (x.reshape(x.size), 0) if axis is None else (x, x.axis(axis))
    # The numbers of strings are in no order.
    keys = in_python("rank", [x], (INT64, x.shape))[0] if sorted and node.reads_strings() else x
    rows = as_rows(keys, at)
    # As in NumPy, all NaNs are one value.
    firsts, groups, counts = runs(rows, torch.lexsort(rows), merges_nans=True)
    if not sorted:
        firsts, by_appearance = torch.topk(firsts, firsts.shape, 0)
        counts = torch.index(counts, [by_appearance])
        groups = torch.index(_inverse(by_appearance), [groups])
    return torch.index(x, [firsts], at), firsts, groups, counts


def _corners(centred: Tensor) -> Tensor:
    """Boxes as two opposite corners. One of negative size overlaps nothing, and neither does one of no size."""
    centre = centred.narrow(2, 0, 2)
    reach = centred.narrow(2, 2, 2).clamp(low=0) / 2
    return torch.cat([centre - reach, centre + reach], 2)


@lowers("NonMaxSuppression")
def non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    limit: Tensor | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: int,
) -> Tensor:
    validate(boxes.rank == scores.rank == 3, "the boxes and the scores must have three axes")
    batches, classes, length = scores.shape
    fits = dims.all_of(*map(dims.equal, boxes.shape, (batches, length, 4)))
    torch.check(fits, f"the boxes must have shape {[batches, length, 4]}")
    counts = torch.full([batches, classes], torch.sizes(length))
    most = length
    if score_threshold is not None:
        # Few boxes pass, as a rule, and the result needs room only for as many as pass in any one class.
        passes = scores > score_threshold.reshape()
        scores = passes.where(scores, -np.inf)
        counts = torch.sum(passes.to(INT64), [2])
        most = dims.clamp(torch.amax(counts, [0, 1]).item(), 0, length)
    chosen = torch.nms_by_score(
        _corners(boxes) if center_point_box else boxes,
        scores,
        counts,
        boxes.like(0) if iou_threshold is None else iou_threshold.reshape(),
        [0 if limit is None else dims.clamp(limit.item(), 0, most)],
    )
    kept = true_positions(chosen >= 0)
    batch, label, _ = _unravelled(kept, chosen.shape)
    return torch.stack([batch, label, torch.index(chosen.reshape(chosen.size), [kept])], 1)
