"""Sorting with a heap, and greedy selection.

A step that only some elements need is a loop with no trips for the others: unlike a branch, it updates in place.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, INT64, UINT8, UINT64, extremes, is_float, is_unsigned
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.builders.ordering import in_order
from unspool.passes.builders.precision import widened
from unspool.passes.builders.scalars import Scalar
from unspool.passes.torch_to_linalg.structured import (
    empty,
    extract,
    filled,
    fold_over,
    insert,
    lowers,
    read,
    tabulate,
)

Entry = Sequence[Scalar]
"""A key and its index: in one word if the key leaves it half, which makes sorting twice as fast, else in two."""
_HALF = 32


def _as_size(count: Scalar) -> Dim:
    return current().symbol(count.index().value, "count")


def _keys(x: Tensor, largest: bool) -> Tensor:
    """Integers that ascend in the order that is asked for."""
    x = in_order(x) if is_float(x.dtype) else x
    x = x.to(UINT8) if x.dtype == BOOL else x
    return ~x if largest else x


def _precedes(a: Entry, b: Entry) -> Scalar:
    return a[0] < b[0] if len(a) == 1 else (a[0] < b[0]) | (a[0].eq(b[0]) & (a[1] < b[1]))


def _entry(heap: Sequence[Tensor], start: Dim, at: Dim | Scalar) -> Entry:
    """The heaps of all rows lie end to end, and this one begins at `start`."""
    return [extract(part, [at + start]) for part in heap]


def _with_entry(heap: Sequence[Tensor], start: Dim, at: Dim | Scalar, entry: Entry) -> list[Tensor]:
    return [insert(value, part, at + start) for value, part in zip(entry, heap)]


def _either(condition: Scalar, a: Entry, b: Entry) -> Entry:
    return list(map(condition.where, a, b))


def _sink(heap: Sequence[Tensor], start: Dim, size: Dim, entry: Entry, levels: Dim) -> list[Tensor]:
    """Replace the root of a heap of `size`, which is the last in order, by `entry`, and let that sink to its place."""

    def step(_: Shape, hole: Scalar, *heap: Tensor) -> list[Any]:
        first = hole * 2 + 1
        left = first.minimum(size - 1)
        right = (first + 1).minimum(size - 1)
        a = _entry(heap, start, left)
        b = _entry(heap, start, right)
        goes_right = _precedes(a, b)
        child = _either(goes_right, b, a)
        sinks = (first < size) & _precedes(entry, child)
        heap = tuple(_with_entry(heap, start, hole, _either(sinks, child, entry)))
        return [sinks.where(goes_right.where(right, left), hole), *heap]

    return fold_over([levels], [Scalar.of(0, INT64), *heap], step)[1:]


def _levels(size: Dim) -> Dim:
    """The depth of a heap of `size`."""
    if isinstance(size, int):
        return size.bit_length()

    def step(bit: Shape, count: Scalar) -> list[Scalar]:
        return [count + (Scalar.of(size, INT64) >> bit[0]).ne(0).to(INT64)]

    return _as_size(fold_over([dims.MAX_SIZE.bit_length()], [Scalar.of(0, INT64)], step)[0])


def _least(keys: Tensor, k: Dim) -> Tensor:
    """The indices of the `k` least keys of each row, in order. It takes one comparison to pass over any other key."""
    rows, length = keys.shape
    levels = _levels(k)
    packed = 8 * keys.dtype.itemsize <= _HALF
    types = [UINT64 if is_unsigned(keys.dtype) else INT64] if packed else [keys.dtype, INT64]
    if packed:
        torch.check(dims.less(length, 2**_HALF), f"an axis of 2**{_HALF} elements is too long to sort")

    def sort_row(row: Shape, *heap: Tensor) -> list[Tensor]:
        start = row[0] * k

        def offer(at: Shape, *heap: Tensor) -> list[Tensor]:
            key = extract(keys, (*row, *at)).to(types[0])
            index = Scalar.of(at[0], types[-1])
            entry = [key << _HALF | index] if packed else [key, index]
            admitted = _precedes(entry, _entry(heap, start, 0))
            return _sink(heap, start, k, entry, _as_size(admitted.where(Scalar.of(levels, INT64), 0)))

        def retire_root(done: Shape, *heap: Tensor) -> list[Tensor]:
            end = k - 1 - done[0]
            last = _entry(heap, start, end)
            root = _entry(heap, start, 0)
            return _sink(_with_entry(heap, start, end, root), start, end, last, levels)

        return fold_over([k - 1], fold_over([length], heap, offer), retire_root)

    # The heap starts full of entries that every real one precedes.
    heap = [filled([rows * k], Scalar.of(extremes(dtype)[1], dtype)) for dtype in types]
    order = fold_over([dims.where(dims.equal(k, 0), 0, rows)], heap, sort_row)[-1].reshape(rows, k)
    return (order & 2**_HALF - 1).to(INT64) if packed else order


@lowers(torch.topk)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    moved = x.movedim(axis, -1)
    rows = moved.reshape(dims.product(moved.shape[:-1]), moved.shape[-1])
    order = _least(_keys(rows, largest), k[0])
    values = tabulate(order.shape, lambda at: read(rows, [at[0], read(order, at)]))
    values, order = (part.reshape(*moved.shape[:-1], k[0]).movedim(-1, axis) for part in (values, order))
    return values, order


@lowers(torch.lexsort)
def lexsort(x: Tensor) -> Tensor:
    """Stable sorts by one column at a time, from the last to the first."""
    rows, columns = x.shape
    keys = _keys(x, largest=False)

    def sort_by(done: Shape, order: Tensor) -> list[Tensor]:
        column = tabulate([1, rows], lambda at: read(keys, [read(order, at[1:]), columns - 1 - done[0]]))
        moves = _least(column, rows)
        return [tabulate([rows], lambda at: read(order, [read(moves, [0, *at])]))]

    return fold_over([columns], [torch.arange([rows])], sort_by)[0]


def _overlap(a: Sequence[Scalar], b: Sequence[Scalar]) -> Scalar:
    """Intersection over union. For two boxes with no area it is NaN, which exceeds no threshold."""

    def area(box: Sequence[Scalar]) -> Scalar:
        return (box[2] - box[0]) * (box[3] - box[1])

    height, width = ((a[axis + 2].minimum(b[axis + 2]) - a[axis].maximum(b[axis])).maximum(0) for axis in (0, 1))
    shared = height * width
    return shared / (area(a) + area(b) - shared)


@lowers(torch.nms)
def nms(boxes: Tensor, counts: Tensor, threshold: Tensor, limit: Sizes) -> Tensor:
    boxes = widened(boxes)
    most = extract(widened(threshold), ())
    rows, length, _ = boxes.shape

    def select(row: Shape, keep: Tensor, kept: Tensor) -> list[Tensor]:
        def consider(at: Shape, total: Scalar, keep: Tensor, kept: Tensor) -> list[Any]:
            box = [extract(boxes, (*row, *at, side)) for side in range(4)]
            has_room = total < limit[0]

            def compare(other: Shape, clear: Scalar) -> list[Scalar]:
                return [clear & ~(_overlap(box, [extract(kept, [other[0] * 4 + side]) for side in range(4)]) > most)]

            (chosen,) = fold_over([_as_size(has_room.where(total, 0))], [has_room], compare)
            # A box that is not chosen is overwritten by the next one.
            for side, coordinate in enumerate(box):
                kept = insert(coordinate, kept, total * 4 + side)
            return [total + chosen.to(INT64), insert(chosen, keep, row[0] * length + at[0]), kept]

        candidates = _as_size(extract(counts, row).maximum(0).minimum(length))
        return fold_over([candidates], [Scalar.of(0, INT64), keep, kept], consider)[1:]

    start = [filled([rows * length], Scalar.of(False, BOOL)), empty([length * 4], boxes.dtype)]
    return fold_over([rows], start, select)[0].reshape(rows, length)
