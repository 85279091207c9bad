"""Arithmetic, comparison and logic on each element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

import ml_dtypes
import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, FLOAT32, FLOAT64, INT64, DType, is_float, is_unsigned
from unspool.dialects.torch import Operand, Step, Tensor
from unspool.passes.aten_to_torch.operands import aligned, cast, elementwise, for_arithmetic, predicate
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.functions import arithmetic as shared
from unspool.passes.functions.conditions import truth

_WIDEST_SHIFT = 2200
"""So many doublings lead from the least float64 past the greatest."""


def _names(*stems: str) -> list[str]:
    return [f"{namespace}.{stem}" for stem in stems for namespace in ("aten", "prims")]


def _as_it_is(dtype: DType) -> DType:
    return dtype


def _bits_of(x: Tensor) -> Tensor:
    return torch.bitcast(x, np.dtype(f"int{8 * x.dtype.itemsize}"))


def _of_floats(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: function(x) if is_float(x.dtype) else x


def truncated(x: Tensor) -> Tensor:
    return (x < 0).where(torch.ceil(x), torch.floor(x))


for _name in (
    *("abs", "neg", "sqrt", "exp", "expm1", "log", "log1p", "erf", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "sigmoid", "maximum", "minimum", "fmod"),
):
    elementwise(*_names(_name))(getattr(torch, _name))
for _name in ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "bitwise_left_shift", "bitwise_right_shift"):
    elementwise(*_names(_name), computed=_as_it_is)(getattr(torch, _name))
elementwise("prims.shift_left", "aten.__lshift__")(torch.bitwise_left_shift)
elementwise("prims.shift_right_arithmetic", "aten.__rshift__")(torch.bitwise_right_shift)
elementwise("aten.logical_and", computed=_as_it_is)(operator.and_)
elementwise("aten.logical_or", computed=_as_it_is)(operator.or_)
elementwise("aten.logical_xor", computed=_as_it_is)(operator.xor)
elementwise("aten.logical_not", computed=_as_it_is)(operator.invert)
elementwise(*_names("mul"), scales=True)(operator.mul)
elementwise(*_names("floor"))(_of_floats(torch.floor))
elementwise(*_names("ceil"))(_of_floats(torch.ceil))
elementwise(*_names("trunc"))(_of_floats(truncated))
elementwise(*_names("reciprocal"))(lambda x: 1 / x)
elementwise(*_names("rsqrt"))(lambda x: 1 / torch.sqrt(x))
elementwise(*_names("log2"))(lambda x: torch.log(x.to(FLOAT64)) / math.log(2))
elementwise(*_names("log10"))(lambda x: torch.log(x.to(FLOAT64)) / math.log(10))
elementwise(*_names("exp2"))(lambda x: torch.pow(x.like(2), x))
elementwise(*_names("remainder"))(shared.remainder)
elementwise(*_names("fmax"))(lambda a, b: (shared.is_nan(b) | (a > b)).where(a, b))
elementwise(*_names("fmin"))(lambda a, b: (shared.is_nan(b) | (a < b)).where(a, b))

for _name in ("lt", "le", "gt", "ge"):
    predicate(*_names(_name))(getattr(operator, _name))
predicate(*_names("eq"))(Tensor.eq)
predicate(*_names("ne"))(lambda a, b: ~a.eq(b))
predicate("aten.isnan")(shared.is_nan)
predicate("aten.isinf")(lambda x: torch.abs(x if is_float(x.dtype) else x.to(FLOAT32)).eq(math.inf))
predicate("prims.isfinite")(lambda x: (x - x).eq(0))


def scaled(x: Tensor, factor: Operand) -> Tensor:
    return x if isinstance(factor, int | float) and factor == 1 else x * cast(factor, x.dtype)


def _sum(combine: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    def lowering(a: Operand, b: Operand, *, alpha: Operand = 1, result: Result) -> Tensor:
        first, second = (cast(x, result.dtype).to(for_arithmetic(result.dtype)) for x in aligned([a, b]))
        return combine(first, scaled(second, alpha))

    return lowering


lowers(*_names("add"))(_sum(operator.add))
lowers(*_names("sub"))(_sum(operator.sub))


@elementwise(*_names("div"), "aten.true_divide", scales=True)
def divide(a: Tensor, b: Tensor, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "floor":
        return floor_divide(a, b)
    return truncated(a / b) if rounding_mode and is_float(a.dtype) else a / b


@elementwise("aten.floor_divide", scales=True)
def floor_divide(a: Tensor, b: Tensor) -> Tensor:
    """As in Python, the quotient agrees with the remainder, even where `a / b` rounds up to a whole number."""
    rest = torch.fmod(a, b)
    quotient = (a - rest) / b
    if not is_unsigned(a.dtype):
        quotient = (~rest.eq(0) & ((rest < 0) ^ (b < 0))).where(quotient - 1, quotient)
    return b.eq(0).where(a / b, torch.round(quotient)) if is_float(a.dtype) else quotient


@elementwise(*_names("round"))
def round_to(x: Tensor, *, decimals: int = 0) -> Tensor:
    if not is_float(x.dtype):
        return x
    scale = 10.0 ** abs(decimals)
    return torch.round(x / scale) * scale if decimals < 0 else torch.round(x * scale) / scale


@elementwise(*_names("pow"))
def power(a: Tensor, b: Tensor) -> Tensor:
    if is_float(a.dtype):
        exponent = b.array.item() if b.array is not None and not b.rank else None
        return torch.sqrt(a) if exponent == 0.5 else 1 / torch.sqrt(a) if exponent == -0.5 else torch.pow(a, b)
    y = shared.power(a, b)
    return y if is_unsigned(a.dtype) else ((b < 0) & ~torch.abs(a).eq(1)).where(0, y)


@elementwise(*_names("sign"))
def sign(x: Tensor) -> Tensor:
    """Of NaN it is 0."""
    return (x > 0).to(x.dtype) - (x < 0).to(x.dtype)


@predicate(*_names("signbit"))
def sign_bit(x: Tensor) -> Tensor:
    return (_bits_of(x) if is_float(x.dtype) else x) < 0


@elementwise("aten.copysign")
def copy_sign(magnitude: Tensor, signed: Tensor) -> Tensor:
    return sign_bit(signed).where(-torch.abs(magnitude), torch.abs(magnitude))


@elementwise("aten.angle")
def angle(x: Tensor) -> Tensor:
    return shared.is_nan(x).where(x, (x < 0).to(x.dtype) * math.pi)


@elementwise(*_names("atan2"))
def angle_of(y: Tensor, x: Tensor) -> Tensor:
    height = torch.abs(y)
    width = torch.abs(x)
    # Equal sides are both infinite, or both zero, where their ratio is NaN.
    slope = height.eq(width).where((height > 0).to(x.dtype), height / width)
    acute = torch.atan(slope)
    return copy_sign(sign_bit(x).where(math.pi - acute, acute), y)


@elementwise(*_names("hypot"))
def hypotenuse(a: Tensor, b: Tensor) -> Tensor:
    """No square overflows, and an infinite side outweighs NaN."""
    a = torch.abs(a)
    b = torch.abs(b)
    longer = torch.maximum(a, b)
    ratio = torch.minimum(a, b) / longer.eq(0).where(1, longer)
    return (a.eq(math.inf) | b.eq(math.inf)).where(math.inf, longer * torch.sqrt(1 + ratio * ratio))


@elementwise(*_names("nextafter"), computed=_as_it_is)
def next_after(x: Tensor, goal: Tensor) -> Tensor:
    bits = _bits_of(x)
    stepped = torch.bitcast(((goal > x) ^ (x < 0)).where(bits + 1, bits - 1), x.dtype)
    least = x.like(float(ml_dtypes.finfo(x.dtype).smallest_subnormal))
    y = x.eq(0).where((goal > 0).where(least, -least), stepped)
    return (x.eq(goal) | shared.is_nan(goal)).where(goal, shared.is_nan(x).where(x, y))


@lowers("aten.ldexp")
def times_power_of_two(x: Operand, exponent: Operand) -> Tensor:
    """The power alone may overflow where the result does not, so it is applied in three parts."""
    wide, power = (cast(operand, FLOAT64) for operand in aligned([x, exponent]))
    if isinstance(exponent, Tensor) and is_float(exponent.dtype):
        return wide * torch.pow(wide.like(2), power).to(exponent.dtype).to(FLOAT64)  # As PyTorch does for these.
    left = power.clamp(-_WIDEST_SHIFT, _WIDEST_SHIFT)
    third = torch.round(left / 3)
    for part in (third, third, left - 2 * third):
        wide = wide * torch.bitcast(torch.bitwise_left_shift(part.to(INT64) + 1023, cast(52, INT64)), FLOAT64)
    return wide


@lowers(*_names("frexp"))
def fraction_and_exponent(x: Tensor) -> list[Tensor]:
    wide = x.to(FLOAT64)
    is_tiny = torch.abs(wide) < 2.0**-1000
    bits = _bits_of(is_tiny.where(wide * 2.0**64, wide))
    exponent = (torch.bitwise_right_shift(bits, bits.like(52)) & 0x7FF) - 1022 - 64 * is_tiny.to(INT64)
    fraction = torch.bitcast(bits & ~(0x7FF << 52) | 1022 << 52, FLOAT64)
    is_special = wide.eq(0) | ~(wide - wide).eq(0)
    return [is_special.where(wide, fraction), is_special.where(0, exponent)]


@elementwise(*_names("gcd"))
def greatest_common_divisor(a: Tensor, b: Tensor) -> Tensor:
    def step(_: Dim, a: Tensor, b: Tensor) -> Step:
        is_done = b.eq(0)
        rest = torch.fmod(a, is_done.where(1, b))
        return Step([is_done.where(a, b), rest], proceed=truth(torch.amax(rest.to(BOOL))))

    shape = torch.broadcast_shapes(a.shape, b.shape)
    return torch.loop(None, [torch.abs(x).expand(*shape) for x in (a, b)], step)[0]


@elementwise("aten.clamp")
def clamp(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    limits = [limit for limit in (low, high) if limit is not None]
    are_numbers = all(limit.array is not None and not limit.rank and limit.array == limit.array for limit in limits)
    return shared.clamped(x, low, high) if are_numbers else x.clamp(low, high)


elementwise("aten.hardtanh")(clamp)
elementwise("aten.clamp_min")(lambda x, low: clamp(x, low, None))
elementwise("aten.clamp_max")(lambda x, high: clamp(x, None, high))


@lowers("aten.where.self", "prims.where")
def where(condition: Tensor, a: Operand, b: Operand, *, result: Result) -> Tensor:
    condition, a, b = aligned([condition, a, b])
    return condition.to(BOOL).where(cast(a, result.dtype), cast(b, result.dtype))


@lowers("aten.masked_fill")
def masked_fill(x: Tensor, mask: Tensor, fill: Operand, *, result: Result) -> Tensor:
    return where(mask, fill, x, result=result)
