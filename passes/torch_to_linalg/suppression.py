"""Greedy non-maximum suppression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.precision import widened
from unspool.passes.linalg_builder.structured import (
    as_size,
    empty,
    extract,
    filled,
    fold_independently,
    fold_over,
    insert,
    lowers,
    placed,
)
from unspool.passes.torch_to_linalg.entries import Keys
from unspool.passes.torch_to_linalg.tournament import Tournament

_SIDES = range(4)
_NONE = -1
_BOXES_PER_LEAF = 8
"""It is not known how many boxes will be looked at, so looking at one must stay cheap."""
_BATCH = 64
"""Once enough boxes are chosen, the others are passed over so many at a time."""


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


def _low_and_high(box: Sequence[Scalar]) -> list[Scalar]:
    return [box[0].minimum(box[2]), box[1].minimum(box[3]), box[0].maximum(box[2]), box[1].maximum(box[3])]


@lowers(torch.nms_by_score)
def nms_by_score(boxes: Tensor, scores: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    boxes = placed(widened(boxes))
    counts = placed(counts)
    most = extract(widened(threshold), ())
    images, classes, length = scores.shape
    (room,) = limit
    keys = Keys(scores, 2, largest=True)
    tournament = Tournament(keys, dims.ceildiv(length, _BOXES_PER_LEAF))

    def select(row: Dim, chosen: Tensor) -> list[Tensor]:
        image, label = dims.delinearize(row, (images, classes))
        candidates = extract(counts, [image, label]).maximum(0).minimum(length)

        def consider(_: Shape, total: Scalar, chosen: Tensor, kept: Tensor, *tree: Tensor) -> list[Tensor | Scalar]:
            """`kept` has a run of `room` for each side, so that a box is compared with a vector of others."""
            index, rest = tournament.take(row, tree)
            box = _low_and_high([extract(boxes, (image, index, side)) for side in _SIDES])

            def compare(other: Dim, is_covered: Scalar) -> list[Scalar]:
                earlier = [extract(kept, [side * room + other]) for side in _SIDES]
                return [is_covered | (_overlap(box, earlier) > most)]

            (is_covered,) = fold_independently(as_size(total), [Scalar.of(False, BOOL)], compare)
            # A box that is not chosen is overwritten by the next one.
            for side, coordinate in enumerate(box):
                kept = insert(coordinate, kept, total + side * room)
            chosen = insert(is_covered.where(_NONE, index), chosen, total + row * room)
            return [total + (~is_covered).to(INT64), chosen, kept, *rest]

        def while_room(trips: Scalar, step: Callable[..., Sequence[Any]], state: Sequence[Any]) -> list[Any]:
            # A loop with no trips, unlike a branch, updates in place.
            return fold_over([as_size((state[0] < room).where(trips, 0))], state, step)

        def consider_batch(batch: Shape, *state: Tensor | Scalar) -> list[Tensor | Scalar]:
            left = (candidates - batch[0] * _BATCH).minimum(_BATCH)
            return while_room(left, lambda _, *state: while_room(left.like(1), consider, state), state)

        start: list[Tensor | Scalar] = [
            Scalar.of(0, INT64),
            chosen,
            empty([len(_SIDES) * room], boxes.dtype),
            *tournament.build(row),
        ]
        _, chosen, *_ = fold_over([dims.ceildiv(as_size(candidates), _BATCH)], start, consider_batch)
        return [chosen]

    nothing = filled([keys.rows * room], Scalar.of(_NONE, INT64))
    rows = dims.where(dims.any_of(dims.equal(room, 0), dims.equal(length, 0)), 0, keys.rows)
    return fold_independently(rows, [nothing], select)[0].reshape(images, classes, room)
