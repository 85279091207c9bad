"""Conversions of the types that processors do not compute in, by integer arithmetic on the byte that holds one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import ml_dtypes
import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import elements
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT8, INT32, INT64, UINT8, DType, is_float, is_narrow
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions.casts import floats_wrap

_SINGLE = np.finfo(np.float32)


@dataclass(frozen=True)
class _Format:
    """The layout of a small float type. Its codes are those of positive numbers."""

    sign_bit: int
    mantissa_bits: int
    least_exponent: int
    """That of the least normal number."""
    greatest: int
    overflow: int
    """What a number beyond the greatest becomes: infinity, NaN, or the greatest where the type has neither."""
    nan: int
    has_infinity: bool
    has_negative_zero: bool
    """If not, its code is the type's only NaN."""


@cache
def _format(dtype: DType) -> _Format:
    info = ml_dtypes.finfo(dtype)
    special = np.array([info.max, np.inf, np.nan, -0.0], FLOAT32).astype(dtype)
    greatest, overflow, nan, negative_zero = map(int, special.view(UINT8))
    has_infinity = bool(np.isinf(special[1]))
    return _Format(info.bits - 1, info.nmant, info.minexp, greatest, overflow, nan, has_infinity, negative_zero != 0)


def _decode_float(x: Scalar) -> Scalar:
    code = x.bitcast(UINT8).to(INT32)
    if x.dtype == torch.POWERS_OF_TWO:
        # The code is float32's exponent field; its least value is subnormal there.
        value = code.eq(0).where(1 << (_SINGLE.nmant - 1), code << _SINGLE.nmant).bitcast(FLOAT32)
        return code.eq(0xFF).where(np.nan, value)
    layout = _format(x.dtype)
    magnitude = code & (1 << layout.sign_bit) - 1
    rebias = (layout.least_exponent - _SINGLE.minexp) << _SINGLE.nmant
    normal = ((magnitude << _SINGLE.nmant - layout.mantissa_bits) + rebias).bitcast(FLOAT32)
    subnormal = magnitude.to(FLOAT32) * 2.0 ** (layout.least_exponent - layout.mantissa_bits)
    value = (magnitude < 1 << layout.mantissa_bits).where(subnormal, normal)
    if layout.nan > layout.greatest:
        value = (magnitude > layout.greatest if layout.has_negative_zero else code.eq(layout.nan)).where(np.nan, value)
    if layout.has_infinity:
        value = magnitude.eq(layout.overflow).where(np.inf, value)
    return code.ne(magnitude).where(-value, value)


def _encode_float(x: Scalar, dtype: DType) -> Scalar:
    """Rounds to nearest even. A float64 is rounded straight from its own bits, because rounding twice can be wrong."""
    x = x if x.dtype == FLOAT64 else x.to(FLOAT32)
    layout = _format(dtype)
    source = np.finfo(x.dtype)
    integer = INT64 if x.dtype == FLOAT64 else INT32
    size = abs(x)
    dropped = source.nmant - layout.mantissa_bits
    bits = size.bitcast(integer)
    rounded = (bits + ((bits >> dropped) & 1) + ((1 << dropped - 1) - 1)) >> dropped
    normal = rounded - ((layout.least_exponent - source.minexp) << layout.mantissa_bits)
    # Floats as large as this are as far apart as the subnormal numbers, so adding it rounds to one of them.
    anchor = np.array(2.0 ** (layout.least_exponent + dropped), x.dtype)
    subnormal = (size + float(anchor)).bitcast(integer) - int(anchor.view(integer))
    code = (size < 2.0**layout.least_exponent).where(subnormal, normal)
    code = x.ne(x).where(layout.nan, (code > layout.greatest).where(layout.overflow, code))
    negative = x.bitcast(integer) < 0
    if not layout.has_negative_zero:
        negative = negative & code.ne(0) & code.ne(layout.nan)
    return negative.where(code ^ 1 << layout.sign_bit, code).to(UINT8).bitcast(dtype)


def _decode_integer(x: Scalar) -> Scalar:
    spare = 8 - elements.bits(x.dtype)
    return x.bitcast(UINT8 if elements.is_unsigned(x.dtype) else INT8) << spare >> spare


def converted(x: Scalar, dtype: DType) -> Scalar:
    """`x` as `dtype`, where either may be narrow."""
    if is_narrow(x.dtype):
        x = _decode_float(x) if is_float(x.dtype) else _decode_integer(x)
    if not is_narrow(dtype):
        return x.to(dtype)
    if is_float(dtype):
        return _encode_float(x, dtype)
    if is_float(x.dtype):
        x = x.widened()
        low, high = elements.extremes(INT32 if floats_wrap(dtype) else dtype)
        x = ((x > low - 1) & (x < high + 1)).where(x, 0)
    return (x.to(UINT8) & (1 << elements.bits(dtype)) - 1).bitcast(dtype)
