"""Dissolving kernels into the ops that they hold, for what no schedule has claimed."""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.ir import SSAValue

from unspool.dialects import torch
from unspool.dialects.core.builder import cast_to_shape
from unspool.dialects.kernel import FusedOp, Order, RowsOp, inverse
from unspool.passes.kernels.wrapping import inline, kernels_and_groups_in, replace
from unspool.passes.linalg_builder.structured import LinalgBuilder


def inline_kernels(function: func.FuncOp) -> None:
    for op in kernels_and_groups_in(function):
        kernels = op.members if isinstance(op, RowsOp) else [op]
        if isinstance(op, RowsOp):
            replace(op, inline(op))
        for kernel in kernels:
            _inline_kernel(kernel)


def _inline_kernel(op: FusedOp) -> None:
    with LinalgBuilder() as builder:
        builder.before(op)
        inputs = [_transposed(value, inverse(order)) for value, order in zip(op.operands, op.orders.inputs)]
        results = [_transposed(value, order) for value, order in zip(inline(op, inputs), op.orders.results)]
        replace(op, [cast_to_shape(value, result.type) for value, result in zip(results, op.results)])


def _transposed(value: SSAValue, order: Order) -> SSAValue:
    return torch.permute(torch.from_type(value), order).value if order else value
