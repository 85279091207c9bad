"""Whether integer arithmetic on sizes may wrap. A `Dim` is an exact integer, and an element of a tensor is not."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Symbol
from unspool.dialects.core.elements import INT32, INT64, DType

_ORDINARY_SIZE = 2**10
"""What wraps even for sizes up to this, such as a hash, is no size."""
_LARGEST_SIZE_IN_INT32 = 2**30
"""What the rewrites assume of a size that a model casts to int32. TensorFlow's exports cast every size."""
_LARGEST_FACTOR = 2**24
"""With a larger constant factor, or a third power, int64 wraps for tensors that fit in memory."""


def fits(entry: Dim, dtype: DType) -> Dim:
    limits = np.iinfo(dtype)
    return dims.all_of(dims.at_least(entry, limits.min), dims.at_least(limits.max, entry))


def _fits_for_sizes_up_to(largest: int, entry: Dim, dtype: DType) -> bool:
    sizes = [symbol for symbol in dims.symbols(entry) if symbol.low >= 0 and symbol.high > largest]
    smaller: dict[Symbol, Dim] = {size: Symbol(size.name, min(size.low, largest), largest).dim for size in sizes}
    return fits(dims.substitute(entry, smaller), dtype) == 1


def is_possible(entry: Dim, dtype: DType) -> bool:
    """Whether `entry` might wrap, with each size in it within the limit that the rewrites assume."""
    return not _fits_for_sizes_up_to(_LARGEST_SIZE_IN_INT32, entry, dtype)


def is_likely(entry: Dim, dtype: DType) -> bool:
    """Whether `entry` wraps for inputs that people have."""
    if dtype == INT32:
        return not _fits_for_sizes_up_to(_ORDINARY_SIZE, entry, dtype)
    if dtype != INT64 or fits(entry, dtype) == 1:
        return False
    for factors, coefficient in dims.terms(entry).items():
        largest = _LARGEST_FACTOR if factors else dims.INT64_MAX // 2
        if abs(coefficient) > largest or any(factors.count(factor) > 2 for factor in factors):
            return True
    return False
