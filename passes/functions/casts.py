"""Conversions that saturate, and conversions to powers of two."""

from __future__ import annotations

import ml_dtypes
import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import FLOAT32, FLOAT64, INT64, UINT8, DType, bits, is_float
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Tensor

_DOUBLE = np.finfo(np.float64)
# What is added to the mantissa of a float64 to carry into its exponent.
_ROUNDING = {"down": 0, "nearest": 1 << _DOUBLE.nmant - 1, "up": (1 << _DOUBLE.nmant) - 1}


def convert(x: Tensor, dtype: DType, saturate: bool = True, round_mode: str = "up") -> Tensor:
    """`x` as `dtype`. Only the 8-bit floats heed `saturate`: smaller ones always do it."""
    if dtype == torch.POWERS_OF_TWO:
        return _power_of_two(x, saturate, round_mode)
    if saturate and is_float(dtype) and bits(dtype) == 8:
        greatest = float(ml_dtypes.finfo(dtype).max)
        x = x if x.dtype == FLOAT64 else x.to(FLOAT32)
        x = (x > greatest).where(greatest, (x < -greatest).where(-greatest, x))
    return x.to(dtype)


def _power_of_two(x: Tensor, saturate: bool, round_mode: str) -> Tensor:
    """The exponent of `x`, read from a float64, in which no number within the type's range is subnormal."""
    validate(round_mode in _ROUNDING, f"{quoted(round_mode)} is no round_mode")
    info = ml_dtypes.finfo(torch.POWERS_OF_TWO)
    size = torch.abs(x.to(FLOAT64))
    # The limits are compared as bits: the least is subnormal in float32, where other compilers take it for 0.
    least, greatest = np.array([info.tiny, info.max], FLOAT64).view(INT64).tolist()
    word = torch.bitcast(size, INT64)
    inside = word.clamp(least, greatest)
    rounded = inside + _ROUNDING[round_mode]
    code = torch.bitwise_right_shift(rounded, rounded.like(_DOUBLE.nmant)) + (_DOUBLE.minexp - 1 - info.minexp)
    is_number = size.eq(size) if saturate else word.eq(inside)
    return torch.bitcast(is_number.where(code, 0xFF).to(UINT8), torch.POWERS_OF_TWO)


def floats_wrap(dtype: DType) -> bool:
    """Whether a float outside the range of a narrow integer wraps, rather than gives 0.

    ONNX leaves it undefined. Its node tests expect what `ml_dtypes` does, and that differs between versions.
    """
    with np.errstate(invalid="ignore"):
        return bool(np.array(257, FLOAT32).astype(dtype))
