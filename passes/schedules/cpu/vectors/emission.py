"""The loops that a `#kernel.vectors` describes.

    parallel for each outer loop, and each block:
        for `unroll` iterations of the jammed loop at a time:
            for each vector along the vector loop, the last one masked:
                for each reduction loop:
                    add a term to each sum
                finish the sums, and store them

If the vector loop is one of the reduction's, it is the innermost, and its lanes are joined before the result is stored.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, product

from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.kernel import Vectors
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar, splat
from unspool.passes.kernels.loop_nests import Loop, LoopNest, bound, estimate, trip_count, unflattened
from unspool.passes.kernels.products import factors
from unspool.passes.schedules.cpu.evaluation import Evaluator
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import Indices, Span, block_of, in_sequence, iterate, likely_items
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.limits import MOST_UNROLLED, require_count, require_loops
from unspool.passes.schedules.cpu.vectors.combiners import Combiner, combiners_of
from unspool.passes.schedules.cpu.vectors.transposition import Transposition

MOST_UNROLLED_TAPS = 9
"""A 3x3 window is unrolled, so that neighbouring results share its loads. A larger one would not fit in registers."""
_LONGEST_UNROLLED_LINE = 15
"""Where a window slides, one line of it is unrolled, up to this length."""

_Sums = Sequence[SSAValue]


def emit_vectors(frame: Frame, nest: LoopNest, vectors: Vectors, *, threads: bool) -> None:
    _check(nest, vectors)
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
        iterate(nest.parallel, lambda at: emitter.reduce_lanes([nest.bound(at)], along), threads=threads)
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
                self.reduce_lanes(nests, along)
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

        whole = along.size // lanes.count
        together = max(min(together, dims.bounds(whole)[1]), 1)
        single = whole % together
        tail = along.size % lanes.count
        current().loop(0, whole // together, lambda at: vectors(at * together, together))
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

        def add_taps(taps: Sequence[Indices], sums: _Sums) -> _Sums:
            # One evaluator serves all of them, so an element that several need is loaded once.
            inner = Evaluator(self._frame, self._lanes, active)
            if len(nests) > 1 and len(combiners) == 1 and combiners[0].is_extreme:
                return [self._add_by_lines(inner, combiners[0], nest, taps, own) for nest, own in zip(nests, sums)]
            steps = list(product(range(len(taps)), range(len(nests))))
            if self._slides:
                steps.sort(key=sum)  # Each element is then used up at once, and needs a register only briefly.
            each = _by_result(sums, reduction)
            for tap, at in steps:
                terms = _add_term(inner, reduction, bound(nests[at].point, taps[tap]), each[at])
                each[at] = list(map(self._in_lanes, terms))
            return _flat(each)

        first = [self._in_lanes(value) for nest in nests for value in _initial(evaluator, nest)]
        totals = _over_window(nests[0].window, add_taps, first, unrolled=self._unrolled(nests[0].window))
        for nest, reduced in zip(nests, _by_result(totals, reduction)):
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

    def _unrolled(self, window: Sequence[Loop]) -> int:
        """How many of a window's innermost taps may be unrolled."""
        return min(estimate(window[-1].size), _LONGEST_UNROLLED_LINE) if self._slides and window else MOST_UNROLLED_TAPS

    def _in_lanes(self, value: SSAValue) -> SSAValue:
        return splat(value, self._lanes.vector_of(elements.element_of(value.type)))

    def reduce_lanes(self, nests: Sequence[LoopNest], along: Loop) -> None:
        """One result for each of `nests`, from vectors along a reduction loop whose lanes are joined at the end."""
        reduction = nests[0].reduction
        combiners = combiners_of(reduction)
        if reduction is None or not combiners:
            raise Refusal("its terms must be joined in order, so 'along' must be a parallel loop")
        identities = [each.identity(self._lanes.vector_of(each.op.results[0].type)) for each in combiners]
        others = [loop for loop in nests[0].window if loop is not along]
        if len(nests) > 1:
            totals = self._sum_together(nests, others, along, identities * len(nests))
        else:
            totals = self._sum_in_chains(nests[0], others, along, combiners, identities)
        for nest, lanes in zip(nests, _by_result(totals, reduction)):
            evaluator = Evaluator(self._frame, Lanes(1))
            initial = _initial(evaluator, nest)
            joined = list(map(Combiner.join_lanes, combiners, lanes))
            evaluator.finish(nest, list(map(Combiner.join, combiners, initial, joined)))

    def _sum_together(self, nests: Sequence[LoopNest], others: Sequence[Loop], along: Loop, sums: _Sums) -> _Sums:
        """Neighbouring results are the independent sums, and share their loads."""
        lanes = self._lanes

        def add_vector(number: Dim, sums: _Sums, active: Dim = lanes.count) -> _Sums:
            def add_taps(taps: Sequence[Indices], sums: _Sums) -> _Sums:
                evaluator = Evaluator(self._frame, lanes, active)
                for tap in taps:
                    at = tap | {along.symbol: lanes.of_vector(number)}
                    each = zip(nests, _by_result(sums, nests[0].reduction))
                    sums = _flat(_add_in_lanes(evaluator, nest, at, so_far) for nest, so_far in each)
                return sums

            return _over_window(others, add_taps, sums, unrolled=self._unrolled(others))

        whole = along.size // lanes.count
        tail = along.size % lanes.count
        most = current().loop(0, whole, lambda at, *so_far: add_vector(at, so_far), sums)
        return current().branch(dims.less(0, tail), lambda: add_vector(whole, most, tail), lambda: most)

    def _sum_in_chains(
        self, nest: LoopNest, others: Sequence[Loop], along: Loop, combiners: list[Combiner], identities: list[SSAValue]
    ) -> _Sums:
        # A chain that would get only one vector is not worth joining to the others.
        most_vectors = dims.bounds(along.size // self._lanes.count)[1]
        count = max(min(self._unroll, most_vectors // 2), 1)

        def add_row(taps: Sequence[Indices], sums: _Sums) -> _Sums:
            (tap,) = taps
            return self._add_row(nest.bound(tap), along, sums)

        chains = _by_result(_over_window(others, add_row, identities * count, unrolled=1), nest.reduction)
        while len(chains) > 1:
            chains = [*chains[2:], list(map(Combiner.join, combiners, *chains[:2]))]
        return chains[0]

    def _add_row(self, nest: LoopNest, along: Loop, sums: _Sums) -> _Sums:
        """Add every vector along a reduction loop to one of the chains of `sums`."""
        builder = current()
        lanes = self._lanes

        def add(first: Dim, sums: _Sums, active: Dim = lanes.count) -> _Sums:
            evaluator = Evaluator(self._frame, lanes, active)
            return _flat(
                _add_in_lanes(evaluator, nest, {along.symbol: lanes.of_vector(first + chain)}, so_far)
                for chain, so_far in enumerate(_by_result(sums, nest.reduction))
            )

        count = len(_by_result(sums, nest.reduction))
        whole = along.size // lanes.count
        single = whole % count
        tail = along.size % lanes.count
        sums = builder.loop(0, whole // count, lambda at, *so_far: add(at * count, so_far), sums)
        # What is left goes to the first chain.
        first, *others = _by_result(sums, nest.reduction)
        most = builder.loop(0, single, lambda at, *so_far: add(whole - single + at, so_far), first)
        finished = builder.branch(dims.less(0, tail), lambda: add(whole, most, tail), lambda: most)
        return _flat([finished, *others])


def _by_result(sums: _Sums, reduction: Nest | None) -> list[_Sums]:
    """Loops carry the sums of several results, or of several chains, as one list. Each has one for each output."""
    assert reduction is not None
    count = len(reduction.outputs)
    return [sums[start : start + count] for start in range(0, len(sums), count)]


def _flat(groups: Iterable[_Sums]) -> _Sums:
    return [value for group in groups for value in group]


def _over_window(
    loops: Sequence[Loop], add: Callable[[Sequence[Indices], _Sums], _Sums], sums: _Sums, *, unrolled: int
) -> _Sums:
    """Carry `sums` through reduction loops. `add` gets the innermost iterations together: up to `unrolled` of them."""

    def nest(loops: Sequence[Loop], outer: Indices, sums: _Sums) -> _Sums:
        taps = trip_count(loops)
        if isinstance(taps, int) and taps <= unrolled:
            return add([outer | unflattened(tap, loops) for tap in range(taps)], sums)
        first, *inner = loops
        return current().loop(0, first.size, lambda at, *so_far: nest(inner, outer | {first.symbol: at}, so_far), sums)

    return nest(loops, {}, sums)


def _initial(evaluator: Evaluator, nest: LoopNest) -> list[SSAValue]:
    reduction = nest.reduction
    assert reduction is not None
    indices = reduction.indices(len(reduction.inputs), nest.point)
    return [evaluator.element(output, indices) for output in reduction.outputs]


def _add_in_lanes(evaluator: Evaluator, nest: LoopNest, at: Indices, so_far: _Sums) -> _Sums:
    """Add a vector of terms to the vectors of partial results. Lanes that are not active stay as they are."""
    assert nest.reduction is not None
    values = _add_term(evaluator, nest.reduction, bound(nest.point, at), so_far)
    mask = evaluator.accesses.mask()
    if mask is None:
        return values
    return [Scalar(mask).where(Scalar(new), Scalar(old)).value for new, old in zip(values, so_far)]


def _add_term(evaluator: Evaluator, reduction: Nest, point: Shape, so_far: _Sums) -> list[SSAValue]:
    """One iteration of a reduction. A product of floats and its addition become one instruction."""
    pair = factors(reduction)
    if pair is None or not all(elements.is_float(factor.dtype) for factor in pair):
        return evaluator.iteration(reduction, point, so_far)
    a, b = (evaluator.element(reduction.inputs[operand], reduction.indices(operand, point)) for operand, *_ in pair)
    return [Scalar(a).fma(Scalar(b), Scalar(so_far[0])).value]
