"""A reduction whose vectors lie along one of its own loops.

for each other reduction loop:
    for each vector along the loop, the last one masked:
        add its terms, lane by lane, to one of several independent sums
join the sums and their lanes, and store the result
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from unspool.dialects.core import dims
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import Refusal
from unspool.passes.builders.scalars import Scalar
from unspool.passes.builders.summation import Summation, Sums
from unspool.passes.kernels.loop_nests import Loop, LoopNest, bound
from unspool.passes.schedules.cpu.evaluation import Evaluator
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.items import Indices
from unspool.passes.schedules.cpu.lanes import Lanes
from unspool.passes.schedules.cpu.vectors.combiners import Combiner, combiners_of
from unspool.passes.schedules.cpu.vectors.terms import (
    add_term,
    by_result,
    flat,
    initial_sums,
    over_window,
    unrolled_taps,
)


class LaneSums:
    def __init__(self, frame: Frame, lanes: Lanes, unroll: int, *, slides: bool) -> None:
        self._frame = frame
        self._lanes = lanes
        self._unroll = unroll
        self._slides = slides

    def emit(self, nests: Sequence[LoopNest], along: Loop) -> None:
        """One result for each of `nests`, from vectors along a reduction loop whose lanes are joined at the end."""
        reduction = nests[0].reduction
        combiners = combiners_of(reduction)
        if reduction is None or not combiners:
            raise Refusal("its terms must be joined in order, so 'along' must be a parallel loop")
        identities = [each.identity(self._lanes.vector_of(each.op.results[0].type)) for each in combiners]
        others = [loop for loop in nests[0].window if loop is not along]
        summation = Summation.of(reduction)
        if len(nests) > 1:
            totals = self._sum_together(summation, nests, others, along, identities * len(nests))
        else:
            # An open size may turn out to be tiny, and loops that make no trip would then take most of the time.
            is_one_vector = 0 if others or dims.is_static(along.size) else dims.at_least(self._lanes.count, along.size)
            totals = current().branch(
                is_one_vector,
                lambda: self._one_vector(nests[0], along, identities),
                lambda: self._sum_in_chains(summation, nests[0], others, along, combiners, identities),
            )
        for nest, lanes in zip(nests, by_result(totals, reduction)):
            evaluator = Evaluator(self._frame, Lanes(1))
            initial = initial_sums(evaluator, nest)
            joined = list(map(Combiner.join_lanes, combiners, lanes))
            evaluator.finish(nest, list(map(Combiner.join, combiners, initial, joined)))

    def _one_vector(self, nest: LoopNest, along: Loop, identities: Sums) -> Sums:
        evaluator = Evaluator(self._frame, self._lanes, along.size)
        return _add_in_lanes(evaluator, nest, {along.symbol: self._lanes.index}, identities)

    def _sum_together(
        self, summation: Summation, nests: Sequence[LoopNest], others: Sequence[Loop], along: Loop, sums: Sums
    ) -> Sums:
        """Neighbouring results are the independent sums, and share their loads."""
        lanes = self._lanes

        def add_vector(number: Dim, sums: Sums, active: Dim = lanes.count) -> Sums:
            def add_taps(taps: Sequence[Indices], sums: Sums) -> Sums:
                evaluator = Evaluator(self._frame, lanes, active)
                for tap in taps:
                    at = tap | {along.symbol: lanes.of_vector(number)}
                    each = zip(nests, by_result(sums, nests[0].reduction))
                    sums = flat(_add_in_lanes(evaluator, nest, at, so_far) for nest, so_far in each)
                return sums

            return over_window(summation, others, add_taps, sums, unrolled=unrolled_taps(others, slides=self._slides))

        whole = along.size // lanes.count
        tail = along.size % lanes.count
        each = summation.roundings([loop.size for loop in others])
        most = summation.over([whole], lambda at, so_far: add_vector(at[0], so_far), sums, each)
        return current().branch(dims.less(0, tail), lambda: add_vector(whole, most, tail), lambda: most)

    def _sum_in_chains(
        self,
        summation: Summation,
        nest: LoopNest,
        others: Sequence[Loop],
        along: Loop,
        combiners: list[Combiner],
        identities: list[SSAValue],
    ) -> Sums:
        # A chain that would get only one vector is not worth joining to the others.
        most_vectors = dims.bounds(along.size // self._lanes.count)[1]
        count = max(min(self._unroll, most_vectors // 2), 1)

        def add_row(taps: Sequence[Indices], sums: Sums) -> Sums:
            (tap,) = taps
            return self._add_row(summation, nest.bound(tap), along, sums)

        each = summation.roundings([along.size // self._lanes.count // count])
        sums = over_window(summation, others, add_row, identities * count, unrolled=1, each=each)
        chains = by_result(sums, nest.reduction)
        while len(chains) > 1:
            chains = [*chains[2:], list(map(Combiner.join, combiners, *chains[:2]))]
        return chains[0]

    def _add_row(self, summation: Summation, nest: LoopNest, along: Loop, sums: Sums) -> Sums:
        """Add every vector along a reduction loop to one of the chains of `sums`."""
        builder = current()
        lanes = self._lanes

        def add(first: Dim, sums: Sums, active: Dim = lanes.count) -> Sums:
            evaluator = Evaluator(self._frame, lanes, active)
            return flat(
                _add_in_lanes(evaluator, nest, {along.symbol: lanes.of_vector(first + chain)}, so_far)
                for chain, so_far in enumerate(by_result(sums, nest.reduction))
            )

        count = len(by_result(sums, nest.reduction))
        whole = along.size // lanes.count
        single = whole % count
        tail = along.size % lanes.count
        sums = summation.over([whole // count], lambda at, so_far: add(at[0] * count, so_far), sums)
        # What is left goes to the first chain.
        first, *others = by_result(sums, nest.reduction)
        most = builder.loop(0, single, lambda at, *so_far: add(whole - single + at, so_far), first)
        finished = builder.branch(dims.less(0, tail), lambda: add(whole, most, tail), lambda: most)
        return flat([finished, *others])


def _add_in_lanes(evaluator: Evaluator, nest: LoopNest, at: Indices, so_far: Sums) -> Sums:
    """Add a vector of terms to the vectors of partial results. Lanes that are not active stay as they are."""
    assert nest.reduction is not None
    values = add_term(evaluator, nest.reduction, bound(nest.point, at), so_far)
    mask = evaluator.accesses.mask()
    if mask is None:
        return values
    return [Scalar(mask).where(Scalar(new), Scalar(old)).value for new, old in zip(values, so_far)]
