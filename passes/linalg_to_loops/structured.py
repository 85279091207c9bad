"""The linalg ops that xDSL does not describe by indexing maps, as `linalg.generic`."""

from __future__ import annotations

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import BroadcastOp, GenericOp, ReduceOp
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.rewriter import Rewriter


def generalize(op: BroadcastOp | ReduceOp) -> GenericOp:
    """Replace `op` by the generic op that does the same."""
    reduces = isinstance(op, ReduceOp)
    axes = op.dimensions.get_values()
    rank = (op.input if reduces else op.init).type.get_num_dims()  # type: ignore[attr-defined]
    kept = AffineMap(rank, 0, tuple(AffineDimExpr(axis) for axis in range(rank) if axis not in axes))
    maps = (AffineMap.identity(rank), kept) if reduces else (kept, AffineMap.identity(rank))
    kinds = [
        IteratorTypeAttr.reduction() if reduces and axis in axes else IteratorTypeAttr.parallel()
        for axis in range(rank)
    ]
    generic = GenericOp([op.input], [op.init], op.detach_region(0), [*map(AffineMapAttr, maps)], kinds, op.result_types)
    generic.location = op.location
    Rewriter.replace_op(op, generic)
    return generic
