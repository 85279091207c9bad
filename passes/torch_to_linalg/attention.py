"""Tells the softmax of an attention layer from one whose smallest results a reader could see.

Some processors take a hundred times as long to multiply a subnormal number, and sharp attention has many among its
weights. Each is added to a term whose weight is near 1, and the sum is mixed again, so there they may be 0.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue, Use

from unspool.dialects import torch
from unspool.dialects.torch import Tensor
from unspool.passes.builders.scalars import Scalar
from unspool.passes.functions import attention, normalization
from unspool.passes.linalg_builder.structured import elementwise

_COPIES = (torch.reshape.op, torch.permute.op, torch.expand.op, torch.to.op, torch.slice_scatter.op)
_PRODUCTS = (torch.matmul.op, torch.linear.op, torch.scaled_linear.op)


def _filled_by_loop(yielded: Use) -> SSAValue | None:
    """The loop's result, if later trips only write further parts into what this one yields."""
    loop = yielded.operation.parent_op()
    if not isinstance(loop, scf.ForOp):
        return None
    carried = loop.body.block.args[1 + yielded.index]
    is_filled = all(use.operation is yielded.operation.operands[yielded.index].owner for use in carried.uses)
    return loop.results[yielded.index] if is_filled else None


def _readers(value: SSAValue) -> Iterator[Operation]:
    """Those that do more than move the elements."""
    pending = [value]
    while pending:
        for use in pending.pop().uses:
            if isinstance(use.operation, _COPIES):
                pending.append(use.operation.results[0])
            elif isinstance(use.operation, scf.YieldOp) and (filled := _filled_by_loop(use)):
                pending.append(filled)
            else:
                yield use.operation


def _is_projected(op: Operation) -> bool:
    return all(isinstance(reader, _PRODUCTS) for reader in _readers(op.results[0]))


def _mixes_values(op: Operation) -> bool:
    """Whether it is a product of two activations, which only a projection reads."""
    if not isinstance(op, torch.matmul.op) or any(isinstance(x.owner, torch.ConstantOp) for x in op.operands):
        return False
    return _is_projected(op)


def _flushing_softmax(x: Tensor, axis: int, safe: bool) -> Tensor:
    return normalization.softmax(x, axis, safe, exp=partial(elementwise, Scalar.flushing_exp))


def flushing_decomposition(op: torch.TorchOp) -> Callable[..., Tensor] | None:
    """For an attention or a softmax whose smallest weights may be 0: what to build it with."""
    if op.definition is torch.softmax and all(map(_mixes_values, _readers(op.results[0]))):
        return _flushing_softmax
    if (
        op.definition is torch.attention
        and not isinstance(op.operands[2].owner, torch.ConstantOp)
        and _is_projected(op)
    ):
        return partial(attention.attention, softmax=_flushing_softmax)
    return None
