"""Ops whose elements depend on one another in order: running totals, scatters, sorting and greedy selection."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, INT64, Array, DType, is_float
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import operation
from unspool.dialects.torch.movement import indexed_shape, same_size, validate_axes
from unspool.dialects.torch.pointwise import common_type
from unspool.dialects.torch.rules import Sizes
from unspool.dialects.torch.tensor import Tensor, replaced

_RUNNING = {"add": np.add, "mul": np.multiply, "logaddexp": np.logaddexp}
_UPDATES = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def _running(x: Array, axis: int, reduce: str) -> Array:
    wide: DType = np.dtype(np.float32) if is_float(x.dtype) and x.dtype.itemsize < 4 else x.dtype
    return _RUNNING[reduce].accumulate(x.astype(wide), axis)


@operation(fold=_running)
def cumulative(x: Tensor, axis: int, reduce: str) -> Tensor:
    """Each element combined with all before it along `axis`, by "add", "mul" or "logaddexp"."""
    validate(reduce in _RUNNING, f"{quoted(reduce)} is not one of {', '.join(_RUNNING)}")
    validate_axes([axis], x.rank)
    return Tensor(common_type("floats" if reduce == "logaddexp" else "numbers", x), x.shape)


def _put(x: Array, updates: Array, indices: Sequence[Array], reduce: str) -> Array | None:
    if any(at.size and not -size <= int(at.min()) <= int(at.max()) < size for at, size in zip(indices, x.shape)):
        return None  # It is left to fail at run time.
    result = x.copy()
    places = tuple(at.astype(INT64) for at in indices)
    if reduce == "none":
        result[places] = updates
    else:
        _UPDATES[reduce].at(result, places, updates)
    return result


@operation(fold=_put)
def index_put(x: Tensor, updates: Tensor, indices: Sequence[Tensor], reduce: str = "none") -> Tensor:
    """`x` after NumPy's `x[i, j] = updates`, in row-major order, so that the last of repeated indices wins.

    With `reduce` as "add", "mul", "max" or "min", each update is combined with what is there. Indices are as `index`'s.
    """
    validate(reduce in ("none", *_UPDATES), f"{quoted(reduce)} is not one of none, {', '.join(_UPDATES)}")
    validate(x.dtype == updates.dtype, "the operands' element types differ")
    if reduce != "none":
        common_type("numbers or booleans", x)
    shape = indexed_shape(x, indices, 0)
    validate(len(shape) == updates.rank, f"the updates must have rank {len(shape)}, not {updates.rank}")
    for wanted, given in zip(shape, updates.shape):
        same_size(wanted, given, "the updates and the indexed elements differ in shape")
    return Tensor(x.dtype, x.shape)


def _first(x: Array, k: Sequence[int], axis: int, largest: bool) -> tuple[Array, Array]:
    keys = x.astype(np.float64) if is_float(x.dtype) else x
    if largest:
        order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(keys, axis), axis, kind="stable"), axis)
    else:
        order = np.argsort(keys, axis, kind="stable")
    order = order.take(np.arange(k[0]), axis)
    return np.take_along_axis(x, order, axis), order


@operation(fold=_first)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool = False) -> tuple[Tensor, Tensor]:
    """The first `k` elements of a stable sort along `axis`, and their indices. NaN counts as the greatest value."""
    validate_axes([axis], x.rank)
    validate(len(k) == 1, "expected one k")
    fits = dims.all_of(dims.at_least(k[0], 0), dims.at_least(x.shape[axis], k[0]))
    expect(fits, f"k is out of range for an axis of size {x.shape[axis]}")
    shape = replaced(x.shape, axis, k[0])
    return Tensor(common_type("numbers or booleans", x), shape), Tensor(INT64, shape)


def _row_order(x: Array) -> Array:
    columns = (x.astype(np.float64) if is_float(x.dtype) else x).T[::-1]
    return np.lexsort(columns) if len(columns) else np.arange(len(x))


@operation(fold=_row_order)
def lexsort(x: Tensor) -> Tensor:
    """The indices that sort the rows of a matrix, stably: by their first elements, then their second, and so on."""
    validate(x.rank == 2, "expected a matrix")
    common_type("numbers or booleans", x)
    return Tensor(INT64, x.shape[:1])


def _suppress(boxes: Array, counts: Array, threshold: Array, limit: Sequence[int]) -> Array:
    kept = np.zeros(boxes.shape[:2], BOOL)
    for row, (own, count) in enumerate(zip(boxes, counts)):
        low = own[:, :2]
        high = own[:, 2:]
        areas = (high - low).prod(-1)
        for box in range(min(count, len(own))):
            chosen = kept[row]
            sides = np.minimum(high[chosen], high[box]) - np.maximum(low[chosen], low[box])
            overlaps = np.maximum(sides, 0).prod(-1)
            shares = overlaps / (areas[chosen] + areas[box] - overlaps)
            kept[row, box] = len(shares) < limit[0] and not (shares > threshold).any()
    return kept


def _suppress_by_score(boxes: Array, scores: Array, counts: Array, threshold: Array, limit: Sequence[int]) -> Array:
    corners = np.concatenate([extreme(boxes[..., :2], boxes[..., 2:]) for extreme in (np.minimum, np.maximum)], -1)
    _, order = _first(scores, scores.shape[2:], 2, largest=True)
    chosen = np.full((*counts.shape, *limit), -1, INT64)
    for image, own in enumerate(order):
        for label, kept in enumerate(_suppress(corners[image][own], counts[image], threshold, limit)):
            chosen[image, label, : kept.sum()] = own[label, kept]
    return chosen


@operation(fold=_suppress_by_score)
def nms_by_score(boxes: Tensor, scores: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    """Greedy non-maximum suppression for each class of each image: the kept boxes, filled up to `limit` with -1.

    A box of [images, boxes, 4] is two opposite corners. The `counts` with the highest scores, of [images, classes,
    boxes], are taken in `topk`'s order. A box is kept unless its intersection over union with a kept one exceeds the
    scalar `threshold`.
    """
    ranks = boxes.rank, scores.rank, counts.rank, threshold.rank, len(limit)
    validate(ranks == (3, 3, 2, 0, 1), "expected operands of ranks 3, 3, 2 and 0, and one limit")
    validate(counts.dtype == INT64, "the counts must be i64")
    common_type("floats", boxes, threshold)
    common_type("floats", scores)
    images, classes, length = scores.shape
    for given, wanted in zip((*boxes.shape, *counts.shape), (images, length, 4, images, classes)):
        same_size(given, wanted, "the boxes, the scores and the counts do not fit together")
    expect(dims.all_of(dims.at_least(limit[0], 0), dims.at_least(length, limit[0])), "the limit is out of range")
    return Tensor(INT64, (images, classes, *limit))
