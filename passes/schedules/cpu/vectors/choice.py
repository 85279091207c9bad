"""Chooses the order of a nest's loops, which of them merge, and which to vectorise."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from unspool.dialects.core import dims
from unspool.dialects.kernel import Vectors
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Read, estimate, trip_count
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import ENOUGH_ITEMS, likely_items
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.strides import are_contiguous, in_memory_order, is_one_access
from unspool.passes.schedules.cpu.vectors.combiners import Combiner

_CHAINS = 4
"""Independent sums, enough to hide the latency of an addition."""
_SQUARE = 16
"""The side of a square of elements that a transposition finishes before it moves on: whole cache lines both ways."""
_MOST_UNBLOCKED = 16384
"""A plane of up to this many elements stays in cache however it is walked."""
_HORIZONTAL_COST = 8
"""What it costs to reduce the lanes of one vector, in vector loads."""
_LANES_PER_LOAD = 2
"""A gather fetches about this many lanes in the time of one vector load."""
_VECTORS_PER_ITEM = 64
"""An item of work that is cut from a long loop touches about a page of each buffer."""


def choose_vectors(frame: Frame, nest: LoopNest, *, threads: bool) -> Vectors:
    """With `threads`, the nest is a whole kernel. Without, it runs inside one item of another schedule."""
    nest = _merged(frame, nest)
    parallel = in_memory_order(frame, nest)
    along = _vector_loop(frame, nest, parallel)
    in_order = Vectors(loops=tuple(loop.numbers for loop in (*parallel, *nest.window)))
    if along is None:
        return in_order

    vectors = replace(in_order, along=along.number, unroll=_CHAINS if nest.reduction else 1)
    if along.reduces:
        return vectors
    outer = [loop for loop in parallel if loop is not along]
    jam = _loop_to_jam(nest, outer)
    if jam:
        vectors = replace(vectors, jam=jam.number)
        outer.remove(jam)
    if not threads:
        return vectors

    if not nest.reduction and (across := _loop_across(frame, nest, along)):
        return replace(vectors, across=across.number, block=_SQUARE)
    if likely_items(outer) < ENOUGH_ITEMS:
        return replace(vectors, block=_block(frame, nest, outer, jam, along))
    return vectors


def _merged(frame: Frame, nest: LoopNest) -> LoopNest:
    """The nest with every run of contiguous loops as one."""
    while not frame.kernel.body.uses_indices:
        neighbours = (*pairwise(in_memory_order(frame, nest)), *pairwise(nest.window))
        pair = next((pair for pair in neighbours if are_contiguous(frame, nest.accesses, *pair)), None)
        if pair is None:
            break
        nest, _ = nest.flattened(pair)
    return nest


def _vector_loop(frame: Frame, nest: LoopNest, parallel: list[Loop]) -> Loop | None:
    """The loop whose vectors cost the fewest loads and stores for each result; None if scalars cost fewer."""
    lanes = Lanes(frame.target.lanes)
    terms = estimate(trip_count(nest.window)) if nest.reduction else 0
    per_term: list[dims.Dim] = []
    per_result: list[dims.Dim] = []
    for access in nest.accesses:
        is_reduced = isinstance(access, Read) and access.reduced
        (per_term if is_reduced else per_result).append(frame.offset(access))

    def cost_of_step(offsets: list[dims.Dim], loop: Loop | None) -> float:
        """Its accesses, and as much again as one for its arithmetic."""
        gathers = sum(not is_one_access(offset, loop, lanes) for offset in offsets) if loop else 0
        return 1 + len(offsets) - gathers + gathers * lanes.count / _LANES_PER_LOAD

    def cost(loop: Loop | None) -> float:
        length = estimate(loop.size) if loop else 1
        steps_per_element = -(-length // lanes.count) / length
        summing = terms * cost_of_step(per_term, loop) * steps_per_element
        if loop and loop.reduces:
            return summing + cost_of_step(per_result, loop) + _HORIZONTAL_COST
        return summing + cost_of_step(per_result, loop) * steps_per_element

    # Of equal costs the first wins, so inner loops come first.
    window = nest.window if Combiner.of(nest.reduction) else []
    return min([*reversed(parallel), *reversed(window), None], key=cost)


def _loop_to_jam(nest: LoopNest, outer: list[Loop]) -> Loop | None:
    """The loop along which neighbouring results share weights or a sliding window, so are best made together."""
    if not outer or not nest.reduction or len(nest.reduction.outputs) > 1:
        return None
    return outer[-1] if estimate(outer[-1].size) >= _CHAINS else None


def _loop_across(frame: Frame, nest: LoopNest, along: Loop) -> Loop | None:
    """In a transposition, the loop that is contiguous in an access which vectors `along` cross by long strides."""
    for offset in map(frame.offset, nest.accesses):
        step = dims.stride(offset, along.symbol)
        if step is not None and abs(estimate(step)) >= _SQUARE:
            contiguous = (loop for loop in nest.parallel if dims.stride(offset, loop.symbol) == 1)
            return next((loop for loop in contiguous if estimate(loop.size * along.size) > _MOST_UNBLOCKED), None)
    return None


def _block(frame: Frame, nest: LoopNest, outer: list[Loop], jam: Loop | None, along: Loop) -> int:
    """The outer loops have too few iterations to share between threads, so the next one is cut into blocks."""
    cut = jam or along
    unit = _CHAINS if jam else frame.target.lanes
    work_per_unit = unit * estimate(trip_count(loop for loop in nest.loops if loop is not cut))
    wanted_work = _VECTORS_PER_ITEM * frame.target.lanes * likely_items(outer)
    size = unit * max(wanted_work // work_per_unit, 1)
    if nest.reduction and not jam and estimate(cut.size) >= _CHAINS * size:
        return 2 * size  # There are still blocks to share, and each has independent sums.
    return size
