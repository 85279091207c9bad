"""The loops that a `#kernel.vectors` describes.

    parallel for each outer loop, and each block:
        for `unroll` iterations of the jammed loop at a time:
            for each vector along the vector loop, the last one masked:
                for each reduction loop:
                    add a term to each sum
                finish the sums, and store them

Without a reduction, `unroll` neighbouring vectors are made as one wide vector.
If the vector loop is one of the reduction's, `lane_sums.py` emits the inner loops.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, product

from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.dialects.kernel import Vectors
from unspool.passes.builders.scalars import splat
from unspool.passes.builders.summation import Summation, Sums
from unspool.passes.kernels.loop_nests import Loop, LoopNest, bound, estimate
from unspool.passes.schedules.cpu.evaluation import Evaluator
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import Indices, Span, block_of, in_sequence, iterate, likely_items
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.limits import MOST_UNROLLED, require_count, require_loops
from unspool.passes.schedules.cpu.vectors.combiners import Combiner, combiners_of
from unspool.passes.schedules.cpu.vectors.lane_sums import LaneSums
from unspool.passes.schedules.cpu.vectors.streams import leads
from unspool.passes.schedules.cpu.vectors.terms import (
    add_term,
    by_result,
    flat,
    initial_sums,
    over_window,
    unrolled_taps,
)
from unspool.passes.schedules.cpu.vectors.transposition import Transposition


def emit_vectors(frame: Frame, nest: LoopNest, vectors: Vectors, *, threads: bool) -> None:
    _check(nest, vectors)
    frame = replace(frame, leads=leads(frame, nest, nest.loop(vectors.along), vectors.unroll))
    nest = nest.without_reads()
    for numbers in vectors.loops:
        if merging := nest.numbered(numbers):
            require(len({loop.reduces for loop in merging}) == 1, "a reduction loop cannot merge with a parallel one")
            nest, _ = nest.flattened(merging)
    nest = nest.ordered(number for numbers in vectors.loops for number in numbers)

    # A loop of one iteration is not in the nest, and what the schedule says of it does not apply.
    along = nest.loop(vectors.along)
    jam = nest.loop(vectors.jam)
    across = nest.loop(vectors.across)
    slide = nest.loop(vectors.slide)
    inner = [loop for loop in (jam, across, along) if loop]
    require(len(set(inner)) == len(inner), "'along', 'jam' and 'across' must name different loops")
    require(not any(loop.reduces for loop in inner if loop is not along), "'jam' and 'across' must be parallel loops")
    require(not slide or not (slide.reduces or slide in inner), "'slide' must be a parallel loop of its own")

    lanes = Lanes(frame.target.lanes if along else 1)
    emitter = _Emitter(frame, lanes, vectors.unroll, slides=slide is not None, threads=threads)
    if along is None:
        iterate(nest.parallel, lambda at: emitter.complete([nest.bound(at)], active=1), threads=threads)
    elif slide:
        emitter.sliding(nest, slide, along, vectors.block)
    elif along.reduces:
        iterate(nest.parallel, lambda at: emitter.lane_sums.emit([nest.bound(at)], along), threads=threads)
    elif across and vectors.block:
        emitter.in_squares(nest, across, along, vectors.block)
    elif vectors.block:
        emitter.in_blocks(nest, jam, along, vectors.block)
    else:
        iterate(_outside(nest, jam, along), lambda at: emitter.sweep(nest.bound(at), jam, along), threads=threads)


def _check(nest: LoopNest, vectors: Vectors) -> None:
    listed = [number for numbers in vectors.loops for number in numbers]
    require_loops(nest, [*listed, vectors.along, vectors.jam, vectors.across, vectors.slide])
    require(len(set(listed)) == len(listed), "'loops' names a loop twice")
    require_count("unroll", vectors.unroll, MOST_UNROLLED)
    require(vectors.block != 0, "'block' must be positive")
    require(vectors.across is None or vectors.block, "'across' needs a 'block', for the side of the squares")


def _outside(nest: LoopNest, *inner: Loop | None) -> list[Loop]:
    return [loop for loop in nest.parallel if loop not in inner]


class _Emitter:
    def __init__(self, frame: Frame, lanes: Lanes, unroll: int, *, slides: bool, threads: bool) -> None:
        self._frame = frame
        self._lanes = lanes
        self._unroll = unroll
        self._slides = slides
        self._threads = threads
        self.lane_sums = LaneSums(frame, lanes, unroll, slides=slides)

    def in_blocks(self, nest: LoopNest, jam: Loop | None, along: Loop, size: int) -> None:
        cut = jam or along
        blocks = Loop.over(dims.ceildiv(cut.size, size))

        def block(at: Indices) -> None:
            span = block_of(cut.size, size, at.pop(blocks.symbol))
            part, loop = nest.bound(at).restricted(cut, *span)
            if jam:
                self.sweep(part, loop, along)
            else:
                self.sweep(part, None, loop)

        iterate([*_outside(nest, jam, along), blocks], block, threads=self._threads)

    def in_squares(self, nest: LoopNest, across: Loop, along: Loop, side: int) -> None:
        """A transposition uses all of each cache line that it touches, before that is evicted."""
        rows = Loop.over(dims.ceildiv(across.size, side))
        columns = Loop.over(dims.ceildiv(along.size, side))

        transposition = Transposition.of(self._frame, nest, along, across)

        def complete(frame: Frame, lanes: Lanes, one: LoopNest, active: Dim) -> None:
            _Emitter(frame, lanes, self._unroll, slides=False, threads=False).complete([one], active)

        def square(at: Indices) -> None:
            tall = Span(0, across.size) if rows.size == 1 else block_of(across.size, side, at[rows.symbol])
            wide = block_of(along.size, side, at[columns.symbol])
            if transposition:
                return transposition.emit(nest.bound(at), tall, wide, complete)
            part, down = nest.bound(at).restricted(across, *tall)
            part, loop = part.restricted(along, *wide)
            in_sequence([down], lambda row: self.sweep(part.bound(row), None, loop))

        # Threads share out the longer side, as the kernels before and after are likely to.
        sides = sorted([rows, columns], key=lambda loop: estimate(loop.size), reverse=True)
        iterate([*_outside(nest, across, along), *sides], square, threads=self._threads)

    def sliding(self, nest: LoopNest, slide: Loop, along: Loop, block: int | None) -> None:
        """With `block`, an item of work has that much of a parallel vector loop."""
        blocks = Loop.over(dims.ceildiv(along.size, block) if block and not along.reduces else 1)

        def line(at: Indices) -> None:
            part, loop = nest.bound(at), along
            if block and blocks.size != 1:
                part, loop = part.restricted(along, *block_of(along.size, block, at[blocks.symbol]))
            current().branch(
                dims.less(slide.size, self._unroll),
                lambda: self._in_groups(part, slide, loop, 1),
                lambda: self._in_groups(part, slide, loop, self._unroll),
            )

        # Threads share out the longer side, as a product before this does, and so find their data in their own cache.
        lines = _outside(nest, slide, along)
        is_wide = estimate(along.size) > likely_items([*lines, slide])
        iterate([blocks, *lines] if is_wide else [*lines, blocks], line, threads=self._threads)

    def _in_groups(self, nest: LoopNest, slide: Loop, along: Loop, count: int) -> None:
        """`count` neighbours at a time. The last group ends with the loop, so it may repeat a few results."""
        groups = dims.ceildiv(slide.size, count)

        def group(number: Dim) -> None:
            first = number * count
            if slide.size % count != 0:
                first = dims.minimum(first, slide.size - count)
            nests = [nest.bound({slide.symbol: first + at}) for at in range(count)]
            if along.reduces:
                self.lane_sums.emit(nests, along)
            else:
                self._sweep_vectors(nests, along, together=1)

        current().loop(0, groups, group)

    def sweep(self, nest: LoopNest, jam: Loop | None, along: Loop) -> None:
        """Every result along the jammed loop and the vector loop."""
        if jam is None:
            return self._sweep_vectors([nest], along, together=self._unroll)

        def rows(first: Dim, count: int) -> None:
            self._sweep_vectors([nest.bound({jam.symbol: first + row}) for row in range(count)], along, together=1)

        current().loop(0, jam.size // self._unroll, lambda at: rows(at * self._unroll, self._unroll))
        left = jam.size % self._unroll
        # The rows that are left go together too, if their number is known.
        step = left if isinstance(left, int) and left else 1
        current().loop(0, left // step, lambda at: rows(jam.size - left + at, step))

    def _sweep_vectors(self, nests: Sequence[LoopNest], along: Loop, *, together: int) -> None:
        lanes = self._lanes

        def vectors(first: Dim, count: int, active: Dim = lanes.count) -> None:
            indices = [lanes.of_vector(first + at) for at in range(count)]
            self.complete([nest.bound({along.symbol: index}) for nest in nests for index in indices], active)

        def several(first: Dim) -> None:
            if nests[0].reduction or together == 1:
                return vectors(first, together)
            wide = Lanes(together * lanes.count)
            for nest in nests:
                Evaluator(self._frame, wide).finish(nest.bound({along.symbol: first * lanes.count + wide.index}))

        whole = along.size // lanes.count
        together = max(min(together, dims.bounds(whole)[1]), 1)
        single = whole % together
        tail = along.size % lanes.count
        current().loop(0, whole // together, lambda at: several(at * together))
        current().loop(0, single, lambda at: vectors(whole - single + at, 1))
        current().branch(dims.less(0, tail), lambda: vectors(whole, 1, tail))

    def complete(self, nests: Sequence[LoopNest], active: Dim) -> None:
        """Reduce and store one vector of results for each of `nests`, which have no parallel loop left."""
        evaluator = Evaluator(self._frame, self._lanes, active)
        reduction = nests[0].reduction
        if reduction is None:
            for nest in nests:
                evaluator.finish(nest)
            return

        combiners = combiners_of(reduction)
        shares_lines = len(nests) > 1 and len(combiners) == 1 and combiners[0].is_extreme

        def add_taps(taps: Sequence[Indices], sums: Sums) -> Sums:
            # One evaluator serves all of them, so an element that several need is loaded once.
            inner = Evaluator(self._frame, self._lanes, active)
            if shares_lines:
                return [self._add_by_lines(inner, combiners[0], nest, taps, own) for nest, own in zip(nests, sums)]
            steps = list(product(range(len(taps)), range(len(nests))))
            if self._slides:
                steps.sort(key=sum)  # Each element is then used up at once, and needs a register only briefly.
            each = by_result(sums, reduction)
            for tap, at in steps:
                terms = add_term(inner, reduction, bound(nests[at].point, taps[tap]), each[at])
                each[at] = list(map(self._in_lanes, terms))
            return flat(each)

        first = [self._in_lanes(value) for nest in nests for value in initial_sums(evaluator, nest)]
        window = nests[0].window
        unrolled = unrolled_taps(window, slides=self._slides)
        totals = over_window(Summation.of(reduction), window, add_taps, first, unrolled=unrolled)
        for nest, reduced in zip(nests, by_result(totals, reduction)):
            evaluator.finish(nest, reduced)

    def _add_by_lines(
        self, evaluator: Evaluator, combiner: Combiner, nest: LoopNest, taps: Sequence[Indices], so_far: SSAValue
    ) -> SSAValue:
        """Each line of a window is reduced by itself, so that windows which share the line share that work too."""
        assert nest.reduction is not None
        identity = combiner.identity(so_far.type)
        outer = [loop.symbol for loop in nest.window[:-1]]
        for _, line in groupby(taps, key=lambda tap: [tap[symbol] for symbol in outer]):
            extreme = identity
            for tap in line:
                (extreme,) = evaluator.iteration(nest.reduction, bound(nest.point, tap), [extreme])
            so_far = combiner.join(so_far, self._in_lanes(extreme))
        return so_far

    def _in_lanes(self, value: SSAValue) -> SSAValue:
        return splat(value, self._lanes.vector_of(elements.element_of(value.type)))
