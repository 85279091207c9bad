"""The exponential, the logarithm, and the functions that are made from them."""

from __future__ import annotations

import math

from unspool.dialects.core.builder import current
from unspool.dialects.core.elements import FLOAT32, INT32
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_to_loops.elementary.polynomials import odd_series, polynomial

_FRACTION_BITS = 23
_BIAS = 127
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**_FRACTION_BITS + _BIAS - 1
_LOG_OF_NOTHING = -104.0
_LOG_OF_TINY = -64.0
_LOG_OF_TOO_LARGE = 89.0
"""Below the first e^x rounds to 0, and above the last to infinity. Any place between does for the middle one."""
_HEADROOM = 64
_LOG_OF_MODERATE = 80.0
"""Up to this magnitude, nothing on the way to e^x overflows or underflows."""
_LOG_OF_FLUSHED = (1 - _BIAS) * math.log(2)
"""Here the power of two has an exponent field of 0, so it is 0, and no product underflows."""
_LOG_OF_TWICE_TOO_LARGE = 89.5
_SWAMPS_ONE = 2.0**13
"""From here on, x^2 + 1 rounds to x^2."""

_EXP = (1.0, 0.9999997, 0.49999148, 0.16667637, 0.041898098, 0.008290283)
_EXPM1 = (1.0, 0.5, 0.16666667, 0.041666783, 0.008333283, 0.001388447, 0.00019847693, 2.5412162e-05, 2.7570527e-06)
_LOG = (-0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307518, 0.087348364)
_SINH = (0.16666716, 0.008330284, 0.00020372194)
_TANH = (-0.3333328, 0.13331442, -0.053739715, 0.020639088, -0.0057049873)
_ERF = (0.12837917, -0.37612626, 0.112835854, -0.026853813, 0.0051883296, -0.0008010208, 7.8539066e-05)
_LOG_ERFC = (-0.0007268526, -1.1254859, -0.64087355, -0.10067759, 0.020646356, -0.0026424795, 0.00015453577)
_EXP2 = (1.0, 0.693147, 0.24022242, 0.055507336, 0.009671513, 0.0013264727)
_LOG2_ERFC = (
    *(-1.6279106, -0.9183813, -0.14867418, 0.028729608),
    *(-0.001374106, -0.0010932089, 0.00031573806, -2.8891274e-05),
)


def exp(x: Scalar) -> Scalar:
    """Within 3 ulp, denormal results included."""
    is_extreme = abs(x) > _LOG_OF_MODERATE
    (value,) = current().branch(
        is_extreme.in_any_lane().value, lambda: [_exp_of_extremes(x).value], lambda: [_exp_in_range(x).value]
    )
    return Scalar(value)


def _exp_of_extremes(x: Scalar) -> Scalar:
    # A product that underflows takes some processors a hundred times longer, and masked scores would all give one. So
    # lanes whose result is 0 compute on something harmless. Tiny ones are computed scaled up, and scaled down last.
    vanishes = x < _LOG_OF_NOTHING
    is_tiny = x < _LOG_OF_TINY
    x = (x > _LOG_OF_TOO_LARGE).where(_LOG_OF_TOO_LARGE, vanishes.where(0, x))
    headroom = is_tiny.where(x.like(_ROUNDER + _HEADROOM), _ROUNDER)
    return _exp_in_range(x, headroom) * is_tiny.where(vanishes.where(x.like(0), 2.0**-_HEADROOM), 1)


def flushing_exp(x: Scalar) -> Scalar:
    """As `exp` without its branch, but results below 2^-125 may be 0."""
    x = (x < _LOG_OF_FLUSHED).where(_LOG_OF_FLUSHED, x)
    return _exp_in_range((x > _LOG_OF_TOO_LARGE).where(_LOG_OF_TOO_LARGE, x))


def _exp_in_range(x: Scalar, rounder: Scalar | float = _ROUNDER) -> Scalar:
    """e^x, times 2^k if `rounder` is k more than usual."""
    # With x = n ln 2 + r, the result is 2^(n-1) times 2 e^r. Adding `rounder` leaves the exponent field of 2^(n-1) in
    # the low bits. For too large an x the last product overflows.
    rounded = x.fma(1 / math.log(2), rounder)
    n = rounded - rounder
    r = n.fma(-_LN2_LOW, n.fma(-_LN2_HIGH, x))
    power = (rounded.bitcast(INT32) << _FRACTION_BITS).bitcast(FLOAT32)
    return polynomial(r, [2 * coefficient for coefficient in _EXP]) * power


def expm1(x: Scalar) -> Scalar:
    """Within 5 ulp."""
    return (abs(x) < 1).where(x * polynomial(x, _EXPM1), exp(x) - 1)


