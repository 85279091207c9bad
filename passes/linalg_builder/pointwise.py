"""Pointwise ops."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from unspool.dialects import torch
from unspool.dialects.core.elements import BOOL, UINT8, DType, is_float, is_unsigned
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.narrow import converted
from unspool.passes.linalg_builder.structured import check_all, elementwise, lowers, read, read_broadcast, tabulate

if TYPE_CHECKING:
    from unspool.dialects.core.dims import Shape

_MATH = "floor ceil sqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"
_ELEMENTS: dict[torch.Definition[..., Tensor], Callable[..., Scalar]] = {
    **{getattr(torch, name): operator.methodcaller("math", name) for name in _MATH.split()},
    torch.abs: abs,
    torch.neg: operator.neg,
    torch.bitwise_not: operator.invert,
    torch.round: lambda x: x.math("roundeven"),
    torch.relu: lambda x: (x < 0).where(0, x),
    torch.add: operator.add,
    torch.sub: operator.sub,
    torch.mul: operator.mul,
    torch.maximum: Scalar.maximum,
    torch.minimum: Scalar.minimum,
    torch.eq: Scalar.eq,
    torch.lt: operator.lt,
    torch.le: operator.le,
    torch.bitwise_and: operator.and_,
    torch.bitwise_or: operator.or_,
    torch.bitwise_xor: operator.xor,
}


def _lower_as(definition: torch.Definition[..., Tensor], element: Callable[..., Scalar]) -> None:
    lowers(definition)(lambda **operands: elementwise(element, *operands.values()))


for _definition, _element in _ELEMENTS.items():
    _lower_as(_definition, _element)


@lowers(torch.sigmoid)
def sigmoid(x: Tensor) -> Tensor:
    def element(x: Scalar) -> Scalar:
        # In 1 / (1 + exp(-x)) the power would overflow while the type can still hold the result.
        power = (-abs(x)).math("exp")
        return (x < 0).where(power, 1) / (1 + power)

    return elementwise(element, x)


@lowers(torch.leaky_relu)
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    return elementwise(lambda x: (x < 0).where(x * slope, x), x)


def _check_divisor(b: Tensor) -> None:
    if not is_float(b.dtype) and (b.array is None or not b.array.all()):
        check_all(lambda divisor: divisor.ne(0), b, "integer division by zero")


def _harmless(divisor: Scalar) -> Scalar:
    """1 in place of the divisors that can trap: -1, and the 0 in a vector's unused lanes."""
    traps = divisor.eq(0) if is_unsigned(divisor.dtype) else divisor.eq(0) | divisor.eq(-1)
    return traps.where(1, divisor)


def _never_traps(b: Tensor) -> bool:
    return is_float(b.dtype) or (b.array is not None and b.size == 1 and b.array.item() > 0)


@lowers(torch.div)
def div(a: Tensor, b: Tensor) -> Tensor:
    _check_divisor(b)
    if _never_traps(b):
        return elementwise(operator.truediv, a, b)
    if is_unsigned(a.dtype):
        return elementwise(lambda a, b: a / _harmless(b), a, b)
    return elementwise(lambda a, b: b.eq(-1).where(-a, a / _harmless(b)), a, b)


@lowers(torch.fmod)
def fmod(a: Tensor, b: Tensor) -> Tensor:
    _check_divisor(b)
    if _never_traps(b):
        return elementwise(operator.mod, a, b)
    return elementwise(lambda a, b: a % _harmless(b), a, b)


@lowers(torch.pow)
def power(a: Tensor, b: Tensor) -> Tensor:
    exponent = float(b.array.item()) if b.array is not None and b.size == 1 else None
    if exponent in (2, 3):
        return elementwise(lambda x, _: x * x if exponent == 2 else x * x * x, a, b)
    return elementwise(lambda x, y: x.math("powf", y), a, b)


def _in_width(amount: Scalar) -> Scalar:
    return (amount >= 0) & (amount < 8 * amount.dtype.itemsize)


@lowers(torch.bitwise_left_shift)
def left_shift(a: Tensor, b: Tensor) -> Tensor:
    return elementwise(lambda x, amount: _in_width(amount).where(x << amount, 0), a, b)


@lowers(torch.bitwise_right_shift)
def right_shift(a: Tensor, b: Tensor) -> Tensor:
    if is_unsigned(a.dtype):
        return elementwise(lambda x, amount: _in_width(amount).where(x >> amount, 0), a, b)
    return elementwise(lambda x, amount: x >> _in_width(amount).where(amount, 8 * x.dtype.itemsize - 1), a, b)


@lowers(torch.where)
def where(condition: Tensor, a: Tensor, b: Tensor, result: Tensor) -> Tensor:
    shape = result.shape
    return tabulate(shape, lambda at: Scalar.where(*(read_broadcast(x, at, shape) for x in (condition, a, b))))


@lowers(torch.to)
def to(x: Tensor, dtype: DType) -> Tensor:
    return tabulate(x.shape, lambda at: converted(read(x, at), dtype))


@lowers(torch.bitcast)
def bitcast(x: Tensor, dtype: DType) -> Tensor:
    def element(at: Shape) -> Scalar:
        bits = read(x, at)
        bits = bits.to(UINT8) if x.dtype == BOOL else bits
        return bits.bitcast(UINT8).ne(0) if dtype == BOOL else bits.bitcast(dtype)

    return tabulate(x.shape, element)
