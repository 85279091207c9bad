"""The `linalg-to-plain-loops` pass: the lowering of every structured op that no schedule has claimed.

scf.parallel over the leading loops that index every output:
    scf.for over the rest of those:
        scf.for over the other loops, carrying the sums if each iteration adds to the same element:
            the op's body
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import BroadcastOp, ReduceOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.passes import ModulePass

from unspool.dialects.core import dims
from unspool.dialects.core.builder import Builder
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import Refusal
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.summation import Summation, Sums
from unspool.passes.linalg_rewrites.generics import generalize
from unspool.passes.linalg_to_loops.buffers import for_each, load, nested_loops, remove_unread_buffers, store
from unspool.passes.linalg_to_loops.legality import check_loops_stage, has_tensors
from unspool.passes.rewriting.dead_code import erase


@dataclass(frozen=True)
class LinalgToPlainLoops(ModulePass):
    """Turn each linalg op on memrefs into scalar loops, then check that only ops of the `loops` stage are left."""

    name = "linalg-to-plain-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        reasons: dict[Operation, str] = {}
        for function in op.ops:
            if isinstance(function, func.FuncOp):
                reasons |= _lower_function(function)
        check_loops_stage(op, reasons)


def _lower_function(function: func.FuncOp) -> dict[Operation, str]:
    kinds = (LinalgStructuredOperation, BroadcastOp, ReduceOp)
    found = [op for op in function.walk() if isinstance(op, kinds) and not has_tensors(op)]
    if not found:
        return {}
    analysis = Analysis(function)
    reasons: dict[Operation, str] = {}
    with Builder() as builder:
        for original in found:
            op = original if isinstance(original, LinalgStructuredOperation) else generalize(original)
            builder.before(op)
            try:
                _lower(Nest(op, analysis))
            except Refusal as refusal:
                reasons[op] = str(refusal)
            else:
                erase(op)
    # Operands that only gave the size of a loop are no longer needed.
    remove_unread_buffers(function)
    return reasons


def _lower(nest: Nest) -> None:
    """Loops whose iterations write different elements go outside; the others keep their order inside."""
    count = len(nest.inputs)
    loops = range(len(nest.sizes))
    output_maps = nest.maps[count:]
    outer = [
        loop
        for loop in loops
        if not nest.reduces[loop] and all(AffineDimExpr(loop) in indexing.results for indexing in output_maps)
    ]
    inner = [loop for loop in loops if loop not in outer]
    inner_sizes = tuple(nest.sizes[loop] for loop in inner)
    output_indices = [index for indexing in output_maps for index in indexing.results]
    accumulates = inner and all(index.used_dims().isdisjoint(inner) for index in output_indices)

    def point_of(first: Shape, rest: Shape) -> Shape:
        indices = dict(zip((*outer, *inner), (*first, *rest)))
        return tuple(indices[loop] for loop in loops)

    def element(operand: int, point: Shape) -> SSAValue:
        value = nest.op.operands[operand]
        return load(value, nest.indices(operand, point)) if isinstance(value.type, MemRefType) else value

    def elements(operands: range, point: Shape) -> list[SSAValue | None]:
        return [element(operand, point) if nest.reads(operand) else None for operand in operands]

    def write(values: list[SSAValue], point: Shape) -> None:
        for position, (value, output) in enumerate(zip(values, nest.outputs)):
            store(value, output, nest.indices(count + position, point))

    def through_memory(first: Shape) -> None:
        def step(rest: Shape) -> None:
            point = point_of(first, rest)
            write(nest.inline(elements(range(len(nest.maps)), point), point), point)

        nested_loops(inner_sizes, step)

    def in_registers(first: Shape) -> None:
        def step(rest: Shape, partial: Sums) -> Sums:
            point = point_of(first, rest)
            return nest.inline([*elements(range(count), point), *partial], point)

        corner = point_of(first, (0,) * len(inner))
        initial = [element(operand, corner) for operand in range(count, len(nest.maps))]
        write(list(Summation.of(nest).over(inner_sizes, step, initial)), corner)

    body = in_registers if accumulates else through_memory
    for_each(tuple(nest.sizes[loop] for loop in outer), body, dims.product(inner_sizes))
