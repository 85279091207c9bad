"""Arithmetic on each element that takes several ops."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.elements import (
    FLOAT32,
    FLOAT64,
    INT8,
    INT64,
    computed_in,
    extremes,
    is_float,
    is_narrow,
    is_unsigned,
)
from unspool.dialects.torch import Tensor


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


def comparable(x: Tensor) -> Tensor:
    """`x` in a type that has arithmetic and holds each of its values."""
    return x.to(FLOAT32 if is_float(x.dtype) else INT8) if is_narrow(x.dtype) else x


def is_nan(x: Tensor) -> Tensor:
    x = comparable(x)
    return ~x.eq(x)


def remainder(a: Tensor, b: Tensor) -> Tensor:
    """The remainder of a division that rounds down. It has the divisor's sign, even when it is zero."""
    rest = torch.fmod(a, b)
    if is_unsigned(a.dtype):
        return rest
    zero = (b < 0).where(-a.like(0), 0)
    return rest.eq(0).where(zero, ((rest < 0) ^ (b < 0)).where(rest + b, rest))


def clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return torch.fused_pointwise(_clamp, x, low, high).expand(*torch.broadcast_shapes(x.shape, low.shape, high.shape))


def _clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """A limit that is the least or the greatest value of the type needs no comparison."""
    least, greatest = extremes(x.dtype)
    if not is_everywhere(low, least):
        x = (x < low).where(low, x)
    return x if is_everywhere(high, greatest) else (x > high).where(high, x)


def is_everywhere(x: Tensor, number: float) -> bool:
    """Whether `x` is a constant that has no other number."""
    return x.array is not None and bool((x.array == number).all())


def clamped(x: Tensor, low: Tensor | None, high: Tensor | None) -> Tensor:
    """`torch.clamp`, where a limit may be left out."""
    least, greatest = extremes(x.dtype)
    return torch.clamp(x, x.like(least) if low is None else low, x.like(greatest) if high is None else high)
