"""Cutting loops into items of work, which threads share out."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.kernels.loop_nests import Loop, estimate, trip_count, unflattened

Indices: TypeAlias = dict[Symbol, Dim]
"""The index of each loop that is open."""

ENOUGH_ITEMS = 32
"""This many items of work spread evenly enough over the threads."""


class Span(NamedTuple):
    start: Dim
    length: Dim


def likely_items(loops: Sequence[Loop]) -> int:
    """How many iterations nested loops are likely to have. An unknown outermost size is probably a batch of one.

    That loop may run through known axes as well, such as the channels. They are the factor that its terms share.
    """
    if not loops:
        return 1
    known = math.gcd(*dims.terms(loops[0].size).values())
    return known * estimate(trip_count(loops[1:]))


def in_sequence(loops: Sequence[Loop], body: Callable[[Indices], None], outer: Indices | None = None) -> None:
    """Nest `loops` round `body`."""
    indices = outer or {}
    if not loops:
        return body(indices)
    first, *inner = loops
    current().loop(0, first.size, lambda index: in_sequence(inner, body, indices | {first.symbol: index}))


def iterate(loops: Sequence[Loop], body: Callable[[Indices], None], *, threads: bool) -> None:
    """Nest `loops` round `body`. With `threads`, enough of the outer ones become one parallel loop."""
    if not threads:
        return in_sequence(loops, body)
    count = 0
    while count < len(loops) and likely_items(loops[:count]) < ENOUGH_ITEMS:
        count += 1
    shared = loops[:count]
    current().parallel(trip_count(shared), lambda item: in_sequence(loops[count:], body, unflattened(item, shared)))


def block_size(total: Dim, most: int, unit: int = 1) -> Dim:
    """The size of the fewest, most nearly equal blocks of up to `most` that cover `total`: a multiple of `unit`."""
    units = dims.ceildiv(total, unit)
    most_units = max(most // unit, 1)
    blocks = dims.maximum(dims.ceildiv(units, most_units), 1)
    return dims.clamp(dims.ceildiv(units, blocks), 1, most_units) * unit


def block_of(total: Dim, size: Dim, index: Dim) -> Span:
    """One of the blocks of `size` that cover `total`. The last may be short."""
    start = index * size
    return Span(start, size if total % size == 0 else dims.minimum(size, total - start))


def any_block(total: Dim, size: Dim) -> Span:
    """Stands for every block, while a schedule for one is chosen."""
    return block_of(total, size, Loop.over(dims.ceildiv(total, size)).index)
