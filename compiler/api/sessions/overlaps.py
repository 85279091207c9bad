"""Which bound outputs can be written straight over bound inputs."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

Pairs: TypeAlias = tuple[tuple[str, str], ...]
"""The names of an output and of the input that it may be written over."""


class Extent(NamedTuple):
    """Where a bound value lies."""

    start: int
    end: int
    form: tuple[np.dtype, tuple[int, ...]] | None
    """The type and the shape, if the array can be updated where it is."""


_ANYWHERE = Extent(0, 1 << 64, None)


def extent_of(value: object) -> Extent | None:
    """None if the value has no memory that an output could share."""
    if value is None or type(value) in (bool, int, float):
        return None
    if not isinstance(value, np.ndarray):
        return _ANYWHERE  # A list, or another library's tensor, may hold any other value's memory.
    if not value.size:
        return None
    if not value.flags.carray:
        return Extent(*byte_bounds(value), None)
    start = value.ctypes.data
    return Extent(start, start + value.nbytes, (value.dtype, value.shape))


def in_place_pairs(inputs: Mapping[str, Extent | None], outputs: Mapping[str, Extent | None]) -> Pairs:
    """Each output that is bound to the very array of an input, whose memory nothing else that is bound shares."""
    owners = {extent: name for name, extent in inputs.items() if extent and extent.form}
    same = [(name, extent) for name, extent in outputs.items() if extent and extent in owners]
    if not same:
        return ()
    extents = [extent for extent in (*inputs.values(), *outputs.values()) if extent]
    starts = sorted([extent.start for extent in extents])
    ends = sorted([extent.end for extent in extents])

    def sharers(extent: Extent) -> int:
        """Those that start before its end, but for those that end before its start."""
        return bisect_left(starts, extent.end) - bisect_right(ends, extent.start)

    return tuple(sorted((name, owners[extent]) for name, extent in same if sharers(extent) == 2))
