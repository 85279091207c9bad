"""Greedy non-maximum suppression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.builders.precision import widened
from unspool.passes.builders.scalars import Scalar
from unspool.passes.torch_to_linalg.structured import (
    as_size,
    empty,
    extract,
    filled,
    fold_independently,
    fold_over,
    insert,
    lowers,
)

_SIDES = range(4)


def _overlap(a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    """Intersection over union. For two boxes with no area it is NaN, which exceeds no threshold."""

    def area(box: Sequence[Scalar]) -> Scalar:
        return (box[2] - box[0]) * (box[3] - box[1])

    def shared_along(axis: int) -> Scalar:
        # These choices cost less than minima that keep NaN, which reaches the result through the areas.
        low = (a[axis] > b[axis]).where(a[axis], b[axis])
        high = (a[axis + 2] < b[axis + 2]).where(a[axis + 2], b[axis + 2])
        extent = high - low
        return (extent < 0).where(0, extent)

    shared = shared_along(0) * shared_along(1)
    return shared / (area(a) + area(b) - shared)


@lowers(torch.nms)
def nms(boxes: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    boxes = widened(boxes)
    most = extract(widened(threshold), ())
    rows, length, _ = boxes.shape
    room = dims.clamp(limit[0], 0, length)

    def select(row: Dim, keep: Tensor) -> list[Tensor]:
        def consider(at: Shape, total: Scalar, keep: Tensor, kept: Tensor) -> list[Any]:
            """`kept` has a run of `room` for each side, so that a box is compared with a vector of others."""

            def if_room(_: Shape, total: Scalar, keep: Tensor, kept: Tensor) -> list[Any]:
                box = [extract(boxes, (row, *at, side)) for side in _SIDES]

                def compare(other: Dim, is_covered: Scalar) -> list[Scalar]:
                    earlier = [extract(kept, [side * room + other]) for side in _SIDES]
                    return [is_covered | (_overlap(box, earlier) > most)]

                (is_covered,) = fold_independently(as_size(total), [Scalar.of(False, BOOL)], compare)
                # A box that is not chosen is overwritten by the next one.
                for side, coordinate in enumerate(box):
                    kept = insert(coordinate, kept, total + side * room)
                return [total + (~is_covered).to(INT64), insert(~is_covered, keep, row * length + at[0]), kept]

            # A loop of one trip or none, unlike a branch, updates in place.
            return fold_over([as_size((total < room).to(INT64))], [total, keep, kept], if_room)

        candidates = as_size(extract(counts, [row]).maximum(0).minimum(length))
        start = [Scalar.of(0, INT64), keep, empty([len(_SIDES) * room], boxes.dtype)]
        _, keep, _ = fold_over([candidates], start, consider)
        return [keep]

    return fold_independently(rows, [filled([rows * length], Scalar.of(False, BOOL))], select)[0].reshape(rows, length)
