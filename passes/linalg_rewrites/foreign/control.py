"""Other control flow, as `scf.for` and `scf.if`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import memref, scf, tensor
from xdsl.ir import Region

from unspool.dialects.core.builder import current
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_rewrites.foreign.building import Values, loops, splice
from unspool.passes.linalg_rewrites.foreign.rules import expands


@expands("scf.forall")
def forall(op: Any) -> Values:
    """Iterations may run in any order, so each can insert its slices before the next one starts."""

    def iteration(point: Values, outputs: Values) -> Values:
        in_parallel = splice(op.body.block, [*point, *outputs])
        latest = {output: output for output in outputs}
        for update in in_parallel.regions[0].ops:
            source, output, *window = update.operands
            operands = [source, latest[output], *window]
            latest[output] = current().value(tensor.InsertSliceOp, operands, output.type, **update.properties)
        return list(latest.values())

    limits = list(zip(*(limit.entries for limit in op.limits)))
    return loops(limits, op.outputs, iteration, is_independent=True)


@expands("scf.parallel")
def parallel_reduction(op: scf.ParallelOp) -> Values | None:
    """The thread pool runs only loops that have no result."""
    if not op.results:
        return None

    def iteration(point: Values, so_far: Values) -> Values:
        reduce = splice(op.body.block, point)
        steps = zip(reduce.regions, so_far, reduce.operands, strict=True)
        return [splice(region.block, [total, term]).operands[0] for region, total, term in steps]

    return loops(list(zip(op.lowerBound, op.upperBound, op.step)), op.initVals, iteration)


@expands("scf.index_switch")
def switch(op: scf.IndexSwitchOp) -> Values:
    """Each `scf.if` halves the cases, so that many of them do not nest deeply. The default is one more."""
    chosen = Scalar(op.arg)
    regions = [op.default_region, *op.case_regions]
    number = chosen.like(0)
    for position, case in enumerate(op.cases.get_values(), start=1):
        number = chosen.eq(case).where(position, number)

    def among(first: int, candidates: Sequence[Region]) -> Values:
        if len(candidates) == 1:
            return splice(candidates[0].block).operands
        half = len(candidates) // 2
        is_early = (number < first + half).value
        return current().branch(
            is_early, lambda: among(first, candidates[:half]), lambda: among(first + half, candidates[half:])
        )

    return among(0, regions)


@expands("memref.alloca_scope")
def scope(op: memref.AllocaScopeOp) -> Values:
    """What it allocates then lasts until the function returns."""
    return splice(op.scope.block).operands
