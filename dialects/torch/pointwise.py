"""Ops on each element by itself. Operands broadcast as NumPy's do, and there is no type promotion."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import ml_dtypes
import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    Array,
    DType,
    is_float,
    is_integer,
    is_narrow,
)
from unspool.dialects.core.errors import validate
from unspool.dialects.torch.context import expect
from unspool.dialects.torch.definition import Definition, operation
from unspool.dialects.torch.tensor import Tensor

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from unspool.dialects.torch.rules import Fold

POWERS_OF_TWO = np.dtype(ml_dtypes.float8_e8m0fnu)

_KINDS: dict[str, Callable[[DType], bool]] = {
    "floats": is_float,
    "integers": is_integer,
    "numbers": lambda dtype: dtype != BOOL,
    "integers or booleans": lambda dtype: not is_float(dtype),
    "numbers or booleans": lambda dtype: True,
}


def common_type(kind: str, *tensors: Tensor | None) -> DType:
    """The one element type of `tensors`, which must be of a `kind` such as "floats"."""
    dtype, *others = (tensor.dtype for tensor in tensors if tensor is not None)
    validate(all(other == dtype for other in others), "the operands' element types differ")
    validate(_KINDS[kind](dtype) and dtype.kind != "c" and not is_narrow(dtype), f"expected {kind}, not {dtype}")
    return dtype


def broadcast_shapes(*shapes: Sequence[Dim]) -> Shape:
    rank = max(map(len, shapes))
    result = []
    for sizes in zip(*((*[1] * (rank - len(shape)), *shape) for shape in shapes)):
        result.append(dims.broadcast(*sizes))
        for size in sizes:
            if size not in (1, result[-1]):
                fits = dims.any_of(dims.equal(size, result[-1]), dims.equal(size, 1))
                expect(fits, f"shapes {' and '.join(dims.shown(shape) for shape in shapes)} do not broadcast")
    return tuple(result)


def _each(function: Callable[..., Any] | None, arity: int) -> Any:
    return function and np.frompyfunc(function, arity, 1)


def _unary(
    name: str, meaning: str, kind: str, fold: Fold | None, symbolic: Callable[[Dim], Dim] | None = None
) -> Definition[[Tensor], Tensor]:
    def rule(x: Tensor) -> Tensor:
        return Tensor(common_type(kind, x), x.shape)

    rule.__doc__ = f"{meaning} For {kind}."
    return operation(name, fold=fold, symbolic=_each(symbolic, 1))(rule)


def _binary(
    name: str,
    meaning: str,
    kind: str,
    fold: Fold | None,
    symbolic: Callable[[Dim, Dim], Dim | None] | None = None,
    result: DType | None = None,
) -> Definition[[Tensor, Tensor], Tensor]:
    def rule(a: Tensor, b: Tensor) -> Tensor:
        dtype = common_type(kind, a, b)
        return Tensor(result or dtype, broadcast_shapes(a.shape, b.shape))

    rule.__doc__ = f"{meaning} For {kind}."
    return operation(name, fold=fold, symbolic=None if symbolic is None else _declining(symbolic))(rule)


def _declining(function: Callable[[Dim, Dim], Dim | None]) -> Callable[[Array, Array], Array | None]:
    def on_arrays(a: Array, b: Array) -> Array | None:
        result = np.array(_each(function, 2)(a, b), object)
        return None if any(element is None for element in result.flat) else result

    return on_arrays


def _in_double(function: Callable[[Array], ArrayLike]) -> Callable[[Array], Array]:
    return lambda x: np.asarray(function(x.astype(FLOAT64)), FLOAT64)


def _divide(a: Array, b: Array) -> Array | None:
    if is_float(a.dtype):
        return a / b
    # Division by zero is left to fail at run time.
    return (a - np.fmod(a, b)) // b if b.all() else None


def _divide_sizes(a: Dim, b: Dim) -> Dim | None:
    if dims.bounds(b)[0] < 1:
        return None
    return dims.where(dims.at_least(a, 0), a // b, -(-a // b))


def _remainder_of_sizes(a: Dim, b: Dim) -> Dim | None:
    quotient = _divide_sizes(a, b)
    return None if quotient is None else a - quotient * b


def _on_conditions(function: Callable[..., Dim]) -> Callable[[Dim, Dim], Dim | None]:
    return lambda a, b: function(a, b) if {*dims.bounds(a), *dims.bounds(b)} <= {0, 1} else None


abs = _unary("abs", "The magnitude.", "numbers", np.abs, lambda a: dims.maximum(a, -a))
neg = _unary("neg", "`-x`.", "numbers", np.negative, operator.neg)
bitwise_not = _unary("bitwise_not", "Every bit inverted.", "integers or booleans", np.invert)
floor = _unary("floor", "Rounds down.", "floats", np.floor)
ceil = _unary("ceil", "Rounds up.", "floats", np.ceil)
round = _unary("round", "Rounds to the nearest integer, ties to even.", "floats", np.rint)
sqrt = _unary("sqrt", "The square root.", "floats", np.sqrt)
exp = _unary("exp", "`e ** x`.", "floats", np.exp)
expm1 = _unary("expm1", "`exp(x) - 1`, precise near zero.", "floats", np.expm1)
log = _unary("log", "The natural logarithm.", "floats", np.log)
log1p = _unary("log1p", "`log(1 + x)`, precise near zero.", "floats", np.log1p)
sin = _unary("sin", "The sine.", "floats", np.sin)
cos = _unary("cos", "The cosine.", "floats", np.cos)
tan = _unary("tan", "The tangent.", "floats", np.tan)
asin = _unary("asin", "The inverse sine.", "floats", np.arcsin)
acos = _unary("acos", "The inverse cosine.", "floats", np.arccos)
atan = _unary("atan", "The inverse tangent.", "floats", np.arctan)
sinh = _unary("sinh", "The hyperbolic sine.", "floats", np.sinh)
cosh = _unary("cosh", "The hyperbolic cosine.", "floats", np.cosh)
tanh = _unary("tanh", "The hyperbolic tangent.", "floats", np.tanh)
asinh = _unary("asinh", "The inverse of `sinh`.", "floats", np.arcsinh)
acosh = _unary("acosh", "The inverse of `cosh`.", "floats", np.arccosh)
atanh = _unary("atanh", "The inverse of `tanh`.", "floats", np.arctanh)
erf = _unary("erf", "The error function.", "floats", _in_double(_each(math.erf, 1)))
sigmoid = _unary("sigmoid", "`1 / (1 + exp(-x))`.", "floats", _in_double(lambda x: 1 / (1 + np.exp(-x))))
relu = _unary("relu", "`maximum(x, 0)`.", "numbers", lambda x: np.maximum(x, x.dtype.type(0)))

add = _binary("add", "`a + b`.", "numbers", np.add, operator.add)
sub = _binary("sub", "`a - b`.", "numbers", np.subtract, operator.sub)
mul = _binary("mul", "`a * b`.", "numbers", np.multiply, operator.mul)
div = _binary(
    "div",
    "`a / b`. Integers are divided towards zero, and a zero divisor is an error.",
    "numbers",
    _divide,
    _divide_sizes,
)
fmod = _binary(
    "fmod",
    "The remainder of `a / b`, with the sign of `a`.",
    "numbers",
    lambda a, b: np.fmod(a, b) if b.all() else None,
    _remainder_of_sizes,
)
pow = _binary("pow", "`a ** b`.", "floats", np.power)
maximum = _binary("maximum", "The greater, or NaN if either is.", "numbers or booleans", np.maximum, dims.maximum)
minimum = _binary("minimum", "The lesser, or NaN if either is.", "numbers or booleans", np.minimum, dims.minimum)
eq = _binary("eq", "`a == b`.", "numbers or booleans", np.equal, dims.equal, BOOL)
lt = _binary("lt", "`a < b`.", "numbers or booleans", np.less, dims.less, BOOL)
le = _binary("le", "`a <= b`.", "numbers or booleans", np.less_equal, lambda a, b: dims.at_least(b, a), BOOL)
bitwise_and = _binary("bitwise_and", "`a & b`.", "integers or booleans", np.bitwise_and, _on_conditions(dims.all_of))
bitwise_or = _binary("bitwise_or", "`a | b`.", "integers or booleans", np.bitwise_or, _on_conditions(dims.any_of))
bitwise_xor = _binary("bitwise_xor", "`a ^ b`.", "integers or booleans", np.bitwise_xor)
bitwise_left_shift = _binary(
    "bitwise_left_shift",
    "`a << b`. A shift by a negative amount, or by the width or more, shifts every bit out.",
    "integers",
    np.left_shift,
)
bitwise_right_shift = _binary(
    "bitwise_right_shift",
    "`a >> b`, with the sign of a signed `a`. Amounts are as for `bitwise_left_shift`.",
    "integers",
    np.right_shift,
)


@operation(fold=lambda x, slope: np.where(x < 0, x * x.dtype.type(slope), x))
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    """`slope * x` where `x` is negative, else `x`."""
    return Tensor(common_type("floats", x), x.shape)


@operation()
def clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """`low` where `x` is below it, and then `high` where that is above it. NaN stays, and is no limit."""
    return Tensor(common_type("numbers or booleans", x, low, high), broadcast_shapes(x.shape, low.shape, high.shape))


@operation(fold=np.where, symbolic=_each(dims.where, 3))
def where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """`a` where `condition` holds, else `b`."""
    validate(condition.dtype == BOOL, f"the condition must be boolean, not {condition.dtype}")
    validate(a.dtype == b.dtype, "the operands' element types differ")
    return Tensor(a.dtype, broadcast_shapes(condition.shape, a.shape, b.shape))


def _rounded_to_odd(x: Array) -> Array:
    """A float64 as a float32 whose last bit tells that it is inexact, so that rounding it further is right."""
    nearest = x.astype(FLOAT32)
    towards_zero = nearest.view(INT32) - (np.abs(nearest) > np.abs(x))
    return np.asarray(towards_zero | (nearest != x), INT32).view(FLOAT32)


def _convert(x: Array, dtype: DType) -> Array:
    x = np.asarray(x)
    if is_narrow(x.dtype):
        x = x.astype(FLOAT32 if is_float(x.dtype) else INT8)
    if is_float(x.dtype) and is_integer(dtype) and not is_narrow(dtype) and dtype.itemsize < 8:
        x = x.astype(INT64)
    elif is_float(dtype) and is_narrow(dtype):
        x = _rounded_to_odd(x) if x.dtype == FLOAT64 else x.astype(FLOAT32)
    return x.astype(dtype)


def _convert_sizes(x: Array, dtype: DType) -> Array:
    return _each(lambda a: dims.negate(dims.equal(a, 0)), 1)(x) if dtype == BOOL else x


@operation(fold=_convert, symbolic=_convert_sizes)
def to(x: Tensor, dtype: DType) -> Tensor:
    """Converts as NumPy's `astype` does: floats round to nearest even, and integers wrap.

    A float that an integer type cannot hold becomes 0 in a narrow type, and some number in any other.
    """
    validate("c" not in (x.dtype.kind, dtype.kind), "complex numbers are not supported")
    validate(dtype != POWERS_OF_TWO or x.dtype == dtype, f"{dtype} has no default rounding; build it with a bitcast")
    return x if x.dtype == dtype else Tensor(dtype, x.shape)


@operation(fold=lambda x, dtype: np.array(x).view(np.uint8) != 0 if dtype == BOOL else np.array(x).view(dtype))
def bitcast(x: Tensor, dtype: DType) -> Tensor:
    """The same stored bits as another type of the same size."""
    validate(x.dtype.itemsize == dtype.itemsize, f"{x.dtype} and {dtype} differ in size")
    validate("c" not in (x.dtype.kind, dtype.kind), "complex numbers are not supported")
    return x if x.dtype == dtype else Tensor(dtype, x.shape)
