"""What the addresses of a nest say about its loops."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.kernels.loop_nests import Access, Loop, LoopNest, estimate
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.lanes import Lanes

_LARGE_SIZE = 1 << 20
"""Stands for an unknown size when strides are ordered; it is still large after any downsampling."""


def are_contiguous(frame: Frame, accesses: Sequence[Access], outer: Loop, inner: Loop) -> bool:
    """Whether every access steps through the two loops as it would through one."""
    for access in accesses:
        offset = frame.offset(access)
        step = dims.stride(offset, inner.symbol)
        if step is None or dims.stride(offset, outer.symbol) != step * inner.size:
            return False
        if dims.symbols(*access.guards) & {outer.symbol, inner.symbol}:
            return False
    return True


def in_memory_order(frame: Frame, nest: LoopNest) -> list[Loop]:
    """The parallel loops, ending with the one that moves the stores least."""
    offset = frame.offset(nest.stores[0])
    origin = {loop.symbol: 0 for loop in nest.loops}
    first = dims.substitute(offset, origin)

    def step(loop: Loop) -> int:
        moved = dims.substitute(offset, origin | {loop.symbol: 1}) - first
        return abs(estimate(dims.substitute(moved, dict.fromkeys(dims.symbols(moved), _LARGE_SIZE))))

    return sorted(nest.parallel, key=step, reverse=True)


def is_one_access(offset: Dim, loop: Loop, lanes: Lanes) -> bool:
    """Whether a vector along `loop` is contiguous at `offset`, or one element, rather than a gather."""
    in_vectors = dims.substitute(offset, {loop.symbol: lanes.of_vector(Symbol("vector").dim)})
    return dims.stride(in_vectors, lanes.symbol) in (0, 1)
