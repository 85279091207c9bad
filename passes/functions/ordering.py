"""Floats as integers of the same order, for sorting, searching and comparing with thresholds."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core.elements import INT32, INT64, Array, extremes
from unspool.dialects.torch import Tensor
from unspool.passes.functions.precision import widened


def in_order(x: Tensor) -> Tensor:
    """Floats as integers of the same order and width. Both zeros are 0, and NaN is the greatest integer."""
    x = widened(x)
    bits = torch.bitcast(x, INT32 if x.dtype.itemsize == 4 else INT64)
    least, greatest = extremes(bits.dtype)
    return x.eq(x).where((bits < 0).where(least - bits, bits), greatest)


def constants_in_order(floats: Array) -> Array:
    """As `in_order`."""
    with torch.Tracer():
        return in_order(torch.constant(floats)).constant("the keys")
