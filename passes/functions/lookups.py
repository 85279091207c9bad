"""Finding elements in a table that is known at compile time."""

from __future__ import annotations

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core.elements import INT64, Array, is_float
from unspool.dialects.torch import Tensor
from unspool.passes.functions.ordering import constants_in_order, in_order

_MOST_GAPS = 4
_ALWAYS_DENSE = 4096
"""Keys get a slot for each integer of their range, if that is at most this and `_MOST_GAPS` for each key."""


def position_in(keys: Array, x: Tensor) -> Tensor:
    """For each element, the position of the last key that equals it, or else the number of keys. NaN equals NaN."""
    missing = len(keys)
    if not missing:
        return torch.full(x.shape, torch.constant(0, INT64))
    if is_float(x.dtype):
        keys = constants_in_order(keys.astype(x.dtype))
        x = in_order(x)
    x = x.to(INT64)
    ordered, from_the_end = np.unique(keys.astype(INT64)[::-1], return_index=True)
    positions = missing - 1 - from_the_end

    low = int(ordered[0])
    high = int(ordered[-1])
    if high - low < _ALWAYS_DENSE + _MOST_GAPS * len(ordered):
        slots = np.full(high - low + 2, missing, INT64)
        slots[ordered - low] = positions
        return torch.index(torch.constant(slots), [((x >= low) & (x <= high)).where(x - low, len(slots) - 1)])

    # Bisection, in a table whose last key is repeated up to a power of two.
    steps = (len(ordered) - 1).bit_length()
    ordered, positions = (np.pad(column, (0, 2**steps - len(column)), "edge") for column in (ordered, positions))
    table = torch.constant(ordered)
    at = torch.full(x.shape, x.like(0))
    for step in reversed(range(steps)):
        further = at + 2**step
        at = (torch.index(table, [further]) <= x).where(further, at)
    return torch.index(table, [at]).eq(x).where(torch.index(torch.constant(positions, INT64), [at]), missing)
