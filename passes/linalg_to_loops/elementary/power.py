"""Powers. They are computed in float64, so that one which float32 can hold comes out exactly."""

from __future__ import annotations

import math

import numpy as np

from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT32, INT64, UINT64
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_to_loops.elementary.polynomials import polynomial

_FRACTION_BITS = 52
_BIAS = 1023
_ROUNDER = 1.5 * 2**_FRACTION_BITS + _BIAS
_OUT_OF_RANGE = 200
"""With an exponent this far from 0, a float32 is 0 or infinite."""
_ONE = _BIAS << _FRACTION_BITS
_SQUARE_ROOT_OF_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_WHOLE = 2.0**_FRACTION_BITS
"""A small integer in the low bits of this number is added to it."""

# Taylor's series, to about 2^-36.
_LOG2 = [2 / math.log(2) / (2 * power + 1) for power in range(7)]
_EXP2 = [math.log(2) ** power / math.factorial(power) for power in range(10)]


def _log2(size: Scalar) -> Scalar:
    """Of a float32, in float64. With size = 2^n m and m near 1, log m is 2 atanh((m - 1) / (m + 1))."""
    wide = size.to(FLOAT64)
    bits = wide.bitcast(INT64)
    field = ((bits + (_ONE - _SQUARE_ROOT_OF_HALF)).bitcast(UINT64) >> _FRACTION_BITS).bitcast(INT64)
    m = (bits - (field << _FRACTION_BITS) + _ONE).bitcast(FLOAT64)
    # Only AVX-512 converts vectors of 64-bit integers.
    n = (field | int(np.float64(_WHOLE).view(np.int64))).bitcast(FLOAT64) - (_WHOLE + _BIAS)
    ratio = (m - 1) / (m + 1)
    result = ratio.fma(polynomial(ratio * ratio, _LOG2), n)
    return wide.eq(0).where(-math.inf, (wide < math.inf).where(result, wide))


def _exp2(x: Scalar) -> Scalar:
    x = (x > _OUT_OF_RANGE).where(_OUT_OF_RANGE, (x < -_OUT_OF_RANGE).where(-_OUT_OF_RANGE, x))
    rounded = x + _ROUNDER  # Its low bits are the exponent field of 2^n.
    scale = (rounded.bitcast(INT64) << _FRACTION_BITS).bitcast(FLOAT64)
    return polynomial(x - (rounded - _ROUNDER), _EXP2) * scale


def _is_whole(x: Scalar) -> Scalar:
    return x.math("floor").eq(x)


def powf(x: Scalar, y: Scalar) -> Scalar:
    """Within 0.51 ulp, with the special cases of C's `pow`."""
    size = abs(x)
    result = _exp2(_log2(size) * y.to(FLOAT64)).to(FLOAT32)
    result = (y.eq(0) | size.eq(1)).where(1, result)

    is_whole = _is_whole(y)
    is_odd = is_whole & ~_is_whole(y * 0.5)
    result = (is_odd & (x.bitcast(INT32) < 0)).where(-result, result)
    is_complex = (x < 0) & (x > -math.inf) & ~is_whole
    return is_complex.where(math.nan, result)