def log(x: Scalar) -> Scalar:
    """Within 2 ulp, denormal arguments included."""
    denormal = x < 2.0 ** (1 - _BIAS)
    bits = denormal.where(x * 2.0**_FRACTION_BITS, x).bitcast(INT32)
    # x = 2^n (1 + f), where 1 + f lies between the square roots of 1/2 and 2.
    square_root_of_half = 0x3F3504F3
    exponent = (bits - square_root_of_half) >> _FRACTION_BITS
    f = (bits - (exponent << _FRACTION_BITS)).bitcast(FLOAT32) - 1
    n = exponent.to(FLOAT32)
    n = denormal.where(n - _FRACTION_BITS, n)
    result = n.fma(_LN2_HIGH, (f * f).fma(polynomial(f, _LOG), n * _LN2_LOW) + f)
    result = (x < math.inf).where(result, x)
    return (x > 0).where(result, x.eq(0).where(x.like(-math.inf), math.nan))


def log1p(x: Scalar) -> Scalar:
    """Within 4 ulp. The quotient makes up for what rounding 1 + x loses."""
    rounded = x + 1
    return (rounded.eq(1) | x.eq(math.inf)).where(x, log(rounded) * (x / (rounded - 1)))


def _magnitude(x: Scalar, saturation: float) -> Scalar:
    size = abs(x)
    return (size > saturation).where(saturation, size)


# GELU adds 1 to a value near -1, so in the tails these two compute the distance from 1, and round only once after it.
def tanh(x: Scalar) -> Scalar:
    """Within 3 ulp."""
    size = _magnitude(x, 10.0)
    near_zero = odd_series(size, x * x, _TANH)
    return (size < 0.625).where(near_zero, 1 - 2 / (_exp_in_range(size + size) + 1)).math("copysign", x)


def erf(x: Scalar) -> Scalar:
    """Within 3 ulp."""
    size = _magnitude(x, 4.0)
    near_zero = size.fma(polynomial(x * x, _ERF), size)
    return (size < 1).where(near_zero, 1 - _exp_in_range(polynomial(size, _LOG_ERFC))).math("copysign", x)


def tanh_beside_one(x: Scalar) -> Scalar:
    """For a sum with 1, which would lose the last digits of a small result anyway. Within 2^-22."""
    size = _magnitude(x, 10.0)
    return (1 - 2 / (_exp2_of_product(size, x.like(2 / math.log(2))) + 1)).math("copysign", x)


def erf_beside_one(x: Scalar) -> Scalar:
    """As `tanh_beside_one`."""
    size = _magnitude(x, 4.0)
    return (1 - _exp2_of_product(size, polynomial(size, _LOG2_ERFC))).math("copysign", x)


def _exp2_of_product(a: Scalar, b: Scalar) -> Scalar:
    """2^(a b), for a moderate product. It goes as `_exp_in_range` does, but a power of two needs no logarithm."""
    rounded = a.fma(b, _ROUNDER + 1)
    r = a.fma(b, _ROUNDER + 1 - rounded)
    return polynomial(r, _EXP2) * (rounded.bitcast(INT32) << _FRACTION_BITS).bitcast(FLOAT32)


def _half_exp(size: Scalar) -> Scalar:
    """It is finite for a little longer than e^x is."""
    return _exp_in_range(size, _ROUNDER - 1)


def sinh(x: Scalar) -> Scalar:
    """Within 4 ulp."""
    size = _magnitude(x, _LOG_OF_TWICE_TOO_LARGE)
    half = _half_exp(size)
    return (size < 1).where(odd_series(size, x * x, _SINH), half - 0.25 / half).math("copysign", x)


def cosh(x: Scalar) -> Scalar:
    """Within 3 ulp."""
    half = _half_exp(_magnitude(x, _LOG_OF_TWICE_TOO_LARGE))
    return half + 0.25 / half


def _area(size: Scalar, excess: Scalar) -> Scalar:
    """log(1 + excess). For a large `size` that is log(2 size), and `excess` may have overflowed."""
    is_large = size > _SWAMPS_ONE
    result = log1p(is_large.where(size, excess) - is_large.where(size.like(1), 0))
    return is_large.where(result + math.log(2), result)


def asinh(x: Scalar) -> Scalar:
    """Within 4 ulp."""
    size = abs(x)
    square = x * x
    return _area(size, size + square / (1 + (square + 1).math("sqrt"))).math("copysign", x)


def acosh(x: Scalar) -> Scalar:
    """Within 4 ulp."""
    above = x - 1
    return (x < 1).where(math.nan, _area(x, above + above.fma(above, above + above).math("sqrt")))


def atanh(x: Scalar) -> Scalar:
    """Within 4 ulp."""
    size = abs(x)
    return (size > 1).where(math.nan, log1p((size + size) / (1 - size)) * 0.5).math("copysign", x)
