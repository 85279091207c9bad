"""Running totals and scatters, as loops that update one tensor in place."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar, ScalarFunction
from unspool.passes.functions.precision import widened
from unspool.passes.linalg_builder.movement import checked_indices, from_the_front
from unspool.passes.linalg_builder.structured import (
    broadcast_point,
    empty,
    extract,
    fold_independently,
    fold_over,
    insert,
    lowers,
    placed,
)

_COLUMNS_PER_ITEM = 512
"""The totals of so many columns stay in the first-level cache from one row to the next."""


def _log_add_exp(a: Scalar, b: Scalar) -> Scalar:
    # The difference of two equal infinities would be NaN.
    gap = a.eq(b).where(0, -abs(a - b))
    return a.maximum(b) + gap.math("exp").math("log1p")


_COMBINE: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "add": lambda a, b: a | b if a.dtype == BOOL else a + b,
    "mul": operator.mul,
    "max": Scalar.maximum,
    "min": Scalar.minimum,
    "logaddexp": _log_add_exp,
}


@lowers(torch.cumulative)
def cumulative(x: Tensor, axis: int, reduce: str) -> Tensor:
    length = x.shape[axis]
    planes = dims.where(dims.equal(length, 0), 0, dims.product(x.shape[:axis]))
    columns = dims.product(x.shape[axis + 1 :])
    terms = placed(widened(x).reshape(x.size))
    if columns == 1:
        y = _totals_along_rows(terms, planes, length, _COMBINE[reduce])
    else:
        y = _totals_down_columns(terms, (planes, length, columns), _COMBINE[reduce])
    return y.reshape(*x.shape).to(x.dtype)


def _totals_along_rows(terms: Tensor, rows: Dim, length: Dim, combine: ScalarFunction) -> Tensor:
    def scan(row: Dim, y: Tensor) -> list[Tensor]:
        start = row * length

        def step(before: Shape, y: Tensor, total: Scalar) -> list[Tensor | Scalar]:
            at = start + before[0] + 1
            total = combine(total, extract(terms, [at]))
            return [insert(total, y, at), total]

        first = extract(terms, [start])
        return fold_over([length - 1], [insert(first, y, start), first], step)[:1]

    return fold_independently(rows, [empty(terms.shape, terms.dtype)], scan)[0]


def _totals_down_columns(terms: Tensor, shape: Shape, combine: ScalarFunction) -> Tensor:
    """Each row is the one above it, combined with its own terms."""
    planes, length, columns = shape
    bands = dims.ceildiv(columns, _COLUMNS_PER_ITEM)

    def scan(item: Dim, y: Tensor) -> list[Tensor]:
        plane, band = dims.delinearize(item, (planes, bands))
        start = plane * length * columns + band * _COLUMNS_PER_ITEM
        width = dims.minimum(columns - band * _COLUMNS_PER_ITEM, _COLUMNS_PER_ITEM)

        def copy(column: Dim, y: Tensor) -> list[Tensor]:
            return [insert(extract(terms, [start + column]), y, start + column)]

        def add_row(before: Shape, y: Tensor) -> list[Tensor]:
            def add(column: Dim, y: Tensor) -> list[Tensor]:
                above = start + before[0] * columns + column
                at = above + columns
                return [insert(combine(extract(y, [above]), extract(terms, [at])), y, at)]

            return fold_independently(width, [y], add)

        return fold_over([length - 1], fold_independently(width, [y], copy), add_row)

    return fold_independently(planes * bands, [empty(terms.shape, terms.dtype)], scan)[0]


@lowers(torch.index_put)
def index_put(x: Tensor, updates: Tensor, indices: Sequence[Tensor], reduce: str) -> Tensor:
    common = updates.shape[: updates.rank - (x.rank - len(indices))]
    checked = [placed(checked_indices(at, size)) for at, size in zip(indices, x.shape)]
    slice_size = dims.product(x.shape[len(indices) :])
    updates = placed(updates.reshape(*common, slice_size))

    def put_slice(point: Shape, y: Tensor) -> list[Tensor]:
        picked = (extract(at, broadcast_point(at, point, common)) for at in checked)
        place = [current().symbol(from_the_front(index, size).index().value) for index, size in zip(picked, x.shape)]

        def put(within: Dim, y: Tensor) -> list[Tensor]:
            element = extract(updates, (*point, within))
            at = dims.linearize(place, x.shape[: len(place)]) * slice_size + within
            if reduce != "none":
                element = _COMBINE[reduce](extract(y, [at]).widened(), element.widened()).to(x.dtype)
            return [insert(element, y, at)]

        return fold_independently(slice_size, [y], put)

    return x if 0 in updates.shape else fold_over(common, [x.reshape(x.size)], put_slice)[0].reshape(*x.shape)
