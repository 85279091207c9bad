"""Format 1 had an `scf.execute_region` for a kernel, and nested ones for a group of rows."""

from __future__ import annotations

from xdsl.dialects import scf
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.passes.kernels.wrapping import inline, replace, statements_in, wrap


def adopt_regions(function: Operation) -> None:
    for op in statements_in(function):
        if isinstance(op, scf.ExecuteRegionOp) and len(op.region.blocks) == 1:
            _adopt(op)


def _adopt(region: scf.ExecuteRegionOp) -> None:
    *ops, end = region.region.block.ops
    if ops and all(isinstance(op, scf.ExecuteRegionOp) and len(op.region.blocks) == 1 for op in ops):
        replace(region, inline(region))
        for op in ops:
            assert isinstance(op, scf.ExecuteRegionOp)
            _adopt(op)
        return
    only_computes = all(op.name.startswith(("linalg.", "tensor.")) and op.results for op in ops)
    if ops and only_computes and region.results and all(isinstance(found, TensorType) for found in region.result_types):
        kernel = wrap(ops, end.operands)
        kernel.location = region.location
        Rewriter.insert_op(kernel, InsertPoint.before(region))
        replace(region, kernel.results)
