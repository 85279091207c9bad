"""The `approximate-math` pass: elementary functions of float32 vectors as polynomials.

LLVM would call the C library once for each lane. The coefficients are minimax fits of the relative error, lowest power
first, from `test/passes/linalg_to_loops/fit_approximations.py`. The errors stated here were sampled against the exact
result, with and without fused multiply-adds. Every function keeps NaN, the infinities and the sign of zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, VectorType, f32
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects import elements
from unspool.dialects.builder import Builder, current
from unspool.dialects.elements import FLOAT32, INT32
from unspool.dialects.repairs.missing_ops import ShapeCastOp
from unspool.passes.dead_code import erase
from unspool.passes.scalars import Scalar

_FRACTION_BITS, _BIAS = 23, 127
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH

_EXP = (1.0, 0.9999997, 0.49999148, 0.16667637, 0.041898098, 0.008290283)
_EXPM1 = (1.0, 0.5, 0.16666667, 0.041666783, 0.008333283, 0.001388447, 0.00019847693, 2.5412162e-05, 2.7570527e-06)
_LOG = (-0.4999999, 0.3333395, -0.25001755, 0.19962072, -0.16570508, 0.14917974, -0.14307518, 0.087348364)
_TANH_NUMERATOR = (1.0, 0.13374475, 0.0034878112, 2.0481188e-05, 1.3177526e-08)
_TANH_DENOMINATOR = (1.0, 0.46707788, 0.025847388, 0.00032729204, 7.704047e-07)
_ERF_NUMERATOR = (1.1283791, 0.19354363, 0.053101566, 0.0038832875, 0.00028456547, 1.9868023e-06)
_ERF_DENOMINATOR = (1.0, 0.5048561, 0.11534942, 0.015207134, 0.0011855592, 3.7420363e-05)


def _polynomial(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.fma(x, coefficient)
    return result


def _clamp(x: Scalar, low: float, high: float) -> Scalar:
    """Keeps NaN. Each half is one instruction on x86, where `arith.maximumf` is several."""
    x = (x < low).where(low, x)
    return (x > high).where(high, x)


def exp(x: Scalar) -> Scalar:
    """Within 3 ulp, in 13 instructions. A result below 2^-125.5 is 0, so no step computes a denormal."""
    x = _clamp(x, -87.3, 89.0)
    # With x = n ln 2 + r, the result is 2^(n-1) times 2 e^r. Adding `rounder` leaves the exponent field of 2^(n-1) in
    # the low bits. At the lower clamp that field is 0, which spells 0.0; at the upper one the last product overflows.
    rounder = 1.5 * 2**_FRACTION_BITS + _BIAS - 1
    rounded = x.fma(1 / math.log(2), rounder)
    n = rounded - rounder
    r = n.fma(-_LN2_LOW, n.fma(-_LN2_HIGH, x))
    power = (rounded.bitcast(INT32) << _FRACTION_BITS).bitcast(FLOAT32)
    return _polynomial(r, [2 * coefficient for coefficient in _EXP]) * power


def expm1(x: Scalar) -> Scalar:
    """Within 5 ulp."""
    return (abs(x) < 1).where(x * _polynomial(x, _EXPM1), exp(x) - 1)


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
    result = n.fma(_LN2_HIGH, (f * f).fma(_polynomial(f, _LOG), n * _LN2_LOW) + f)
    result = (x < math.inf).where(result, x)
    return (x > 0).where(result, x.eq(0).where(x.like(-math.inf), math.nan))


def log1p(x: Scalar) -> Scalar:
    """Within 4 ulp. The quotient makes up for what rounding 1 + x loses."""
    rounded = x + 1
    return (rounded.eq(1) | x.eq(math.inf)).where(x, log(rounded) * (x / (rounded - 1)))


def _sigmoidal(numerator: Sequence[float], denominator: Sequence[float], saturation: float, x: Scalar) -> Scalar:
    """An odd rational function that never leaves [-1, 1], and is exactly 1 from `saturation` on."""
    x = _clamp(x, -saturation, saturation)
    square = x * x
    return _clamp(_polynomial(square, numerator) * x / _polynomial(square, denominator), -1.0, 1.0)


tanh = partial(_sigmoidal, _TANH_NUMERATOR, _TANH_DENOMINATOR, 9.18)
"""Within 7 ulp, in 15 instructions."""
erf = partial(_sigmoidal, _ERF_NUMERATOR, _ERF_DENOMINATOR, 4.0)
"""Within 7 ulp, in 17 instructions."""

_FUNCTIONS: dict[str, Callable[[Scalar], Scalar]] = {
    "math.exp": exp,
    "math.expm1": expm1,
    "math.log": log,
    "math.log1p": log1p,
    "math.tanh": tanh,
    "math.erf": erf,
}


def _reshaped(value: SSAValue, of_type: Attribute) -> SSAValue:
    return value if value.type == of_type else current().value(ShapeCastOp, (value,), of_type)


@dataclass(frozen=True)
class ApproximateMath(ModulePass):
    """Replace exp, expm1, log, log1p, tanh and erf on float32 vectors by polynomials, accurate to a few ulp."""

    name = "approximate-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with Builder() as builder:
            for call in [inner for inner in op.walk() if inner.name in _FUNCTIONS]:
                of_type = call.results[0].type
                if isinstance(of_type, VectorType) and of_type.element_type == f32:
                    builder.before(call)
                    argument = _reshaped(call.operands[0], elements.vector_type(f32, of_type.element_count()))
                    result = _FUNCTIONS[call.name](Scalar(argument)).value
                    call.results[0].replace_all_uses_with(_reshaped(result, of_type))
                    erase(call)
