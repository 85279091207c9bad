"""The `affine` dialect as `scf` and `memref`. Each expression is left as an `affine.apply`, `min` or `max`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from xdsl.dialects import affine, arith, memref, vector
from xdsl.dialects.builtin import AffineMapAttr, AnyFloat, IntegerType
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstraintKind, AffineExpr, AffineMap

from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.on_demand.affine import REDUCTIONS, MaxOp
from unspool.dialects.repairs.on_demand.mixed_lists import MixedList
from unspool.passes.builders.scalars import Scalar, literal
from unspool.passes.linalg_rewrites.foreign.building import Values, index, loops, splice
from unspool.passes.linalg_rewrites.foreign.rules import expands


def _evaluated(kind: type[Operation], space: Any, expressions: Sequence[AffineExpr], operands: Values) -> SSAValue:
    """`space` is the map or the set that the expressions are from."""
    require(expressions, "its map has no result")
    indexing = AffineMapAttr(AffineMap(space.num_dims, space.num_symbols, tuple(expressions)))
    return current().value(affine.ApplyOp if len(expressions) == 1 else kind, operands, INDEX, map=indexing)


def _point(op: Any) -> list[SSAValue]:
    return [_evaluated(affine.ApplyOp, op.map.data, [subscript], op.indices) for subscript in op.map.data.results]


@expands("affine.load", "affine.vector_load")
def load(op: affine.LoadOp | affine.VectorLoadOp) -> Values:
    kind = memref.LoadOp if isinstance(op, affine.LoadOp) else vector.LoadOp
    return current().emit(kind, [op.memref, *_point(op)], op.result.type).results


@expands("affine.store", "affine.vector_store")
def store(op: affine.StoreOp | affine.VectorStoreOp) -> Values:
    kind = memref.StoreOp if isinstance(op, affine.StoreOp) else vector.StoreOp
    return current().emit(kind, [op.value, op.memref, *_point(op)]).results


@expands("affine.for")
def for_loop(op: affine.ForOp) -> Values:
    lower = op.lowerBoundMap.data
    upper = op.upperBoundMap.data
    start = _evaluated(MaxOp, lower, lower.results, op.lowerBoundOperands)
    end = _evaluated(affine.MinOp, upper, upper.results, op.upperBoundOperands)

    def iteration(point: Values, carried: Values) -> Values:
        return splice(op.body.block, [*point, *carried]).operands

    return loops([(start, end, op.step.value.data)], op.inits, iteration)


@expands("affine.if")
def branch(op: affine.IfOp) -> Values:
    space = op.condition.data
    holds = Scalar(current().condition(1))
    for constraint in space.constraints:
        difference = Scalar(_evaluated(affine.ApplyOp, space, [constraint.lhs - constraint.rhs], op.args))
        match constraint.kind:
            case AffineConstraintKind.ge:
                holds &= difference >= 0
            case AffineConstraintKind.le:
                holds &= difference <= 0
            case AffineConstraintKind.eq:
                holds &= difference.eq(0)

    def arm(region: Region) -> Values:
        return splice(region.block).operands if region.blocks else ()

    return current().branch(holds.value, lambda: arm(op.then_region), lambda: arm(op.else_region))


_ON_FLOATS: dict[str, tuple[type[Operation], float]] = {
    "addf": (arith.AddfOp, 0),
    "mulf": (arith.MulfOp, 1),
    "maximumf": (arith.MaximumfOp, -math.inf),
    "minimumf": (arith.MinimumfOp, math.inf),
    "maxnumf": (arith.MaxnumfOp, math.nan),
    "minnumf": (arith.MinnumfOp, math.nan),
}
"""The op of each reduction, and the number that changes nothing."""


def _on_integers(bits: int) -> dict[str, tuple[type[Operation], float]]:
    sign_bit = 1 << bits - 1
    return {
        "addi": (arith.AddiOp, 0),
        "muli": (arith.MuliOp, 1),
        "andi": (arith.AndIOp, -1),
        "ori": (arith.OrIOp, 0),
        "xori": (arith.XOrIOp, 0),
        "maxs": (arith.MaxSIOp, -sign_bit),
        "mins": (arith.MinSIOp, sign_bit - 1),
        "maxu": (arith.MaxUIOp, 0),
        "minu": (arith.MinUIOp, -1),
    }


def _reduction(name: str, of_type: Attribute) -> tuple[type[Operation], SSAValue]:
    known = _on_integers(of_type.bitwidth) if isinstance(of_type, IntegerType) else _ON_FLOATS
    require(name in known and isinstance(of_type, IntegerType | AnyFloat), f"it cannot reduce {of_type} by {name}")
    kind, identity = known[name]
    return kind, literal(identity, of_type)


def _bounds(kind: type[Operation], indexing: AffineMap, counts: Sequence[int], operands: Values) -> list[SSAValue]:
    groups = pairwise(accumulate(counts, initial=0))
    return [_evaluated(kind, indexing, indexing.results[first:last], operands) for first, last in groups]


@expands("affine.parallel")
def parallel(op: Any) -> Values:
    lower = op.lowerBoundsMap.data
    cut = lower.num_dims + lower.num_symbols
    starts = _bounds(MaxOp, lower, op.lowerBoundsGroups.get_values(), op.operands[:cut])
    ends = _bounds(affine.MinOp, op.upperBoundsMap.data, op.upperBoundsGroups.get_values(), op.operands[cut:])
    steps = [step.value.data for step in op.steps]
    reductions = [_reduction(REDUCTIONS[kind.value.data], found) for kind, found in zip(op.reductions, op.result_types)]

    def iteration(point: Values, so_far: Values) -> Values:
        pairs = zip(so_far, splice(op.body.block, point).operands)
        return [current().value(kind, pair, pair[0].type) for (kind, _), pair in zip(reductions, pairs)]

    identities = [identity for _, identity in reductions]
    return loops(list(zip(starts, ends, steps)), identities, iteration, is_independent=not reductions)


def _inner_sizes(op: Any, count: int) -> list[Scalar]:
    """The size for the first of `count` indices may be given, but it changes nothing."""
    sizes = MixedList(op.static_basis, op.dynamic_basis).entries
    return [Scalar(index(size)) for size in sizes[len(sizes) - count + 1 :]]


@expands("affine.linearize_index")
def linearize(op: Any) -> Values:
    position, *others = map(Scalar, op.indices)
    for size, inner in zip(_inner_sizes(op, len(op.indices)), others):
        position = position * size + inner
    return [position.value]


@expands("affine.delinearize_index")
def delinearize(op: Any) -> Values:
    """Only the first index can be negative."""
    position = Scalar(op.position)
    inner: list[SSAValue] = []
    for size in reversed(_inner_sizes(op, len(op.results))):
        quotient = Scalar(current().value(arith.FloorDivSIOp, (position.value, size.value), INDEX))
        inner.insert(0, (position - quotient * size).value)
        position = quotient
    return [position.value, *inner]
