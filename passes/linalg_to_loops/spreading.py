"""The `spread-loops` pass: loops whose iterations are marked as independent get threads or vectors.

scf.for %row = 0 to %rows {                     scf.parallel (%row) = (0) to (%rows) {
  scf.for %i = 0 to 100 {                         scf.for %i = 0 to 96 step 16 { vector.load ... }
    memref.load ...                       =>      scf.for %i = 96 to 100 { memref.load ... }
  } {unspool.independent}                       }
} {unspool.independent}
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.context import Context
from xdsl.dialects import arith, func, memref, scf, vector
from xdsl.dialects.builtin import ModuleOp, ShapedType, i1
from xdsl.ir import Block, Region, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import elements
from unspool.dialects.core.builder import INDEX, Builder, current, integer
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.core.walking import all_ops
from unspool.passes.analysis.shapes import yielded
from unspool.passes.builders.scalars import Scalar, in_lanes, shaped_like, splat
from unspool.passes.linalg_builder.structured import INDEPENDENT
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.rewriting.remarks import Topic, remark
from unspool.passes.targets.attribute import target_of


@dataclass(frozen=True)
class SpreadLoops(ModulePass):
    """Give vectors to each innermost `scf.for` that is marked `unspool.independent`, and threads to the others."""

    name = "spread-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        lanes = target_of(op).lanes
        loops = [inner for inner in all_ops(op) if isinstance(inner, scf.ForOp) and INDEPENDENT in inner.attributes]
        for loop in loops:
            del loop.attributes[INDEPENDENT]
            with Builder() as builder:
                builder.before(loop)
                try:
                    require(loop.lb.type == INDEX, "it does not count with an index")
                    if any(inner.regions for inner in loop.body.ops):
                        _share_between_threads(loop)
                    else:
                        _vectorize(loop, lanes)
                except Refusal as refusal:
                    remark(loop, Topic.SCALAR, str(refusal))


def _share_between_threads(loop: scf.ForOp) -> None:
    require(not loop.results, "each iteration hands something to the next")
    require(not any(isinstance(op, func.CallOp) for op in all_ops(loop)), "it calls a function, which has the threads")
    body = loop.detach_region(loop.body)
    assert body.block.last_op is not None
    erase(body.block.last_op)
    with current().inside(body.block):
        current().insert(scf.ReduceOp())
    current().insert(scf.ParallelOp([loop.lb], [loop.ub], [loop.step], body))
    erase(loop)


def _vectorize(loop: scf.ForOp, lanes: int) -> None:
    """A loop over whole vectors goes in front, and `loop` is left with the rest."""
    builder = current()
    step = loop.step.owner
    require(isinstance(step, arith.ConstantOp) and step.value == integer(1, INDEX), "its step is not 1")
    _require_flags(loop)
    counters = _counters(loop)

    first = Scalar(loop.lb)
    end = (first + (Scalar(loop.ub) - first).maximum(0) / lanes * lanes).value
    flags = [splat(flag, elements.vector_type(i1, lanes)) for flag in loop.iter_args]
    types = [flag.type for flag in flags]
    block = Block(arg_types=[INDEX, *types])
    with builder.inside(block):
        builder.emit(scf.YieldOp, _in_vectors(loop.body.block, block.args, counters, lanes))
    operands = [loop.lb, end, builder.index(lanes), *flags]
    whole = builder.insert(scf.ForOp.create(operands=operands, result_types=types, regions=[Region(block)]))
    loop.operands = [end, loop.ub, loop.step, *(Scalar(flag).in_any_lane().value for flag in whole.results)]


def _require_flags(loop: scf.ForOp) -> None:
    """All that it may carry is whether something has happened in any iteration, for which the order does not matter."""
    for flag, following in zip(loop.body.block.args[1:], yielded(loop.body.block)):
        only_joins = flag.get_user_of_unique_use() is following.owner and following.has_one_use()
        is_flag = flag.type == i1 and isinstance(following.owner, arith.OrIOp) and only_joins
        require(is_flag, "each iteration hands something to the next")


def _counters(loop: scf.ForOp) -> set[SSAValue]:
    """The indices that grow by one with each iteration. It refuses unless they alone move the accesses."""
    index, *flags = loop.body.block.args
    counters: set[SSAValue] = {index}
    varying: set[SSAValue] = {index, *flags}
    *body, _ = loop.body.ops
    for op in body:
        moving = [value for value in op.operands if value in varying]
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            is_consecutive = op.indices and op.indices[-1] in counters and varying.isdisjoint(op.indices[:-1])
            is_shared = isinstance(op, memref.LoadOp) and not moving
            require(is_consecutive or is_shared, "its accesses are not consecutive")
        elif isinstance(op, arith.AddiOp) and len(moving) == 1 and moving[0] in counters:
            counters.add(op.result)
        else:
            is_scalar = not any(isinstance(value.type, ShapedType) for value in (*op.operands, *op.results))
            require(is_scalar and op.name.startswith(("arith.", "math.")), f"its {op.name} has no vector form")
        if moving:
            varying.update(op.results)
    return counters


def _in_vectors(body: Block, arguments: Sequence[SSAValue], counters: set[SSAValue], lanes: int) -> list[SSAValue]:
    """Build the body for a vector of iterations, and return what it yields. A counter stands for its first lane."""
    known: dict[SSAValue, SSAValue] = dict(zip(body.args, arguments))

    def in_each_lane(value: SSAValue) -> SSAValue:
        if value not in counters:
            return known.get(value, value)
        steps = current().constant(elements.dense(np.arange(lanes), elements.vector_type(INDEX, lanes)))
        return (Scalar(known[value]) + Scalar(steps)).value

    builder = current()
    *ops, end = body.ops
    for op in ops:
        firsts = [known.get(value, value) for value in op.operands]
        if isinstance(op, memref.StoreOp):
            stored = splat(in_each_lane(op.value), elements.vector_type(i1, lanes))
            builder.emit(vector.StoreOp, [stored, *firsts[1:]])
        elif isinstance(op, memref.LoadOp) and not counters.isdisjoint(op.indices):
            known[op.res] = builder.value(vector.LoadOp, firsts, elements.vector_type(op.res.type, lanes))
        else:
            operands = in_lanes(*map(in_each_lane, op.operands)) if counters.isdisjoint(op.results) else firsts
            types = [shaped_like(operands[0].type, scalar) if operands else scalar for scalar in op.result_types]
            known.update(zip(op.results, builder.emit(type(op), operands, *types, **op.properties).results))
    return [known[value] for value in end.operands]
