"""How a tensor is held in TOSA, which has no unsigned types, no 64-bit ones, and at most six axes.

An unsigned integer is held less half of its range. That keeps the order, so moving, comparing and pooling need no
conversion, and a quantised tensor only has another zero point. What is computed in 64 bits is held in 32.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import (
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    Array,
    DType,
    extremes,
)
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Tensor

MOST_AXES = 6
"""This limit and the next two are those of the specification's level 8K."""
MOST_OPERANDS = 64
LONGEST_WINDOW = 8192

UINT16 = np.dtype(np.uint16)

_TOO_WIDE = "it has a constant that does not fit in TOSA's 32 bits"
_HELD_AS = {
    **{dtype: dtype for dtype in (BOOL, INT8, INT16, INT32, FLOAT16, BFLOAT16, FLOAT32)},
    UINT8: INT8,
    UINT16: INT16,
    INT64: INT32,
    FLOAT64: FLOAT32,
}


def held_as(dtype: DType) -> DType:
    require(dtype in _HELD_AS, f"TOSA has no {dtype}")
    return _HELD_AS[dtype]


def offset_of(dtype: DType) -> int:
    """What is held for 0."""
    return extremes(held_as(dtype))[0] if dtype in (UINT8, UINT16) else 0


def held(array: Array) -> Array:
    """The ends of int64 stand for "no limit", and so become those of int32."""
    dtype = held_as(array.dtype)
    if array.dtype == INT64:
        require_32_bits(array[~np.isin(array, extremes(INT64))])
        return np.asarray(np.clip(array, *extremes(INT32)), dtype)
    if array.dtype == FLOAT64:
        # A series with such terms is one that needs the digits of float64 too.
        sizes = np.abs(array[np.isfinite(array) & (array != 0)])
        limits = np.finfo(np.float32)
        require(bool(((sizes >= limits.tiny) & (sizes <= limits.max)).all()), _TOO_WIDE)
        return array.astype(dtype)
    offset = offset_of(array.dtype)
    return np.asarray(array.astype(INT32) + offset, dtype) if offset else array


def require_32_bits(integers: Array) -> None:
    require(np.array_equal(integers, integers.astype(INT32)), _TOO_WIDE)


def around(x: Tensor, axis: int) -> Tensor:
    """`x` with one axis for all before `axis`, and one for all after it."""
    return x.reshape(dims.product(x.shape[:axis]), x.shape[axis], dims.product(x.shape[axis + 1 :]))


def along_axis(x: Tensor, axis: int, function: Callable[[Tensor, int], Tensor]) -> Tensor:
    """`function(x, axis)`, which changes only that axis, at any rank."""
    if x.rank <= MOST_AXES:
        return function(x, axis)
    y = function(around(x, axis), 1)
    return y.reshape(*torch.replaced(x.shape, axis, y.shape[1]))
