"""Running totals and scatters, as sequential loops that update one tensor in place."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import BOOL
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import widened
from unspool.passes.builders.scalars import Scalar
from unspool.passes.torch_to_linalg.movement import checked_indices, from_the_front
from unspool.passes.torch_to_linalg.structured import broadcast_point, extract, fold_over, insert, lowers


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
    def step(point: Shape, y: Tensor) -> list[Tensor]:
        before = dims.linearize(point, x.shape)
        at = before + dims.product(x.shape[axis + 1 :])
        return [insert(_COMBINE[reduce](extract(y, [before]), extract(y, [at])), y, at)]

    steps = torch.replaced(x.shape, axis, dims.maximum(x.shape[axis] - 1, 0))
    (y,) = fold_over(steps, [widened(x).reshape(x.size)], step)
    return y.reshape(*x.shape).to(x.dtype)


@lowers(torch.index_put)
def index_put(x: Tensor, updates: Tensor, indices: Sequence[Tensor], reduce: str) -> Tensor:
    common = updates.shape[: updates.rank - (x.rank - len(indices))]
    checked = [_placed(checked_indices(at, size)) for at, size in zip(indices, x.shape)]
    updates = _placed(updates)

    def put_slice(point: Shape, y: Tensor) -> list[Tensor]:
        picked = (extract(at, broadcast_point(at, point, common)) for at in checked)
        place = [current().symbol(from_the_front(index, size).index().value) for index, size in zip(picked, x.shape)]

        def put(rest: Shape, y: Tensor) -> list[Tensor]:
            element = extract(updates, (*point, *rest))
            at = dims.linearize((*place, *rest), x.shape)
            if reduce != "none":
                element = _COMBINE[reduce](extract(y, [at]).widened(), element.widened()).to(x.dtype)
            return [insert(element, y, at)]

        return fold_over(x.shape[len(indices) :], [y], put)

    return x if 0 in updates.shape else fold_over(common, [x.reshape(x.size)], put_slice)[0].reshape(*x.shape)


def _placed(x: Tensor) -> Tensor:
    """`x` with its op built now, ahead of the loops that read it."""
    return x if x.array is not None else Tensor(x.dtype, x.shape, x.value)
