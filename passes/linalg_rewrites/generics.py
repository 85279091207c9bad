"""Structured ops as `linalg.generic`, whose operands and maps a rewrite is free to change."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import AffineMapAttr, i8
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, ReduceOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.rewriter import Rewriter

from unspool.dialects.core.builder import current
from unspool.dialects.repairs.linalg.own_syntax import as_generic
from unspool.passes.analysis.shapes import yielded


def generalize(op: BroadcastOp | ReduceOp) -> GenericOp:
    """Replace one of the two ops that xDSL does not describe by indexing maps."""
    axes = op.dimensions.get_values()
    generic = as_generic([op.input], [op.init], op.detach_region(0), axes, reduces=isinstance(op, ReduceOp))
    generic.location = op.location
    Rewriter.replace_op(op, generic)
    return generic


class Access(NamedTuple):
    """An operand of a structured op, and which of its elements each iteration takes."""

    value: SSAValue
    indexing: AffineMap

    @property
    def loops(self) -> list[int | None]:
        """For each axis: the loop that is its index, or None if that is any other expression."""
        return [index.position if isinstance(index, AffineDimExpr) else None for index in self.indexing.results]


def accesses(op: LinalgStructuredOperation) -> list[Access]:
    """Of the inputs, and then of the outputs."""
    return [Access(value, indexing.data) for value, indexing in zip(op.operands, op.get_indexing_maps())]


def reduced_loops(op: LinalgStructuredOperation) -> list[bool]:
    return [kind.data == "reduction" for kind in op.get_iterator_types()]


def rebuilt(
    op: LinalgStructuredOperation, operands: Sequence[Access], reduces: Sequence[bool] | None = None
) -> GenericOp:
    """A new op with the body of `op`, which is left without one. The body's arguments must match `operands`."""
    flags = reduced_loops(op) if reduces is None else reduces
    kinds = [IteratorTypeAttr.reduction() if flag else IteratorTypeAttr.parallel() for flag in flags]
    first_output = len(operands) - len(yielded(op.body.block))
    values = [access.value for access in operands]
    maps = [AffineMapAttr(access.indexing) for access in operands]
    inputs, outputs = values[:first_output], values[first_output:]
    return current().insert(GenericOp(inputs, outputs, op.detach_region(0), maps, kinds, [x.type for x in outputs]))


def copied_access(op: object) -> Access | None:
    """If `op` only copies one tensor, with a loop for each axis of its result: what it reads."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.operands) != 2 or len(op.results) != 1:
        return None
    if yielded(op.body.block)[0] is not op.body.block.args[0] or op.operands[0].type == op.body.block.args[0].type:
        return None
    source, result = accesses(op)
    return source if result.loops == list(range(result.indexing.num_dims)) else None


def is_product(op: Operation) -> bool:
    """Whether `op` adds a product to its one output, many times for each element."""
    if not isinstance(op, LinalgStructuredOperation) or len(op.results) != 1:
        return False
    block = op.body.block
    total = yielded(block)[0].owner
    if not isinstance(total, arith.AddfOp | arith.AddiOp) or block.args[-1].get_user_of_unique_use() is not total:
        return False
    return any(isinstance(term.owner, arith.MulfOp | arith.MuliOp) for term in total.operands) and any(
        reduced_loops(op)
    )


def only_widens(op: Operation) -> bool:
    """Whether it converts each element to a wider float, from a float or a signed byte, and does nothing else."""
    if not isinstance(op, GenericOp) or len(op.inputs) != 1 or len(op.results) != 1:
        return False
    *steps, _ = op.body.block.ops
    kinds = [type(step) for step in steps]
    # A byte goes to a 16-bit float by way of float32.
    is_from_byte = op.body.block.args[0].type == i8 and kinds in ([arith.SIToFPOp], [arith.SIToFPOp, arith.TruncFOp])
    return (kinds == [arith.ExtFOp] or is_from_byte) and op.body.block.args[-1].first_use is None
