"""Ops whose result has a size that depends on the data."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import INT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.selection import as_rows, inverse_order, non_zero, runs, true_positions, unravelled
from unspool.passes.onnx_to_torch.registry import Node, lowers
from unspool.passes.onnx_to_torch.strings import in_python

lowers("NonZero")(non_zero)


@lowers("Compress")
def compress(x: Tensor, condition: Tensor, *, axis: int | None) -> Tensor:
    validate(condition.rank == 1, "the condition must be a vector")
    x, at = (x.reshape(x.size), 0) if axis is None else (x, x.axis(axis))
    return torch.index(x, [true_positions(condition.narrow(0, 0, dims.minimum(condition.size, x.shape[at])))], at)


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
        groups = torch.index(inverse_order(by_appearance), [groups])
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
    batch, label, _ = unravelled(kept, chosen.shape)
    return torch.stack([batch, label, torch.index(chosen.reshape(chosen.size), [kept])], 1)
