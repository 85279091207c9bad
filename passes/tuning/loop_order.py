"""What the addresses of a stage say about its loops: which merge, and which to vectorise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.tuning.evaluation import Frame, Lanes
from unspool.passes.tuning.kernels import Loop, Read, Stage, Store, estimate, unflattened

ENOUGH_ITEMS = 32
"""This many items of work spread evenly enough over the threads."""
SQUARE = 16
"""The side of a square of elements that a transposition finishes before it moves on: whole cache lines both ways."""
_MOST_UNBLOCKED = 16384
"""A plane of up to this many elements stays in cache however it is walked."""
_LARGE_SIZE = 1 << 20
"""Stands for an unknown size when strides are ordered; it is still large after any downsampling."""
_HORIZONTAL_COST = 8
"""What it costs to reduce the lanes of one vector, in vector loads."""


def accesses(stage: Stage) -> list[Read | Store]:
    return [*stage.reads, *stage.stores]


def are_contiguous(frame: Frame, found: Sequence[Read | Store], outer: Loop, inner: Loop) -> bool:
    """Whether every access steps through the two loops as it would through one."""
    for access in found:
        offset = frame.offset(access)
        step, jump = dims.stride(offset, inner.symbol), dims.stride(offset, outer.symbol)
        guarded = dims.symbols(*access.guards) if isinstance(access, Read) else frozenset()
        if step is None or jump != step * inner.size or not guarded.isdisjoint((outer.symbol, inner.symbol)):
            return False
    return True


def in_memory_order(frame: Frame, stage: Stage) -> list[Loop]:
    """The parallel loops, ending with the one that moves the stores least."""
    offset = frame.offset(stage.stores[0])
    origin = {loop.symbol: 0 for loop in stage.loops}

    def step(loop: Loop) -> int:
        moved = dims.substitute(offset, origin | {loop.symbol: 1}) - dims.substitute(offset, origin)
        return abs(estimate(dims.substitute(moved, dict.fromkeys(dims.symbols(moved), _LARGE_SIZE))))

    return sorted(stage.parallel, key=step, reverse=True)


def merged(frame: Frame, stage: Stage) -> Stage:
    """The stage with every run of contiguous loops as one."""
    while not stage.kernel.uses_indices:
        pairs = (*pairwise(in_memory_order(frame, stage)), *pairwise(stage.window))
        pair = next((pair for pair in pairs if are_contiguous(frame, accesses(stage), *pair)), None)
        if pair is None:
            break
        stage, _ = stage.flattened(pair)
    return stage


def is_one_access(offset: Dim, loop: Loop, lanes: Lanes) -> bool:
    """Whether a vector along `loop` is contiguous at `offset`, or one element, rather than a gather."""
    in_vectors = dims.substitute(offset, {loop.symbol: Symbol("vector").dim * lanes.count + lanes.index})
    return dims.stride(in_vectors, lanes.symbol) in (0, 1)


def vector_loop(frame: Frame, stage: Stage, lanes: Lanes, may_reduce: bool) -> Loop | None:
    """The loop whose vectors cost the fewest loads and stores for each result; None if scalars cost fewer."""
    window = estimate(dims.product(loop.size for loop in stage.window))
    offsets = [(frame.offset(access), isinstance(access, Read) and access.reduced) for access in accesses(stage)]

    def cost(loop: Loop | None) -> float:
        costs = {True: 1.0, False: 1.0}
        for offset, reduced in offsets:
            costs[reduced] += 1 if loop is None or is_one_access(offset, loop, lanes) else lanes.count / 2
        share = -(-estimate(loop.size) // lanes.count) / estimate(loop.size) if loop else 1
        inner = window * costs[True] * share if stage.reduction else 0
        return inner + (costs[False] + _HORIZONTAL_COST if loop and loop.reduces else costs[False] * share)

    candidates = [*reversed(in_memory_order(frame, stage)), *(reversed(stage.window) if may_reduce else ()), None]
    return min(candidates, key=cost)


def loop_across(frame: Frame, stage: Stage, along: Loop) -> Loop | None:
    """In a transposition, the loop that is contiguous in an access which vectors `along` cross by long strides."""
    for offset in map(frame.offset, accesses(stage)):
        step = dims.stride(offset, along.symbol)
        if step is not None and abs(estimate(step)) >= SQUARE:
            found = (loop for loop in stage.parallel if dims.stride(offset, loop.symbol) == 1)
            return next((loop for loop in found if estimate(loop.size * along.size) > _MOST_UNBLOCKED), None)
    return None


def likely_items(loops: Sequence[Loop]) -> int:
    """How many iterations nested loops are likely to have. An unknown outermost size is probably a batch of one."""
    return estimate(dims.product(loop.size for at, loop in enumerate(loops) if at or isinstance(loop.size, int)))


def iterate(loops: Sequence[Loop], body: Callable[[dict[Symbol, Dim]], None], threads: bool) -> None:
    """Nest `loops` round `body`. With `threads`, enough of the outer ones become one parallel loop."""

    def nest(rest: Sequence[Loop], binding: dict[Symbol, Dim]) -> None:
        if rest:
            current().loop(0, rest[0].size, lambda index: nest(rest[1:], binding | {rest[0].symbol: index}))
        else:
            body(binding)

    if not threads:
        return nest(loops, {})
    count = next((n for n in range(len(loops)) if likely_items(loops[:n]) >= ENOUGH_ITEMS), len(loops))
    items = dims.product(loop.size for loop in loops[:count])
    current().parallel(items, lambda item: nest(loops[count:], unflattened(item, loops[:count])))


def block_size(total: Dim, most: int, unit: int = 1) -> Dim:
    """The size of the fewest, most nearly equal blocks of up to `most` that cover `total`: a multiple of `unit`."""
    units = dims.ceildiv(total, unit)
    return (
        dims.clamp(
            dims.ceildiv(units, dims.maximum(dims.ceildiv(units, max(most // unit, 1)), 1)), 1, max(most // unit, 1)
        )
        * unit
    )


def block_of(total: Dim, size: Dim, index: Dim) -> tuple[Dim, Dim]:
    """The start and the length of a block."""
    return index * size, size if total % size == 0 else dims.minimum(size, total - index * size)
