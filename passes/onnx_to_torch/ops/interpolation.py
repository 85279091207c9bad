"""Reading a tensor between its elements, which resizing, grid sampling and their kin share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, INT64, extremes, is_float
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import widened

_FARTHEST = 2.0**52


def as_floats(x: Tensor) -> Tensor:
    return widened(x) if is_float(x.dtype) else x.to(FLOAT32 if x.dtype.itemsize < 4 else FLOAT64)


def as_type_of(y: Tensor, x: Tensor) -> Tensor:
    """Interpolated values in the type of `x`. Integers are rounded, and saturate."""
    if is_float(x.dtype) or x.dtype == BOOL:
        return y.to(x.dtype)
    low, high = extremes(x.dtype)
    return (y >= high).where(x.like(high), torch.round(y).clamp(low).to(x.dtype))


def to_index(at: Tensor, low: Dim, high: Dim) -> Tensor:
    """Floats as integers from `low` to `high`, whatever they are: NaN becomes `low`."""
    finite = (at > -_FARTHEST).where(at, -_FARTHEST).clamp(high=_FARTHEST)
    return finite.to(INT64).clamp(high=high).clamp(low=low)


def linear_weight(distance: Tensor) -> Tensor:
    return (1 - torch.abs(distance)).clamp(low=0)


def cubic_weight(distance: Tensor, a: float = -0.75) -> Tensor:
    """Keys' cubic convolution kernel."""
    d = torch.abs(distance)
    near = ((a + 2) * d - (a + 3)) * d * d + 1
    far = a * (((d - 5) * d + 8) * d - 4)
    return (d <= 1).where(near, (d < 2).where(far, 0))


class Tap(NamedTuple):
    """For each sample, one neighbour along one axis. Where `inside` is false, the neighbour counts as zero."""

    position: Tensor
    weight: Tensor | None = None
    inside: Tensor | None = None


def zero_padded(at: Tensor, size: Dim, weight: Tensor | None = None) -> Tap:
    return Tap(to_index(at, 0, size - 1), weight, (at >= 0) & (at < size))


def neighbours(at: Tensor, radius: int, tap: Callable[[Tensor, Tensor], Tap]) -> list[Tap]:
    """`tap(position, weight)` for the neighbours of coordinates: linear with a radius of 1, cubic with 2."""
    below = torch.floor(at)
    weight = linear_weight if radius == 1 else cubic_weight
    fraction = at - below
    return [tap(below + step, weight(fraction - step)) for step in range(1 - radius, radius + 1)]


def sampled(
    images: Tensor,
    which: Tensor,
    taps: Sequence[Sequence[Tap]],
    combine: Callable[[Tensor, Tensor], Tensor] = torch.add,
) -> Tensor:
    """Samples of `images`, [N, ..., C], as [samples..., C]. `which` and the taps of each axis broadcast together."""
    count, *spatial, channels = images.shape
    rows = images.reshape(count * dims.product(spatial), channels)

    def term(corner: Sequence[Tap]) -> Tensor:
        position = which
        for tap, size in zip(corner, spatial):
            position = position * size + tap.position
        values = torch.index(rows, [position])
        if weights := [tap.weight for tap in corner if tap.weight is not None]:
            values = values * reduce(torch.mul, weights).to(values.dtype).unsqueeze(-1)
        if conditions := [tap.inside for tap in corner if tap.inside is not None]:
            values = reduce(torch.bitwise_and, conditions).unsqueeze(-1).where(values, 0)
        return values

    return reduce(combine, map(term, itertools.product(*taps)))
