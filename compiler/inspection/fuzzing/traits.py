"""Element types, and what a recipe may ask of a value."""

from __future__ import annotations

import numpy as np

from unspool.inspection.fuzzing.cases import Value

F16 = np.dtype("float16")
F32 = np.dtype("float32")
F64 = np.dtype("float64")
I8 = np.dtype("int8")
U8 = np.dtype("uint8")
I16 = np.dtype("int16")
I32 = np.dtype("int32")
I64 = np.dtype("int64")
BOOL = np.dtype("bool")


def is_float(value: Value) -> bool:
    return value.dtype in (F32, F64)


def is_number(value: Value) -> bool:
    return value.dtype not in (BOOL, F16)


def is_exact(value: Value) -> bool:
    return value.exact


def is_finite(value: Value) -> bool:
    return value.always(np.isfinite)


def has_no_nan(value: Value) -> bool:
    return value.always(lambda array: array == array)


def is_filled(value: Value) -> bool:
    return value.always(np.size)


def has_axes(value: Value) -> bool:
    return value.rank > 0


def on_quarters(value: Value) -> bool:
    """Sums and products of these are exact in any order."""
    return value.exact and value.always(lambda a: ~np.isfinite(a) | ((a * 4 == np.round(a * 4)) & (np.abs(a) <= 16)))
