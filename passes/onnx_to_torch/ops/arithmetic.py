"""Arithmetic, comparison and logic on each element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT64, is_float, is_unsigned
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.arithmetic import clamped, comparable, is_nan, power, remainder
from unspool.passes.functions.precision import in_full_precision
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
    "IsNaN": is_nan,
}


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
    return torch.fmod(a, b) if fmod else remainder(a, b)


@lowers("BitShift")
def bit_shift(x: Tensor, amount: Tensor, *, direction: str) -> Tensor:
    validate(direction in ("LEFT", "RIGHT"), "the direction must be LEFT or RIGHT")
    return (torch.bitwise_left_shift if direction == "LEFT" else torch.bitwise_right_shift)(x, amount)


@lowers("Sign")
def sign(x: Tensor) -> Tensor:
    return (x > 0).where(1, x if is_unsigned(x.dtype) else (x < 0).where(-1, x))


@lowers("IsInf")
def is_inf(x: Tensor, *, detect_negative: int, detect_positive: int) -> Tensor:
    x = comparable(x)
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
    return x if low is None and high is None else clamped(x, low, high)
