"""The ops of a function, as a partition sees them."""

from __future__ import annotations

from xdsl.ir import Operation, SSAValue

from unspool.dialects.core.walking import all_ops

_COPIED = (
    *("onnx.Constant", "onnx.NoValue", "torch.constant", "torch.from_sizes", "torch.item"),
    *("tensor.dim", "tensor.cast"),
)
_STRUCTURE = ("cf.assert", "scf.yield", "scf.condition", "onnx.Yield")


def is_copied(op: Operation) -> bool:
    """Constants and arithmetic on sizes belong to no side. Whoever reads one has a copy."""
    return op.name.startswith("arith.") or op.name in _COPIED


def does_work(op: Operation) -> bool:
    """Whether a back end is asked about it."""
    return not is_copied(op) and op.name not in _STRUCTURE


def reads(op: Operation) -> list[SSAValue]:
    """Its operands, and what its regions take from around it."""
    if not op.regions:
        return list(op.operands)
    inside = (value for inner in all_ops(op) for value in inner.operands)
    return [value for value in dict.fromkeys(inside) if not op.is_ancestor(value.owner)]


def producers(op: Operation) -> list[Operation]:
    return [value.owner for value in reads(op) if isinstance(value.owner, Operation)]
