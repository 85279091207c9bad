"""What a decision may say. It can come from text that was edited by hand, so emission checks it."""

from __future__ import annotations

from collections.abc import Iterable

from unspool.dialects.core.errors import require
from unspool.passes.kernels.loop_nests import LoopNest

MOST_UNROLLED = 32
"""The code grows with the height of a tile and with an unroll factor. No processor has more vector registers."""
LONGEST_BLOCK = 1 << 16
"""Scratch memory grows with the rows of a block. This is far more than any cache holds."""


def require_count(name: str, count: int, most: int) -> None:
    require(1 <= count <= most, f"'{name}' must be from 1 to {most}, not {count}")


def require_loops(nest: LoopNest, numbers: Iterable[int | None]) -> None:
    count = len(nest.point)
    for number in numbers:
        require(number is None or number < count, f"it has no loop {number}: its {count} loops count from 0")
