"""Arithmetic, comparison and logic on each element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT8, INT64, is_float, is_narrow, is_unsigned
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.builders.precision import in_full_precision
from unspool.passes.builders.scalars import computed_in
from unspool.passes.onnx_to_torch.registry import lowers

_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(torch, name.lower()) for name in ("Abs", "Neg", "Floor", "Ceil", "Round", "Sqrt")},
    **{name: getattr(torch, name.lower()) for name in ("Exp", "Expm1", "Log1p", "Sin", "Cos", "Tan")},
    **{name: getattr(torch, name.lower()) for name in ("Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh")},
    **{name: getattr(torch, name.lower()) for name in ("Asinh", "Acosh", "Atanh")},
    "Erf": lambda x: torch.erf(x if is_float(x.dtype) else x.to(FLOAT64)).to(x.dtype),
    # ONNX has no such op, but tf2onnx writes it for the GELU of recent TensorFlow.
    "Erfc": lambda x: 1 - torch.erf(x),
    "Not": operator.invert,
    "BitwiseNot": operator.invert,
    "Reciprocal": lambda x: 1 / x,
}


def power(a: Tensor, b: Tensor) -> Tensor:
    if is_float(a.dtype):
        # In 16 bits an integer exponent could lose its parity, and with it the result's sign.
        wide = a.dtype if a.dtype == b.dtype else computed_in(a.dtype)
        return torch.pow(a.to(wide), b.to(wide)).to(a.dtype)
    rounded = torch.pow(a.to(FLOAT64), b.to(FLOAT64)).to(a.dtype)
    # A float64 holds only 53 bits, so whole exponents that need not overflow are done by squaring.
    whole = b.to(INT64) & 63
    is_small = whole.to(b.dtype).eq(b)
    exact = torch.full(rounded.shape, a.like(1))
    for bit in range(6):
        exact = _choose((whole & 1 << bit).eq(0), exact, exact * a)
        a = a * a
    return _choose(is_small, exact, rounded)


def _choose(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`where`, for operands of the result's shape, which leaves the other one dead if the condition is constant."""
    if condition.array is not None and condition.size == 1:
        return a if condition.array.item() else b
    return condition.where(a, b)


def _comparable(x: Tensor) -> Tensor:
    """`x` in a type that has arithmetic and holds each of its values."""
    return x.to(FLOAT32 if is_float(x.dtype) else INT8) if is_narrow(x.dtype) else x


_BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": operator.truediv,
    "Pow": power,
    "Equal": Tensor.eq,
    "Less": operator.lt,
    "LessOrEqual": operator.le,
    "Greater": operator.gt,
    "GreaterOrEqual": operator.ge,
    **dict.fromkeys(("And", "BitwiseAnd"), operator.and_),
    **dict.fromkeys(("Or", "BitwiseOr"), operator.or_),
    **dict.fromkeys(("Xor", "BitwiseXor"), operator.xor),
}
_VARIADIC: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "Max": torch.maximum,
    "Min": torch.minimum,
}


def _unary(op_type: str, function: Callable[[Tensor], Tensor]) -> None:
    lowers(op_type)(lambda x: function(x))


def _binary(op_type: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    @lowers(op_type)
    def lowering(a: Tensor, b: Tensor, *, broadcast: int = 0, axis: int | None = None) -> Tensor:
        if broadcast and axis is not None:
            # Before opset 7, the second operand's axes were aligned with the first one's from `axis` on.
            b = b.reshape(*b.shape, *[1] * (a.rank - a.axis(axis) - b.rank))
        return function(a, b)


def _variadic(op_type: str, function: Callable[[Tensor, Tensor], Tensor]) -> None:
    lowers(op_type)(lambda *terms: reduce(function, terms))


for _op_type, _of_one in _UNARY.items():
    _unary(_op_type, _of_one)
for _op_type, _of_two in _BINARY.items():
    _binary(_op_type, _of_two)
for _op_type, _of_two in _VARIADIC.items():
    _variadic(_op_type, _of_two)


@lowers("Sum")
@in_full_precision
def total(*terms: Tensor) -> Tensor:
    return reduce(operator.add, terms)


@lowers("Mean")
@in_full_precision
def mean(*terms: Tensor) -> Tensor:
    return reduce(operator.add, terms) / len(terms)


@lowers("Mod")
def mod(a: Tensor, b: Tensor, *, fmod: int) -> Tensor:
    remainder = torch.fmod(a, b)
    if fmod or is_unsigned(a.dtype):
        return remainder
    # The remainder takes the divisor's sign, a zero one too.
    zero = (b < 0).where(-a.like(0), 0)
    return remainder.eq(0).where(zero, ((remainder < 0) ^ (b < 0)).where(remainder + b, remainder))


@lowers("BitShift")
def bit_shift(x: Tensor, amount: Tensor, *, direction: str) -> Tensor:
    validate(direction in ("LEFT", "RIGHT"), "the direction must be LEFT or RIGHT")
    return (torch.bitwise_left_shift if direction == "LEFT" else torch.bitwise_right_shift)(x, amount)


@lowers("Sign")
def sign(x: Tensor) -> Tensor:
    return (x > 0).where(1, x if is_unsigned(x.dtype) else (x < 0).where(-1, x))


@lowers("IsNaN")
def is_nan(x: Tensor) -> Tensor:
    x = _comparable(x)
    return ~x.eq(x)


@lowers("IsInf")
def is_inf(x: Tensor, *, detect_negative: int, detect_positive: int) -> Tensor:
    x = _comparable(x)
    if detect_negative and detect_positive:
        return torch.abs(x).eq(math.inf)
    if detect_negative or detect_positive:
        return x.eq(math.inf if detect_positive else -math.inf)
    return torch.full(x.shape, torch.constant(False))


@lowers("Where")
def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return condition.where(a, b)


@lowers("Clip")
def clip(x: Tensor, min: Tensor | None = None, max: Tensor | None = None) -> Tensor:
    low, high = (None if limit is None else limit.to(x.dtype).reshape() for limit in (min, max))
    raised = x if low is None else (x < low).where(low, x)
    return raised if high is None else (raised > high).where(high, raised)
