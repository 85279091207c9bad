"""Chooses the order of a nest's loops, which of them merge, and which to vectorise."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import pairwise

from xdsl.dialects.builtin import i8

from unspool.dialects.core import dims, elements
from unspool.dialects.core.dims import Dim
from unspool.dialects.kernel import Vectors, in_order
from unspool.passes.kernels.loop_nests import Loop, LoopNest, Read, estimate, trip_count
from unspool.passes.schedules.cpu.accesses import MOST_SHUFFLED
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import ENOUGH_ITEMS, block_size, likely_items
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.strides import are_contiguous, in_memory_order, is_one_access
from unspool.passes.schedules.cpu.vectors.combiners import combiners_of
from unspool.passes.schedules.cpu.vectors.streams import streamed_weights
from unspool.passes.schedules.cpu.vectors.terms import MOST_UNROLLED_TAPS
from unspool.passes.schedules.cpu.vectors.transposition import Transposition

_CHAINS = 4
"""Independent sums, enough to hide the latency of an addition."""
_WIDTHS = (4, 2)
"""Four vectors of floats are one register of bytes."""
_FEWEST_JAMMED_GROUPS = 4
_SQUARE = 16
"""The side of a square of elements that a transposition finishes before it moves on: whole cache lines both ways."""
_MOST_UNBLOCKED = 16384
"""A plane of up to this many elements stays in cache however it is walked."""
_HORIZONTAL_COST = 8
"""What it costs to reduce the lanes of one vector, in vector loads."""
_LANES_PER_LOAD = 2
"""A gather fetches about this many lanes in the time of one vector load."""
_SHUFFLES_PER_LOAD = 2
"""So many shuffles take the time of one vector load."""
_MOST_SLIDING = 8
"""So many neighbouring results hide the latency of two multiply-add units, and leave registers for a line of taps."""
_VECTORS_PER_ITEM = 64
"""An item of work that is cut from a long loop touches about a page of each buffer."""


def choose_vectors(frame: Frame, nest: LoopNest, *, threads: bool) -> Vectors:
    """With `threads`, the nest is a whole kernel. Without, it runs inside one item of another schedule."""
    nest = _merged(frame, nest)
    parallel = in_memory_order(frame, nest)
    along = _vector_loop(frame, nest, parallel)
    plain = Vectors(loops=tuple(loop.numbers for loop in (*parallel, *nest.window)))
    if transposition := _transposition(frame, nest, parallel, along):
        side = _VECTORS_PER_ITEM * frame.target.lanes if transposition.interleaves else _SQUARE
        return replace(plain, along=transposition.along.number, across=transposition.across.number, block=side)
    if along is None:
        return plain
    if sliding := _sliding(frame, nest, parallel, along, threads=threads):
        return sliding

    vectors = replace(plain, along=along.number, unroll=_CHAINS if nest.reduction else _width(frame, nest, along))
    if weights := streamed_weights(frame, nest):
        return _streaming(frame, nest, vectors, parallel, weights, threads=threads)
    if along.reduces:
        return vectors
    outer = [loop for loop in parallel if loop is not along]
    # Threads could share out only the jammed loop's groups, of which there must be a few.
    is_too_short = threads and likely_items(outer) < _CHAINS * _FEWEST_JAMMED_GROUPS
    jam = None if is_too_short else _loop_to_jam(nest, outer)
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


def _width(frame: Frame, nest: LoopNest, along: Loop) -> int:
    """How many vectors an elementwise nest makes as one.

    Bytes are narrowed in fewer steps if they fill a register, and the long chains that round to them overlap.
    """
    made = (value for op in frame.kernel.body.roles for value in op.results)
    if not any(elements.element_of(value.type) == i8 for value in made):
        return 1
    lanes = Lanes(frame.target.lanes)
    guards = (guard for read in nest.reads for guard in read.guards)
    if along.symbol in dims.symbols(*guards) or not all(
        is_one_access(frame.offset(x), along, lanes) for x in nest.accesses
    ):
        return 1
    vectors = dims.bounds(along.size)[1] // lanes.count
    return next((width for width in _WIDTHS if width <= vectors), 1)


def _streaming(
    frame: Frame, nest: LoopNest, vectors: Vectors, parallel: list[Loop], weights: Read, *, threads: bool
) -> Vectors:
    """The weights are read in runs that are as long as can be, and all rows use them while they are in the cache."""
    moving = dims.symbols(*weights.indices)
    order = sorted(parallel, key=lambda loop: loop.symbol not in moving)
    vectors = replace(vectors, loops=tuple(loop.numbers for loop in (*order, *nest.window)))
    if vectors.along == nest.window[0].number:
        return vectors
    together = frame.target.registers // 2
    return replace(vectors, unroll=together, block=together * frame.target.lanes if threads else None)


def _merged(frame: Frame, nest: LoopNest) -> LoopNest:
    """The nest with every run of contiguous loops as one."""
    while not frame.kernel.body.uses_indices:
        neighbours = (*pairwise(in_memory_order(frame, nest)), *pairwise(nest.window))
        pair = next((pair for pair in neighbours if are_contiguous(frame, nest.accesses, *pair)), None)
        if pair is None:
            break
        nest, _ = nest.flattened(pair)
    return nest


def _gathered_terms(frame: Frame, nest: LoopNest) -> list[Read]:
    """What a reduction reads at computed indices, as far as it is known which loops move those."""
    body = frame.kernel.body
    if not nest.reduction or not body.gathered:
        return []
    uses = body.indexing.uses_at(nest.reduction, nest.point)
    reads = (read for use in uses for read in body.gathers(use.value, use.indices))
    return [Read(read.tensor, in_order(read.indices, frame.kernel.order(read.tensor)), reduced=True) for read in reads]


class _Costs:
    """What a nest's loads and stores cost for each result, in vector loads."""

    def __init__(self, frame: Frame, nest: LoopNest) -> None:
        self._lanes = Lanes(frame.target.lanes)
        self._terms = estimate(trip_count(nest.window)) if nest.reduction else 0
        self._per_term = [frame.offset(read) for read in (*nest.reads, *_gathered_terms(frame, nest)) if read.reduced]
        self._per_result = [frame.offset(read) for read in nest.reads if not read.reduced]
        self._stores = [frame.offset(store) for store in nest.stores]

    def _access(self, offset: Dim, loop: Loop | None) -> float:
        return 1 if loop is None or is_one_access(offset, loop, self._lanes) else self._lanes.count / _LANES_PER_LOAD

    def _load(self, offset: Dim, loop: Loop | None) -> float:
        """A short stride is a load and a shuffle for each vector that it spans."""
        cost = self._access(offset, loop)
        step = dims.stride(offset, loop.symbol) if loop else None
        if isinstance(step, int) and 0 < abs(step) <= MOST_SHUFFLED:
            return min(cost, abs(step) * (1 + 1 / _SHUFFLES_PER_LOAD))
        return cost

    def _step(self, reads: list[Dim], loop: Loop | None) -> float:
        """Its loads, and as much again as one for its arithmetic."""
        return 1 + sum(self._load(offset, loop) for offset in reads)

    def _finish(self, loop: Loop | None) -> float:
        return self._step(self._per_result, loop) + sum(self._access(offset, loop) for offset in self._stores)

    def _steps_per_element(self, loop: Loop | None) -> float:
        length = estimate(loop.size) if loop else 1
        return -(-length // self._lanes.count) / length

    def along(self, loop: Loop | None) -> float:
        """With vectors along `loop`, or with scalars."""
        steps = self._steps_per_element(loop)
        summing = self._terms * self._step(self._per_term, loop) * steps
        if loop and loop.reduces:
            return summing + self._finish(loop) + _HORIZONTAL_COST
        return summing + self._finish(loop) * steps

    def transposed(self, transposition: Transposition) -> float:
        filled = 1 if transposition.interleaves else self._steps_per_element(transposition.across) * self._lanes.count
        shuffles = math.log2(self._lanes.count) * filled
        summing = self._terms * self._step(self._per_term, transposition.along)
        step = summing + self._step(self._per_result, transposition.along) + 1 + shuffles / _SHUFFLES_PER_LOAD
        return step * self._steps_per_element(transposition.along)


def _vector_loop(frame: Frame, nest: LoopNest, parallel: list[Loop]) -> Loop | None:
    """The loop whose vectors cost the fewest loads and stores for each result; None if scalars cost fewer."""
    # Of equal costs the first wins, so inner loops come first.
    window = nest.window if combiners_of(nest.reduction) else []
    return min([*reversed(parallel), *reversed(window), None], key=_Costs(frame, nest).along)


def _transposition(frame: Frame, nest: LoopNest, parallel: list[Loop], best: Loop | None) -> Transposition | None:
    """If that costs no more than vectors along the `best` loop do."""
    if nest.reduction and not _gathered_terms(frame, nest):
        return None  # Its sums would wait for each other, where gathered terms have enough to do meanwhile.
    if not nest.reduction and frame.kernel.body.gathered:
        return None  # What it reads at computed indices has no known cost.
    costs = _Costs(frame, nest)
    candidates = (Transposition.of(frame, nest, along, parallel[-1]) for along in reversed(parallel[:-1]))
    cheapest = min(filter(None, candidates), key=costs.transposed, default=None)
    return cheapest if cheapest and costs.transposed(cheapest) <= costs.along(best) else None


def _sliding(frame: Frame, nest: LoopNest, parallel: list[Loop], along: Loop, *, threads: bool) -> Vectors | None:
    """If neighbouring results have overlapping windows, several are made together, a line of taps at a time."""
    if not nest.reduction or len(nest.reduction.outputs) > 1:
        return None
    outer = [loop for loop in parallel if loop is not along]
    taps = [loop for loop in nest.window if loop is not along]
    moved_together = [dims.symbols(index) for read in nest.reads if read.reduced for index in read.indices]
    pairs = ((loop, tap) for loop in reversed(outer) for tap in taps if {loop.symbol, tap.symbol} in moved_together)
    slide, tap = next(pairs, (None, None))
    if slide is None or tap is None or estimate(slide.size) < _CHAINS:
        return None
    is_small_window = estimate(trip_count(nest.window)) <= MOST_UNROLLED_TAPS
    if is_small_window and estimate(slide.size) > 2 * _MOST_SLIDING:
        return None  # On a large image it is bound by memory, and does better with a few results at a time.
    window = [*(loop for loop in nest.window if loop is not tap), tap]
    count = estimate(block_size(slide.size, _MOST_SLIDING)) if isinstance(slide.size, int) else _MOST_SLIDING
    loops = tuple(loop.numbers for loop in (*parallel, *window))
    vectors = Vectors(loops, along.number, unroll=count, slide=slide.number)
    outer.remove(slide)
    if not threads or along.reduces or likely_items(outer) >= ENOUGH_ITEMS // 2:
        return vectors
    parts = -(-ENOUGH_ITEMS // 2 // likely_items(outer))
    lanes = frame.target.lanes
    return replace(vectors, block=max(-(-estimate(along.size) // (parts * lanes)), _CHAINS) * lanes)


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
    work_per_unit = unit * estimate(trip_count(loop for loop in nest.loops if loop not in (cut, *outer)))
    wanted_work = _VECTORS_PER_ITEM * frame.target.lanes
    size = unit * max(wanted_work // work_per_unit, 1)
    if nest.reduction and not jam and estimate(cut.size) >= _CHAINS * size:
        return 2 * size  # There are still blocks to share, and each has independent sums.
    return size
