"""Elementary functions that a dialect lacks, spelled with those that it has."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT64
from unspool.dialects.torch import Tensor
from unspool.passes.exits.building import Lowerings
from unspool.passes.functions.precision import widened

expands = Lowerings()

_ERF = (1.12837927, 0.102769054, -0.000191825754, -0.000619790792, 8.76403958e-05, -5.66912367e-06, 1.4189962e-07)
"""Fitted so that `tanh(x * P(x * x))` is within float32's rounding of erf, up to where that is 1."""
_ATAN = (
    0.999999984,
    -0.333330668,
    0.199924836,
    -0.142025705,
    0.106367541,
    -0.0749544544,
    0.0425876075,
    -0.0160050305,
    0.0028340643,
)
"""`x * P(x * x)` is within float32's rounding of atan, up to 1."""
_TERMS_OF_ERF = 100
"""Of its series, which reaches float64's precision with these up to 6, from where erf is 1."""
_LARGE = 2.0**28
"""Beside its square, 1 does not count, even in float64."""


def _of_one_float(definition: torch.Rule) -> Callable[[Callable[[Tensor], Tensor]], None]:
    """Register a function that is computed in at least float32."""

    def register(function: Callable[[Tensor], Tensor]) -> None:
        expands[definition] = lambda x: function(widened(x)).to(x.dtype)

    return register


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    return reduce(lambda so_far, coefficient: so_far * x + coefficient, coefficients[-2::-1], x.like(coefficients[-1]))


def _with_sign_of(x: Tensor, size: Tensor) -> Tensor:
    return x.eq(0).where(x, (x < 0).where(-size, size))


@_of_one_float(torch.erf)
def erf(x: Tensor) -> Tensor:
    if x.dtype != FLOAT64:
        x = x.clamp(-4, 4)
        return torch.tanh(x * _polynomial(x * x, _ERF))
    x = x.clamp(-6, 6)
    square = x * x
    series = reduce(lambda rest, n: 1 + rest * square * (2 / (2 * n + 1)), range(_TERMS_OF_ERF, 0, -1), x.like(1))
    return (2 / math.sqrt(math.pi) * x * torch.exp(-square) * series).clamp(-1, 1)


@_of_one_float(torch.atan)
def atan(x: Tensor) -> Tensor:
    size = torch.abs(x)
    reduced = (size > 1).where(1 / size, size)
    angle = reduced * _polynomial(reduced * reduced, _ATAN)
    return _with_sign_of(x, (size > 1).where(math.pi / 2 - angle, angle))


@_of_one_float(torch.asin)
def asin(x: Tensor) -> Tensor:
    return 2 * torch.atan(x / (1 + torch.sqrt((1 - x) * (1 + x))))


@_of_one_float(torch.acos)
def acos(x: Tensor) -> Tensor:
    return 2 * torch.atan(torch.sqrt((1 - x) / (1 + x)))


@_of_one_float(torch.tan)
def tan(x: Tensor) -> Tensor:
    return torch.sin(x) / torch.cos(x)


@_of_one_float(torch.expm1)
def expm1(x: Tensor) -> Tensor:
    """Near zero, the series keeps the digits that the subtraction would lose."""
    series = x * _polynomial(x, [1 / math.factorial(n) for n in range(1, 9)])
    return (torch.abs(x) < 0.5).where(series, torch.exp(x) - 1)


@_of_one_float(torch.log1p)
def log1p(x: Tensor) -> Tensor:
    """Near zero it is `2 * atanh(x / (2 + x))`, by the series of that."""
    ratio = x / (2 + x)
    series = 2 * ratio * _polynomial(ratio * ratio, [1 / n for n in range(1, 16, 2)])
    return (torch.abs(x) < 0.5).where(series, torch.log(1 + x))


def _half_exp(x: Tensor) -> Tensor:
    """It is finite for a little longer than `exp` is."""
    root = torch.exp(x / 2)
    return root / 2 * root


@_of_one_float(torch.sinh)
def sinh(x: Tensor) -> Tensor:
    near = torch.expm1(x) - torch.expm1(-x)
    return (torch.abs(x) < 1).where(near / 2, _half_exp(x) - _half_exp(-x))


@_of_one_float(torch.cosh)
def cosh(x: Tensor) -> Tensor:
    return _half_exp(x) + _half_exp(-x)


@_of_one_float(torch.asinh)
def asinh(x: Tensor) -> Tensor:
    size = torch.abs(x)
    moderate = torch.log1p(size + size * size / (1 + torch.sqrt(1 + size * size)))
    return _with_sign_of(x, (size < _LARGE).where(moderate, torch.log(size) + math.log(2)))


@_of_one_float(torch.acosh)
def acosh(x: Tensor) -> Tensor:
    excess = x - 1
    moderate = torch.log1p(excess + torch.sqrt(excess) * torch.sqrt(x + 1))
    return (x < _LARGE).where(moderate, torch.log(x) + math.log(2))


@_of_one_float(torch.atanh)
def atanh(x: Tensor) -> Tensor:
    return (torch.log1p(x) - torch.log1p(-x)) / 2


@expands(torch.leaky_relu)
def leaky_relu(x: Tensor, slope: float) -> Tensor:
    wide = widened(x)
    return (wide < 0).where(wide * slope, wide).to(x.dtype)
