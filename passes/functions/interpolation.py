"""Reading a tensor between its elements, which resizing, grid sampling and their kin share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, INT64, extremes, is_float
from unspool.dialects.torch import Tensor
from unspool.passes.functions.precision import widened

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


class Taps(NamedTuple):
    """For each sample, its neighbours along one axis of the image. The first axis of these tensors counts them.

    Where `inside` is false, a neighbour counts as zero.
    """

    position: Tensor
    weight: Tensor | None = None
    inside: Tensor | None = None


def zero_padded(at: Tensor, size: Dim, weight: Tensor | None = None) -> Taps:
    return Taps(to_index(at, 0, size - 1), weight, (at >= 0) & (at < size))


def neighbours(at: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The positions and the weights of the neighbours of coordinates: linear with a radius of 1, cubic with 2."""
    below = torch.floor(at)
    steps = torch.constant(np.arange(1 - radius, radius + 1), at.dtype).along(0, at.rank + 1)
    weight = linear_weight if radius == 1 else cubic_weight
    return below + steps, weight(at - below - steps)


class Pixels(NamedTuple):
    """Images as [N, pixels, C], so that the channels of a pixel are read together."""

    rows: Tensor
    spatial: Shape

    @staticmethod
    def of(images: Tensor) -> Pixels:
        count, channels, *spatial = images.shape
        return Pixels(images.reshape(count, channels, dims.product(spatial)).movedim(1, -1), tuple(spatial))


def sampled(pixels: Pixels, which: Tensor, taps: Sequence[Taps], join: Callable[..., Tensor] = torch.sum) -> Tensor:
    """Samples of the images, as [samples..., C]. `which` image, and the taps of each axis, broadcast together."""
    rank = max(own.position.rank for own in taps) - 1

    def crossed(parts: Sequence[Tensor | None]) -> list[Tensor]:
        """Each with its neighbours on an axis of their own, so that together they make the corners."""
        spread = []
        for axis, part in enumerate(parts):
            if part is not None:
                corners = torch.replaced([1] * len(taps), axis, part.shape[0])
                spread.append(part.reshape(*corners, *[1] * (rank + 1 - part.rank), *part.shape[1:]))
        return spread

    positions, weights, conditions = map(crossed, zip(*taps))
    position = positions[0]
    for within, size in zip(positions[1:], pixels.spatial[1:]):
        position = position * size + within
    values = torch.index(pixels.rows, [which, position])
    if weights:
        values = values * reduce(torch.mul, weights).to(values.dtype).unsqueeze(-1)
    if conditions:
        values = reduce(torch.bitwise_and, conditions).unsqueeze(-1).where(values, 0)
    corners = range(len(taps))
    return join(values, corners) if weights else values.squeeze(*corners)
