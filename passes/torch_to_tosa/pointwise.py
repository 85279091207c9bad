"""Pointwise ops. TOSA broadcasts only between equal ranks, and computes integers only in 32 bits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects.builtin import BoolAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    DType,
    extremes,
    is_float,
)
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.quotients import for_rounding
from unspool.passes.functions import arithmetic
from unspool.passes.functions.precision import widened
from unspool.passes.torch_to_tosa.building import lowers, op, zero_point
from unspool.passes.torch_to_tosa.storage import MOST_AXES, held, held_as, offset_of

_OF_FLOATS = ("cos", "erf", "exp", "log", "sigmoid", "sin", "tanh")
_OF_BITS: dict[torch.Rule, str] = {
    torch.bitwise_and: "and",
    torch.bitwise_not: "not",
    torch.bitwise_or: "or",
    torch.bitwise_xor: "xor",
}
_OF_NUMBERS: dict[torch.Rule, str] = {
    torch.mul: "mul",
    torch.neg: "negate",
    torch.abs: "abs",
    torch.add: "add",
    torch.maximum: "maximum",
    torch.minimum: "minimum",
    torch.sub: "sub",
}
_GREATEST_MULTIPLIED_POWER = 16
_SPLITTER = 2**12 + 1
"""Veltkamp's factor for the 24 digits of float32."""


def _fewer_axes(operands: Sequence[Tensor], shape: Sizes) -> list[Tensor]:
    """Neighbouring axes are joined where every operand broadcasts along both or neither."""
    axes = [axis for axis, size in enumerate(shape) if size != 1]
    runs = [list(run) for _, run in itertools.groupby(axes, lambda axis: [x.shape[axis] == 1 for x in operands])]
    if len(runs) > MOST_AXES:
        return [x.expand(*shape).reshape(dims.product(shape)) for x in operands]
    return [x.reshape(*(dims.product(x.shape[axis] for axis in run) for run in runs)) for x in operands]


def _pointwise(name: str, *operands: Tensor, dtype: DType | None = None, **properties: Attribute) -> Tensor:
    """The result has the type of the last operand, unless `dtype` is given."""
    shape = torch.broadcast_shapes(*(x.shape for x in operands))
    aligned = [x.reshape(*[1] * (len(shape) - x.rank), *x.shape) for x in operands]
    if len(shape) > MOST_AXES:
        aligned = _fewer_axes(aligned, shape)
    result = Tensor(dtype or operands[-1].dtype, torch.broadcast_shapes(*(x.shape for x in aligned)))
    settings = {"mul": [zero_point(INT8)], "negate": [zero_point(result.dtype)] * 2}.get(name, [])
    return op(name, [*aligned, *settings], result, **properties).reshape(*shape)


def computable(x: Tensor) -> Tensor:
    """`x` in a type that TOSA has arithmetic for."""
    return x if is_float(x.dtype) or x.dtype == INT64 else x.to(INT32)


def _computed(name: str, **operands: Tensor) -> Tensor:
    dtype = next(iter(operands.values())).dtype
    return _pointwise(name, *map(computable, operands.values())).to(dtype)


def _on_bits(name: str, **operands: Tensor) -> Tensor:
    if next(iter(operands.values())).dtype == BOOL:
        return _pointwise(f"logical_{name}", *operands.values())
    return _computed(f"bitwise_{name}", **operands)


for _name in _OF_FLOATS:
    lowers[torch.DEFINITIONS[_name]] = partial(_computed, _name)
for _definition, _name in _OF_NUMBERS.items():
    lowers[_definition] = partial(_computed, _name)
for _definition, _name in _OF_BITS.items():
    lowers[_definition] = partial(_on_bits, _name)


@lowers(torch.eq)
def equal(a: Tensor, b: Tensor) -> Tensor:
    return _pointwise("equal", computable(a), computable(b), dtype=BOOL)


@lowers(torch.lt)
def less(a: Tensor, b: Tensor) -> Tensor:
    return _pointwise("greater", computable(b), computable(a), dtype=BOOL)


@lowers(torch.le)
def less_or_equal(a: Tensor, b: Tensor) -> Tensor:
    return _pointwise("greater_equal", computable(b), computable(a), dtype=BOOL)


@lowers(torch.where)
def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return _pointwise("select", condition, a, b)


@lowers(torch.relu)
def relu(x: Tensor) -> Tensor:
    return torch.clamp(x, x.like(0), x.like(extremes(x.dtype)[1]))


@lowers(torch.clamp)
def clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """TOSA's takes floats and bytes, between two numbers that are in order."""
    has_type = is_float(x.dtype) or held_as(x.dtype) == INT8
    if not has_type or low.rank or high.rank or low.array is None or high.array is None or not low.array <= high.array:
        return arithmetic.clamp(x, low, high)
    element = elements.element_type(held_as(x.dtype))
    kind: Callable[..., Attribute] = FloatAttr if is_float(x.dtype) else IntegerAttr
    least, greatest = (kind(held(limit).item(), element) for limit in (low.array, high.array))
    return _pointwise("clamp", x, min_val=least, max_val=greatest)


def _reciprocal(x: Tensor) -> Tensor:
    return _pointwise("reciprocal", x) if x.array is None else 1 / x


def _halves(x: Tensor) -> tuple[Tensor, Tensor]:
    """Two numbers that add up to `x`, each with half of its digits, so that their products are exact."""
    spread = x * _SPLITTER
    high = spread - (spread - x)
    return high, x - high


