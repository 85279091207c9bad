"""Winograd's F(m, 3): m outputs of a 3-tap filter from m + 2 products, by evaluation at m + 1 points and infinity."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.polynomial import polynomial

from unspool.dialects.core.elements import Array
from unspool.passes.builders.scalars import Scalar

TAPS = 3
Transform = Callable[[Sequence[Scalar]], list[Scalar]]


@dataclass(frozen=True)
class Variant:
    magnitudes: tuple[float, ...]
    """The points are 0, and each of these with both signs; the two signs then share their even and odd terms."""

    @property
    def outputs(self) -> int:
        return 2 * len(self.magnitudes)

    @property
    def inputs(self) -> int:
        return self.outputs + TAPS - 1

    @cached_property
    def _points(self) -> list[float]:
        return [0.0, *(sign * magnitude for magnitude in self.magnitudes for sign in (1, -1))]

    def _vanishing(self, but: Sequence[float]) -> Array:
        """The coefficients of the polynomial whose roots are all the points but these."""
        return polynomial.polyfromroots([point for point in self._points if point not in but])

    def weights(self, axes: int) -> Array:
        """The matrix that takes a filter's 3 taps along each of `axes` to its `inputs` points along each."""
        rows = [[p**tap / polynomial.polyval(p, self._vanishing([p])) for tap in range(TAPS)] for p in self._points]
        one_axis: Array = np.array([*rows, [0, 0, 1]])
        return reduce(np.kron, [one_axis] * axes)

    def data(self, line: Sequence[Scalar]) -> list[Scalar]:
        result = [_combination(self._vanishing([0]), line)]
        for point in self.magnitudes:
            shared = self._vanishing([point, -point])
            even = _combination(shared, line[1:])
            odd = _combination(shared, line)
            result += [_combination([point, 1], [odd, even]), _combination([-point, 1], [odd, even])]
        return [*result, _combination(self._vanishing([]), line)]

    def results(self, line: Sequence[Scalar]) -> list[Scalar]:
        pairs = list(zip(line[1:-1:2], line[2:-1:2]))
        halves = [a + b for a, b in pairs], [a - b for a, b in pairs]
        return [
            _combination(
                [power == 0, *(point**power for point in self.magnitudes), power == self.outputs - 1],
                [line[0], *halves[power % 2], line[-1]],
            )
            for power in range(self.outputs)
        ]


def _combination(coefficients: Sequence[float] | Array, values: Sequence[Scalar]) -> Scalar:
    terms = sorted(((float(c), v) for c, v in zip(coefficients, values) if abs(c) > 1e-9), key=lambda t: t[0] != 1)
    (factor, total), *others = terms
    total = total if factor == 1 else total * factor
    for factor, value in others:
        if factor == 1:
            total = total + value
        elif factor == -1:
            total = total - value
        else:
            total = value.fma(factor, total)
    return total


# Points near 1 whose powers are exact in binary round about four times less than the textbook's 1 and 2.
VARIANTS = {4: Variant((0.625, 1.5)), 2: Variant((1.0,))}
"""By the number of their outputs."""
