"""The circular functions and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT32
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_to_loops.elementary.polynomials import odd_series, polynomial

_LARGEST_ANGLE = 2.0**24
# pi/2 in two parts. The first has 29 bits, so its product with a number of quarter turns is exact in float64.
_QUARTER_TURN_HIGH = round(math.pi / 2 * 2**28) / 2**28
_QUARTER_TURN_LOW = math.pi / 2 - _QUARTER_TURN_HIGH + math.cos(math.pi / 2)  # The cosine is what float64 left out.
_ROUNDER = 1.5 * 2**52
_SIGN_BIT = 31

_SIN = (-0.16666655, 0.00833216, -0.00019515284)
_COS = (1.0, -0.5, 0.04166662, -0.0013886682, 2.4383568e-05)
_ASIN = (0.16666752, 0.074952975, 0.045470376, 0.024179522, 0.042166296)
_ATAN = (-0.33333153, 0.19993773, -0.14211056, 0.106660046, -0.07552214, 0.04321186, -0.016367927, 0.0029206919)


def _periodic(name: str, x: Scalar, choose: Callable[[Scalar, Scalar, Scalar], Scalar]) -> Scalar:
    """`choose(n, sin r, cos r)`, where x is r and n quarter turns. The C library gets the lanes that are huge."""
    wide = x.to(FLOAT64)
    turns = wide.fma(2 / math.pi, _ROUNDER) - _ROUNDER
    rest = turns.fma(-_QUARTER_TURN_LOW, turns.fma(-_QUARTER_TURN_HIGH, wide)).to(FLOAT32)
    square = rest * rest
    sine = x.eq(0).where(x, odd_series(rest, square, _SIN))
    result = choose(turns.to(INT32), sine, polynomial(square, _COS))

    is_huge = abs(x) > _LARGEST_ANGLE
    (value,) = current().branch(
        is_huge.in_any_lane().value, lambda: [is_huge.where(x.math(name), result).value], lambda: [result.value]
    )
    return Scalar(value)


def _sine(turns: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
    size = (turns & 1).eq(0).where(sine, cosine)
    sign = (turns & 2) << _SIGN_BIT - 1
    return (size.bitcast(INT32) ^ sign).bitcast(FLOAT32)


def _tangent(turns: Scalar, sine: Scalar, cosine: Scalar) -> Scalar:
    is_even = (turns & 1).eq(0)
    return is_even.where(sine, -cosine) / is_even.where(cosine, sine)


def sin(x: Scalar) -> Scalar:
    """Within 2 ulp."""
    return _periodic("sin", x, _sine)


def cos(x: Scalar) -> Scalar:
    """Within 2 ulp."""
    return _periodic("cos", x, lambda turns, sine, cosine: _sine(turns + 1, sine, cosine))


def tan(x: Scalar) -> Scalar:
    """Within 4 ulp."""
    return _periodic("tan", x, _tangent)


def _subtracted_from(whole: float, angle: Scalar) -> Scalar:
    """It uses more digits of `whole` than float32 has."""
    high = float(np.float32(whole))
    return high - (angle - (whole - high))


def atan(x: Scalar) -> Scalar:
    """Within 2 ulp."""
    size = abs(x)
    is_steep = size > 1
    slope = is_steep.where(1 / size, size)
    angle = odd_series(slope, slope * slope, _ATAN)
    return is_steep.where(_subtracted_from(math.pi / 2, angle), angle).math("copysign", x)


def _small_arc(x: Scalar) -> tuple[Scalar, Scalar]:
    """Whether |x| is near 1, and an angle: there half of acos |x|, and elsewhere asin |x|."""
    size = abs(x)
    is_near_one = size > 0.5
    square = is_near_one.where(size.fma(-0.5, 0.5), x * x)
    return is_near_one, odd_series(is_near_one.where(square.math("sqrt"), size), square, _ASIN)


def asin(x: Scalar) -> Scalar:
    """Within 3 ulp."""
    is_near_one, angle = _small_arc(x)
    return is_near_one.where(_subtracted_from(math.pi / 2, angle + angle), angle).math("copysign", x)


def acos(x: Scalar) -> Scalar:
    """Within 2 ulp."""
    is_near_one, angle = _small_arc(x)
    twice = angle + angle
    at_the_ends = (x < 0).where(_subtracted_from(math.pi, twice), twice)
    return is_near_one.where(at_the_ends, _subtracted_from(math.pi / 2, angle.math("copysign", x)))
