"""The narrowest type that holds a large constant exactly. Published weights are often 16-bit floats in a wider type."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core.elements import BFLOAT16, FLOAT16, FLOAT32, INT8, UINT8, UINT32, Array, DType
from unspool.dialects.kernel import Storage

HALF_TYPES: dict[Storage, DType] = {Storage.bf16: BFLOAT16, Storage.f16: FLOAT16}
FEWEST_TO_NARROW = 1 << 14
"""A constant with fewer elements stays in the cache, where widening it would only cost time."""
_CHECKED_AT_ONCE = 1 << 16
"""The temporaries stay in the cache, and the first piece settles it for most constants."""
CODE_BITS = {Storage.i4: 4, Storage.ui4: 4, Storage.i7: 7}
"""Codes of 7 bits lie in bytes. Without VNNI, x86 multiplies them faster than whole bytes, which could saturate."""
_CODES = {Storage.i4: (INT8, -8, 7), Storage.ui4: (UINT8, 0, 15), Storage.i7: (INT8, -64, 63)}
_LOW_HALF = 0xFFFF


def holds(storage: Storage, values: Array) -> bool:
    """Whether `storage` has every one of `values`, bit for bit."""
    if storage in _CODES:
        dtype, low, high = _CODES[storage]
        return values.dtype == dtype and bool(low <= values.min(initial=0) and values.max(initial=0) <= high)
    if values.dtype != FLOAT32:
        return False
    flat = values.ravel("K")
    pieces = (flat[start : start + _CHECKED_AT_ONCE] for start in range(0, flat.size, _CHECKED_AT_ONCE))
    if storage is Storage.bf16:
        return not any(np.bitwise_or.reduce(piece.view(UINT32)) & _LOW_HALF for piece in pieces)
    return all(map(_are_float16, pieces))


def _are_float16(values: Array) -> bool:
    """Finite ones have its range, no more digits than it, and are multiples of its least. Converting takes longer."""
    half = np.finfo(FLOAT16)
    surplus_digits = (1 << np.finfo(FLOAT32).nmant - half.nmant) - 1
    if np.bitwise_or.reduce(values.view(UINT32)) & surplus_digits or not np.abs(values).max() <= half.max:
        return False
    multiples = values / FLOAT32.type(half.smallest_subnormal)
    return bool((np.rint(multiples) == multiples).all())


def narrowest(*constants: Array) -> Storage | None:
    """One type for all of them, if there is a narrower one than their own."""
    candidates = (*HALF_TYPES, *_CODES)
    return next((storage for storage in candidates if all(holds(storage, values) for values in constants)), None)
