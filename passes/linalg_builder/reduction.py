"""Reductions."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import DType, extremes, is_float
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.precision import widened
from unspool.passes.linalg_builder.structured import accumulate, lowers, read

_FEWEST_TO_CUT = 2**16
"""Fewer elements take about as long as a second reduction takes to start."""
_SHORTEST_PART = 512
"""Joining the lanes at the end of each part then costs little."""


def split_axes(x: Tensor, axes: Ints) -> tuple[Shape, Shape, Callable[[Shape, Shape], Shape]]:
    """The sizes of the kept axes and of the reduced ones, and the function that joins an index of each."""
    order = [axis for axis in range(x.rank) if axis not in axes] + sorted(axes)
    sizes = tuple(x.shape[axis] for axis in order)
    kept = x.rank - len(axes)
    return sizes[:kept], sizes[kept:], lambda at, tap: tuple((*at, *tap)[order.index(a)] for a in range(x.rank))


def _axes_of_parts(x: Tensor) -> int:
    """How many leading axes cut `x` into long parts, whose extremes are independent work. 0 if it is not worth it."""
    if not is_float(x.dtype) or dims.bounds(x.size)[1] < _FEWEST_TO_CUT:
        return 0
    for count in reversed(range(1, x.rank)):
        part = x.shape[count:]
        # One unknown size may well be small, but two are likely to make a long part.
        known = [size for size in part if isinstance(size, int)]
        if math.prod(known) >= _SHORTEST_PART or len(part) - len(known) > 1:
            return count if dims.product(x.shape[:count]) != 1 else 0
    return 0


def _reduction(
    definition: torch.Definition[..., Tensor],
    combine: Callable[[Scalar, Scalar], Scalar],
    identity: Callable[[DType], float],
) -> None:
    def reduced(x: Tensor, axes: Ints) -> Tensor:
        shape, window, join = split_axes(x, axes)
        start = [Scalar.of(identity(x.dtype), x.dtype)]
        return accumulate(shape, window, start, lambda at, tap, so_far: combine(so_far, read(x, join(at, tap))))[0]

    @lowers(definition)
    def lowering(x: Tensor, axes: Ints, keepdim: bool, result: Tensor) -> Tensor:
        x = widened(x)
        if definition in (torch.amax, torch.amin) and len(axes) == x.rank and (parts := _axes_of_parts(x)):
            x = reduced(x, range(parts, x.rank))
            axes = range(parts)
        return reduced(x, axes).to(result.dtype).reshape(*result.shape)


_reduction(torch.sum, operator.add, lambda _: 0)
_reduction(torch.prod, operator.mul, lambda _: 1)
_reduction(torch.amax, Scalar.maximum, lambda dtype: extremes(dtype)[0])
_reduction(torch.amin, Scalar.minimum, lambda dtype: extremes(dtype)[1])


@lowers(torch.aminmax)
def aminmax(x: Tensor) -> list[Tensor]:
    def reduced(lows: Tensor, highs: Tensor, kept: int) -> list[Tensor]:
        def step(at: Shape, tap: Shape, low: Scalar, high: Scalar) -> list[Scalar]:
            return [low.minimum(read(lows, (*at, *tap))), high.maximum(read(highs, (*at, *tap)))]

        start = [Scalar.of(limit, lows.dtype) for limit in reversed(extremes(lows.dtype))]
        return accumulate(lows.shape[:kept], lows.shape[kept:], start, step)

    if x.rank == 0:
        return [x, x]
    lows = highs = widened(x)
    if parts := _axes_of_parts(lows):
        lows, highs = reduced(lows, highs, parts)
    return [extreme.to(x.dtype) for extreme in reduced(lows, highs, 0)]
