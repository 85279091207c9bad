"""The schedule for every stage that is no matrix product: vectors along one loop, threads along the outer ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xdsl.dialects import arith, vector
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Symbol
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.tuning import loop_order
from unspool.passes.tuning.evaluation import Evaluator, Frame, Lanes
from unspool.passes.tuning.kernels import Loop, Stage, bound, estimate, unflattened
from unspool.passes.tuning.products import factors

_CHAINS = 4
"""Independent sums, enough to hide the latency of an addition."""
_MOST_UNROLLED_TAPS = 9
_VECTORS_PER_ITEM = 64
"""An item of work that is cut from a long loop touches about a page of each buffer."""


class _Combiner(NamedTuple):
    kind: str
    identity: Callable[[elements.DType], Any]


def _least(dtype: elements.DType) -> Any:
    return elements.extremes(dtype)[0]


def _greatest(dtype: elements.DType) -> Any:
    return elements.extremes(dtype)[1]


_COMBINERS: dict[type[Operation], _Combiner] = {
    **dict.fromkeys((arith.AddfOp, arith.AddiOp), _Combiner("add", lambda _: 0)),
    **dict.fromkeys((arith.MulfOp, arith.MuliOp), _Combiner("mul", lambda _: 1)),
    arith.MaximumfOp: _Combiner("maximumf", _least),
    arith.MinimumfOp: _Combiner("minimumf", _greatest),
    arith.MaxSIOp: _Combiner("maxsi", _least),
    arith.MinSIOp: _Combiner("minsi", _greatest),
    arith.MaxUIOp: _Combiner("maxui", lambda _: 0),
    arith.MinUIOp: _Combiner("minui", lambda _: -1),
    arith.AndIOp: _Combiner("and", lambda _: -1),
    arith.OrIOp: _Combiner("or", lambda _: 0),
}


def _combining_op(nest: Nest | None) -> Any:
    """The op that joins each term to the result so far, if the terms may be joined in any order."""
    if nest is None or len(nest.outputs) != 1:
        return None
    block = nest.op.body.block
    op = yielded(block)[0].owner
    return op if type(op) in _COMBINERS and block.args[-1].get_user_of_unique_use() is op else None


def emit_vectorized(frame: Frame, stage: Stage, threads: bool, unroll: bool = True) -> None:
    stage, lanes = loop_order.merged(frame, stage), Lanes(frame.target.lanes)
    along = loop_order.vector_loop(frame, stage, lanes, may_reduce=_combining_op(stage.reduction) is not None)
    outer = [loop for loop in loop_order.in_memory_order(frame, stage) if loop != along]
    emitter = _Emitter(frame, lanes if along else Lanes(1), unroll)
    jam = emitter.loop_to_jam(stage, outer, along)
    across = loop_order.loop_across(frame, stage, along) if along and threads and not stage.reduction else None
    stage, outer = replace(stage, reads=()), [loop for loop in outer if loop != jam]
    if along is None:
        loop_order.iterate(outer, lambda at: emitter.complete([stage.bound(at)], 1), threads)
    elif along.reduces:
        loop_order.iterate(outer, lambda at: emitter.reduce_lanes(stage.bound(at), along), threads)
    elif across:
        emitter.in_squares(stage, [loop for loop in outer if loop != across], across, along)
    elif threads and loop_order.likely_items(outer) < loop_order.ENOUGH_ITEMS:
        emitter.in_blocks(stage, outer, jam, along)
    else:
        loop_order.iterate(outer, lambda at: emitter.sweep(stage.bound(at), jam, along), threads)


class _Emitter:
    def __init__(self, frame: Frame, lanes: Lanes, unroll: bool) -> None:
        self.frame, self.lanes, self.unroll = frame, lanes, unroll

    def loop_to_jam(self, stage: Stage, outer: Sequence[Loop], along: Loop | None) -> Loop | None:
        """The loop along which neighbouring results share weights or a sliding window, so are best made together."""
        if not (self.unroll and outer and along and not along.reduces and stage.reduction):
            return None
        return outer[-1] if len(stage.reduction.op.results) == 1 and estimate(outer[-1].size) >= _CHAINS else None

    def in_blocks(self, stage: Stage, outer: list[Loop], jam: Loop | None, along: Loop) -> None:
        """Too few outer iterations to share between threads: cut the next loop into blocks as well."""
        cut, unit = (jam, _CHAINS) if jam else (along, self.lanes.count)
        work = estimate(dims.product(loop.size for loop in stage.loops if loop != cut))
        size = unit * max(_VECTORS_PER_ITEM * self.lanes.count * loop_order.likely_items(outer) // (work * unit), 1)
        if stage.reduction and not jam and estimate(cut.size) >= 4 * size:
            size *= 2
        blocks = Loop.over(dims.ceildiv(cut.size, size))

        def block(at: dict[Symbol, Dim]) -> None:
            start, count = loop_order.block_of(cut.size, size, at.pop(blocks.symbol))
            part, loop = stage.bound(at).restricted(cut, start, count)
            self.sweep(part, loop if jam else None, along if jam else loop)

        loop_order.iterate([*outer, blocks], block, threads=True)

    def in_squares(self, stage: Stage, outer: list[Loop], across: Loop, along: Loop) -> None:
        """A transposition uses all of each cache line that it touches, before that is evicted."""
        rows, columns = (Loop.over(dims.ceildiv(loop.size, loop_order.SQUARE)) for loop in (across, along))

        def square(at: dict[Symbol, Dim]) -> None:
            tall = loop_order.block_of(across.size, loop_order.SQUARE, at.pop(rows.symbol))
            wide = loop_order.block_of(along.size, loop_order.SQUARE, at.pop(columns.symbol))
            part, down = stage.bound(at).restricted(across, *tall)
            part, loop = part.restricted(along, *wide)
            loop_order.iterate([down], lambda row: self.sweep(part.bound(row), None, loop), threads=False)

        loop_order.iterate([*outer, rows, columns], square, threads=True)

    def sweep(self, stage: Stage, jam: Loop | None, along: Loop) -> None:
        """Every result along the jammed loop and the vector loop."""
        if jam is None:
            return self._sweep_vectors([stage], along, _CHAINS if stage.reduction and self.unroll else 1)

        def rows(first: Dim, count: int) -> None:
            self._sweep_vectors([stage.bound({jam.symbol: first + at}) for at in range(count)], along, 1)

        left = jam.size % _CHAINS
        current().loop(0, jam.size // _CHAINS, lambda at: rows(at * _CHAINS, _CHAINS))
        step = left if isinstance(left, int) and left else 1
        current().loop(0, left // step, lambda at: rows(jam.size - left + at, step))

    def _sweep_vectors(self, stages: Sequence[Stage], along: Loop, together: int) -> None:
        count, builder = self.lanes.count, current()

        def vectors(first: Dim, number: int, active: Dim) -> None:
            indices = [(first + at) * count + self.lanes.index for at in range(number)]
            self.complete([stage.bound({along.symbol: index}) for stage in stages for index in indices], active)

        whole, done = along.size // count, 0
        together = max(min(together, dims.bounds(whole)[1]), 1)
        for number in dict.fromkeys((together, 1)):
            builder.loop(0, (whole - done) // number, lambda at: vectors(done + at * number, number, count))  # noqa: B023
            done = whole - whole % number  # type: ignore[assignment]
        tail = along.size % count
        builder.branch(dims.less(0, tail), lambda: vectors(whole, 1, tail))

    def _evaluator(self, stage: Stage, active: Dim) -> Evaluator:
        return Evaluator(self.frame, stage.kernel, self.lanes, active)

    def complete(self, stages: Sequence[Stage], active: Dim) -> None:
        """Reduce and store one vector of results for each of `stages`, which have no parallel loop left."""
        evaluator, nest, reduced = self._evaluator(stages[0], active), stages[0].reduction, []
        if nest is not None:
            count = len(nest.outputs)

            def step(inner: Evaluator, at: dict[Symbol, Dim], so_far: Sequence[SSAValue]) -> list[SSAValue]:
                return [
                    splat(value, so_far[0].type)
                    for position, stage in enumerate(stages)
                    for value in _iteration(inner, nest, bound(stage.point, at), so_far[position * count :][:count])
                ]

            start = [value for stage in stages for value in _initial(evaluator, stage)]
            start = [splat(value, evaluator.vector_of(elements.element_of(value.type))) for value in start]
            flat = self._over_window(stages[0], stages[0].window, {}, start, active, step)
            reduced = [flat[at : at + count] for at in range(0, len(flat), count)]
        for position, stage in enumerate(stages):
            evaluator.finish(stage, reduced[position] if reduced else ())

    def _over_window(
        self,
        stage: Stage,
        loops: Sequence[Loop],
        outer: dict[Symbol, Dim],
        so_far: Sequence[SSAValue],
        active: Dim,
        step: Callable[[Evaluator, dict[Symbol, Dim], Sequence[SSAValue]], Sequence[SSAValue]],
    ) -> Sequence[SSAValue]:
        taps = dims.product(loop.size for loop in loops)
        if isinstance(taps, int) and taps <= (_MOST_UNROLLED_TAPS if self.unroll else 1):
            evaluator = self._evaluator(stage, active)
            for tap in range(taps):
                so_far = step(evaluator, outer | unflattened(tap, loops), so_far)
            return so_far

        def body(index: Dim, *carried: SSAValue) -> Sequence[SSAValue]:
            return self._over_window(stage, loops[1:], outer | {loops[0].symbol: index}, carried, active, step)

        return current().loop(0, loops[0].size, body, so_far)

    def reduce_lanes(self, stage: Stage, along: Loop) -> None:
        """One result, from vectors along a reduction loop whose lanes are joined at the end."""
        nest, builder, count = stage.reduction, current(), self.lanes.count
        assert nest is not None
        kind = type(_combining_op(nest))
        element = elements.element_of(nest.outputs[0].type)
        identity = literal(_COMBINERS[kind].identity(elements.dtype_of(element)), elements.vector_type(element, count))
        whole, tail = along.size // count, along.size % count
        chains = max(min(_CHAINS if self.unroll else 1, dims.bounds(whole)[1] // 2), 1)

        def add(at: dict[Symbol, Dim], first: Dim, sums: Sequence[SSAValue], active: Dim) -> list[SSAValue]:
            evaluator, updated = self._evaluator(stage, active), []
            for position, so_far in enumerate(sums):
                point = bound(stage.point, at | {along.symbol: (first + position) * count + self.lanes.index})
                (value,) = _iteration(evaluator, nest, point, [so_far])
                mask = evaluator.mask()
                updated.append(value if mask is None else Scalar(mask).where(Scalar(value), Scalar(so_far)).value)
            return updated

        def row(_: Evaluator, at: dict[Symbol, Dim], sums: Sequence[SSAValue]) -> Sequence[SSAValue]:
            sums = builder.loop(0, whole // chains, lambda v, *s: add(at, v * chains, s, count), sums)
            first = builder.loop(
                0, whole % chains, lambda v, s: add(at, whole - whole % chains + v, [s], count), sums[:1]
            )
            return [*builder.branch(dims.less(0, tail), lambda: add(at, whole, first, tail), lambda: first), *sums[1:]]

        others = [loop for loop in stage.window if loop != along]
        sums = list(
            _Emitter(self.frame, self.lanes, False)._over_window(stage, others, {}, [identity] * chains, count, row)
        )
        while len(sums) > 1:
            sums = [*sums[2:], builder.value(kind, sums[:2], identity.type)]
        joining = vector.CombiningKindAttr(vector.CombiningKindFlag(_COMBINERS[kind].kind))
        reassociate = (
            {"fastmath": arith.FastMathFlagsAttr([arith.FastMathFlag.REASSOC])}
            if kind in (arith.AddfOp, arith.MulfOp)
            else {}
        )
        total = builder.value(vector.ReductionOp, sums, element, kind=joining, **reassociate)
        evaluator = Evaluator(self.frame, stage.kernel, Lanes(1))
        evaluator.finish(stage, [builder.value(kind, (*_initial(evaluator, stage), total), element)])


def _initial(evaluator: Evaluator, stage: Stage) -> list[SSAValue]:
    nest = stage.reduction
    assert nest is not None
    return [evaluator.element(output, nest.indices(len(nest.inputs), stage.point)) for output in nest.outputs]


def _iteration(evaluator: Evaluator, nest: Nest, point: dims.Shape, so_far: Sequence[SSAValue]) -> list[SSAValue]:
    pair = factors(nest)
    if pair is None or not elements.is_float(pair[0].dtype):
        return evaluator.iteration(nest, point, so_far)
    a, b = (Scalar(evaluator.element(nest.inputs[f.operand], nest.indices(f.operand, point))) for f in pair)
    return [a.fma(b, Scalar(so_far[0])).value]
