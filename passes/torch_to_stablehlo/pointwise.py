"""Pointwise ops. StableHLO's do not broadcast, so each operand is expanded first."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from xdsl.ir import Attribute

from unspool.dialects import torch
from unspool.dialects.core import elements
from unspool.dialects.core.elements import (
    BOOL,
    FLOAT32,
    INT32,
    UINT8,
    UINT64,
    DType,
    extremes,
    is_float,
    is_integer,
    is_narrow,
    is_unsigned,
)
from unspool.dialects.core.errors import require
from unspool.dialects.stablehlo import ComparisonDirection, Distribution
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.quotients import for_rounding
from unspool.passes.functions import activations, arithmetic
from unspool.passes.functions.activations import GELU_CUBIC, GELU_SLOPE
from unspool.passes.functions.casts import floats_wrap
from unspool.passes.functions.precision import widened
from unspool.passes.torch_to_stablehlo.building import lowers, op

_SAME_OPERANDS: dict[torch.Rule, str] = {
    **{torch.DEFINITIONS[name]: name for name in ("add", "log", "maximum", "minimum", "sqrt", "tan", "tanh")},
    torch.bitwise_and: "and",
    torch.bitwise_left_shift: "shift_left",
    torch.bitwise_not: "not",
    torch.bitwise_or: "or",
    torch.bitwise_xor: "xor",
    torch.cos: "cosine",
    torch.div: "divide",
    torch.exp: "exponential",
    torch.expm1: "exponential_minus_one",
    torch.fmod: "remainder",
    torch.log1p: "log_plus_one",
    torch.mul: "multiply",
    torch.neg: "negate",
    torch.sigmoid: "logistic",
    torch.sin: "sine",
    torch.sub: "subtract",
    torch.where: "select",
}
_ROUNDINGS = {torch.ceil: "ceil", torch.floor: "floor", torch.round: "round_nearest_even"}
_COMPARISONS = {torch.eq: "EQ", torch.lt: "LT", torch.le: "LE"}


def _pointwise(name: str, operands: Iterable[Tensor], result: Tensor, **properties: Attribute) -> Tensor:
    return op(name, [_spread(x, result.shape) for x in operands], result, **properties)


def _spread(x: Tensor, shape: Sizes) -> Tensor:
    """A constant is not folded, which would repeat it in the text."""
    return (Tensor(x.dtype, x.shape, x.value) if x.shape != tuple(shape) else x).expand(*shape)


def _with_same_operands(name: str, result: Tensor, **operands: Tensor) -> Tensor:
    return _pointwise(name, operands.values(), result)


def _compare(direction: str, a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    return _pointwise("compare", (a, b), result, comparison_direction=ComparisonDirection(direction))


def _precise_quotient(a: Tensor, b: Tensor) -> Tensor:
    """XLA multiplies by the reciprocal of a divisor that is constant or broadcast. This one is neither."""
    return a / a.eq(a).where(b, a)


def _rounded(name: str, x: Tensor) -> Tensor:
    return op(name, [for_rounding(x, _precise_quotient)], x)


for _definition, _name in _SAME_OPERANDS.items():
    lowers[_definition] = partial(_with_same_operands, _name)
for _definition, _name in _ROUNDINGS.items():
    lowers[_definition] = partial(_rounded, _name)
for _definition, _name in _COMPARISONS.items():
    lowers[_definition] = partial(_compare, _name)


@lowers(torch.abs)
def magnitude(x: Tensor) -> Tensor:
    return x if is_unsigned(x.dtype) else op("abs", [x], x)


@lowers(torch.relu)
def relu(x: Tensor) -> Tensor:
    return torch.maximum(x, x.like(0))


@lowers(torch.atan)
def atan(x: Tensor) -> Tensor:
    return _pointwise("atan2", (x, x.like(1)), x)


@lowers(torch.pow)
def power(a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    for exponent in (2, 3):
        if arithmetic.is_everywhere(b, exponent):
            return (a * a if exponent == 2 else a * a * a).expand(*result.shape)
    return _pointwise("power", (a, b), result)


@lowers(torch.bitwise_right_shift)
def right_shift(a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    return _pointwise("shift_right_logical" if is_unsigned(a.dtype) else "shift_right_arithmetic", (a, b), result)


@lowers(torch.clamp)
def clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """StableHLO's gives NaN for a limit that is NaN."""
    if all(limit.rank == 0 and limit.array is not None and limit.array == limit.array for limit in (low, high)):
        return op("clamp", [low, x, high], x)
    return arithmetic.clamp(x, low, high)


@lowers(torch.to)
def to(x: Tensor, dtype: DType, result: Tensor) -> Tensor:
    for kind in (x.dtype, dtype):
        require(not kind.name.startswith("float6_"), f"XLA cannot convert {kind}")
    if is_float(x.dtype) and is_integer(dtype) and is_narrow(dtype):
        return _narrow_integer_of(x.to(FLOAT32), dtype)
    if dtype == BOOL:
        return ~(x.to(FLOAT32) if is_narrow(x.dtype) else x).eq(0)
    if is_integer(dtype):
        x = for_rounding(x, _precise_quotient)
    return op("convert", [x], result)


def _narrow_integer_of(x: Tensor, dtype: DType) -> Tensor:
    """StableHLO's conversion would saturate."""
    low, high = extremes(INT32 if floats_wrap(dtype) else dtype)
    return ((x > low - 1) & (x < high + 1)).where(x, 0).to(INT32).to(dtype)


@lowers(torch.bitcast)
def bitcast(x: Tensor, dtype: DType, result: Tensor) -> Tensor:
    if BOOL in (x.dtype, dtype):
        return torch.bitcast(x, UINT8).to(BOOL) if dtype == BOOL else torch.bitcast(x.to(UINT8), dtype)
    require(elements.bits(x.dtype) == elements.bits(dtype), f"{x.dtype} and {dtype} differ in width")
    return op("bitcast_convert", [x], result)


@lowers(torch.entropy)
def entropy(result: Tensor) -> Tensor:
    limits = [torch.constant(limit, UINT64) for limit in extremes(UINT64)]
    return op("rng", [*limits, torch.sizes([])], result, rng_distribution=Distribution("UNIFORM"))


@lowers(torch.call_number)
def call_number() -> Tensor:
    """A function of StableHLO has no state, so every call is the first."""
    return torch.constant(0, UINT64)


@lowers(torch.gelu)
def gelu(x: Tensor, approximate: str) -> Tensor:
    """For a negative `x`, `1 + tanh` would keep little but the error of XLA's tanh. It is twice a sigmoid."""
    if approximate != "tanh":
        return activations.gelu(x, approximate)
    wide = widened(x)
    return (wide * torch.sigmoid(2 * GELU_SLOPE * (wide + GELU_CUBIC * wide * wide * wide))).to(x.dtype)