def _precise_quotient(a: Tensor, b: Tensor) -> Tensor:
    """A product with the reciprocal may be off in its last digit. The exact remainder corrects that."""
    a = a.to(FLOAT32)
    b = b.to(FLOAT32)
    reciprocal = _reciprocal(b)
    rough = a * reciprocal
    rest = a
    for own, other in itertools.product(_halves(rough), _halves(b)):
        rest = rest - own * other
    correction = rest * reciprocal
    return (torch.abs(correction) < torch.abs(rough)).where(rough + correction, rough)  # Not where it overflows.


@lowers(torch.div)
def divide(a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    """TOSA has no division of floats. A single quotient, such as a scale, is worth the ops that make it precise."""
    if not is_float(a.dtype):
        return _computed("intdiv", a=a, b=b)
    if result.size == 1:
        return _precise_quotient(a, b).to(a.dtype)
    return (widened(a) * _reciprocal(widened(b))).to(a.dtype)


@lowers(torch.fmod)
def remainder(a: Tensor, b: Tensor) -> Tensor:
    require(not is_float(a.dtype), "TOSA cannot give the exact remainder of floats")
    return a - a / b * b


@lowers(torch.sqrt)
def square_root(x: Tensor) -> Tensor:
    return _pointwise("reciprocal", _pointwise("rsqrt", widened(x))).to(x.dtype)


def _settled(x: Tensor) -> Tensor:
    return for_rounding(x, _precise_quotient)


@lowers(torch.floor)
def floor(x: Tensor) -> Tensor:
    return _pointwise("floor", _settled(x))


@lowers(torch.ceil)
def ceil(x: Tensor) -> Tensor:
    return _pointwise("ceil", _settled(x))


def _is_odd(whole: Tensor) -> Tensor:
    half = whole * 0.5
    return torch.floor(half) < half


@lowers(torch.round)
def round_to_even(x: Tensor) -> Tensor:
    x = _settled(x)
    below = _pointwise("floor", x)
    rest = x - below
    return ((rest > 0.5) | (rest.eq(0.5) & _is_odd(below))).where(_pointwise("ceil", x), below)


def _multiplied_out(x: Tensor, exponent: int) -> Tensor:
    if exponent == 1:
        return x
    root = _multiplied_out(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


@lowers(torch.pow)
def power(a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    """TOSA's is defined only for finite operands and a positive base."""
    a = widened(a)
    b = widened(b)
    exponent = b.array.item() if b.array is not None and b.size == 1 else math.nan
    if exponent in range(1, _GREATEST_MULTIPLIED_POWER + 1):
        return _multiplied_out(a, int(exponent)).to(result.dtype).expand(*result.shape)
    size = torch.abs(a)
    is_defined = (size > 0) & (size < math.inf) & (torch.abs(b) < math.inf)
    defined = _pointwise("pow", is_defined.where(size, 1), is_defined.where(b, 1))
    at_limits = (b.eq(0) | size.eq(1)).where(1, torch.exp(b * torch.log(size)))
    y = is_defined.where(defined, at_limits)
    is_whole = torch.floor(b).eq(b)
    of_negative = is_whole.where(_is_odd(b).where(-y, y), size.eq(math.inf).where(y, math.nan))
    return (a < 0).where(of_negative, y).to(result.dtype)


def _amount(b: Tensor) -> tuple[Tensor, Tensor]:
    """An amount that TOSA defines a shift for, and where that is the one asked for."""
    amount = computable(b)
    last = min(elements.bits(b.dtype), 32) - 1
    is_inside = (amount >= 0) & (amount <= last)
    return is_inside.where(amount, 31), is_inside


@lowers(torch.bitwise_left_shift)
def left_shift(a: Tensor, b: Tensor) -> Tensor:
    amount, is_inside = _amount(b)
    return is_inside.where(_pointwise("logical_left_shift", computable(a), amount), 0).to(a.dtype)


@lowers(torch.bitwise_right_shift)
def right_shift(a: Tensor, b: Tensor) -> Tensor:
    amount, _ = _amount(b)
    return _pointwise("arithmetic_right_shift", computable(a), amount, round=BoolAttr.from_bool(False)).to(a.dtype)


def _cast(x: Tensor, dtype: DType) -> Tensor:
    """The same bits, if the two types are held alike."""
    return Tensor(dtype, x.shape, x.value) if held_as(x.dtype) == held_as(dtype) else _pointwise("cast", x, dtype=dtype)


@lowers(torch.to)
def to(x: Tensor, dtype: DType) -> Tensor:
    """TOSA's cast rounds a float to the nearest integer, and has no way between floats and booleans."""
    if FLOAT64 in (x.dtype, dtype):
        are_wide_integers = any(kind in (INT32, INT64) for kind in (x.dtype, dtype))
        require(not are_wide_integers, "it computes on integers in float64, which TOSA does not have")
    if offset := offset_of(x.dtype):
        return (_cast(x, INT32) - offset).to(dtype)
    if offset := offset_of(dtype):
        return _cast(x.to(INT32) ^ offset, dtype)
    if dtype == BOOL and is_float(x.dtype):
        return ~x.eq(0)
    if x.dtype == BOOL and is_float(dtype):
        return x.where(torch.constant(1, dtype), 0)
    if is_float(x.dtype) and not is_float(dtype):
        x = _settled(x)
        return _cast((x < 0).where(_pointwise("ceil", x), _pointwise("floor", x)), INT32).to(dtype)
    if {x.dtype, dtype} == {FLOAT16, BFLOAT16}:
        return x.to(FLOAT32).to(dtype)
    return _cast(x, dtype)


@lowers(torch.bitcast)
def bitcast(x: Tensor, dtype: DType) -> Tensor:
    require(not is_float(x.dtype) and not is_float(dtype), "TOSA cannot read the bits of a float")
    return x.to(dtype)
