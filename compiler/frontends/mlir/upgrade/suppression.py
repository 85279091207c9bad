"""`torch.nms`, which format 1 had in the place of `torch.nms_by_score`."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Sizes, Tensor, common_type, operation, same_size
from unspool.passes.rewriting.driver import RuleSet

rules = RuleSet()


@operation()
def nms(boxes: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    """Greedy non-maximum suppression: whether each box of [rows, boxes, 4] is kept.

    A box is its low corner, then its high one. The first `counts` of each row are taken in order, and kept unless
    `limit` are kept already, or the intersection over union with one of those exceeds the scalar `threshold`.
    """
    ranks = boxes.rank, counts.rank, threshold.rank, len(limit)
    validate(ranks == (3, 1, 0, 1), "expected operands of ranks 3, 1 and 0, and one limit")
    validate(counts.dtype == INT64, "the counts must be i64")
    common_type("floats", boxes, threshold)
    same_size(boxes.shape[2], 4, "a box must have four coordinates")
    same_size(boxes.shape[0], counts.shape[0], "the boxes and the counts differ in rows")
    return Tensor(BOOL, boxes.shape[:2])


@rules(nms)
def by_score(boxes: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    """Boxes of equal scores are taken in order."""
    rows, length, _ = boxes.shape
    room = dims.clamp(limit[0], 0, length)
    scores = torch.full([rows, 1, length], boxes.like(0))
    chosen = torch.nms_by_score(boxes, scores, counts.unsqueeze(1), threshold, [room]).squeeze(1)
    # The index for no box counts from the end, where there is a spare column.
    nothing = torch.full([rows, length + 1], torch.constant(False))
    kept = torch.index_put(nothing, chosen >= 0, [torch.positions(chosen.shape, 0), chosen])
    return kept.narrow(1, 0, length)
