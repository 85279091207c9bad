"""Constant folding, for any op: by the shape analysis where it knows the result, else by the op's own lowering."""

from __future__ import annotations

import math

import numpy as np
from xdsl.ir import Operation, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Refusal, require
from unspool.dialects.onnx.bookkeeping import SPARSE
from unspool.passes.functions.decompositions import DECOMPOSITIONS
from unspool.passes.onnx_rewrites.building import constant, insert
from unspool.passes.onnx_rewrites.nodes import Node, Value, match
from unspool.passes.onnx_rewrites.registry import ANY_OP, rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter
from unspool.passes.onnx_to_torch.registry import can_lower, lower_op


@rewrites(ANY_OP)
def fold_constants(node: Node) -> list[Value | None]:
    """A node whose result is the same in every run becomes a constant, if the model does not grow by it."""
    used = [result for result in node.op.results if result.first_use is not None]
    arrays = {result: _known(result) for result in used}
    missing = any(array is None for array in arrays.values())
    match(not missing or all(x is None or _is_constant(x) for x in node.op.inputs), "its inputs are not constant")
    match(not missing or not node.op.regions, "its subgraphs are not constant")
    require(not node.op.is_random, "it draws random numbers")
    require(node.op_type != "DequantizeLinear", "it marks its input as quantised, which back ends rely on")
    require(not _leads_to_log_of_sum(node.op), "the Log after it folds more exactly while it is there")
    _require_no_growth(node.op, sum(_size(result) or 0 for result in used))
    if missing:
        arrays = dict(zip(node.op.results, _evaluate(node)))
        _require_no_growth(node.op, sum(np.asarray(arrays[result]).nbytes for result in used))
    return [constant(np.asarray(arrays[result])) if result in used else None for result in node.op.results]


@rewrites("If")
def inline_constant_if(node: Node) -> list[Value]:
    """An If whose condition is constant is the branch that it takes."""
    condition = node.inputs[0].scalar
    require(condition is not None, "the condition is not constant")
    *body, end = node.op.graph("then_branch" if condition else "else_branch").ops
    copies: dict[SSAValue, SSAValue] = {}
    for inner in body:
        insert(inner.clone(copies)).location = inner.location
    return [Value(copies.get(value, value)) for value in end.operands]


def _leads_to_log_of_sum(op: Operation) -> bool:
    """Whether `op` is the Exp or the ReduceSum in `Log(ReduceSum(Exp(x)))`, which is lowered as a whole."""
    chain = {"Exp": ("ReduceSum", "Log"), "ReduceSum": ("Log",)}.get(getattr(op, "op_type", ""), ())
    for op_type in chain:
        reader = op.results[0].get_user_of_unique_use()
        if not isinstance(reader, onnx.OnnxOp) or reader.op_type != op_type or _known(reader.results[0]) is None:
            return False
        op = reader
    return bool(chain)


def _is_constant(value: SSAValue) -> bool:
    return isinstance(value.owner, onnx.ConstantOp)


def _known(value: SSAValue) -> Array | None:
    found = rewriter().analysis.fact(value)
    return found.array if isinstance(found, torch.Tensor) else None


def _size(value: SSAValue) -> int | None:
    """The bytes of a tensor, if its shape is static."""
    try:
        shape = Value(value).shape
        dtype = Value(value).dtype
    except Refusal:
        return None
    return math.prod(shape) * dtype.itemsize if dims.is_static(*shape) else None  # type: ignore[return-value]


def _require_no_growth(op: Operation, size: int) -> None:
    fits = size <= rewriter().allowance or size <= _freed_with(op)
    require(fits, f"the model would grow by a constant of {size:,} bytes")


def _freed_with(op: Operation) -> int:
    """The bytes of the constants that go when `op` does, less what their other readers will fold into."""
    freed = 0
    pending = [op]
    seen = set[SSAValue]()
    while pending:
        reader = pending.pop()
        for value in set(reader.operands) - seen:
            seen.add(value)
            others = {use.operation for use in value.uses} - {reader}
            if not _is_constant(value):
                pending += [value.owner] if not others and _known(value) is not None else []  # type: ignore[list-item]
            elif SPARSE not in value.owner.attributes and all(map(_will_fold, others)):  # type: ignore[union-attr]
                claimed = sum(_size(result) or 0 for other in others for result in other.results)
                freed += max((_size(value) or 0) - claimed, 0)
    return freed


def _will_fold(op: Operation) -> bool:
    if not op.results or not all(map(_is_constant, op.operands)) or op.name == "onnx.DequantizeLinear":
        return False
    return all(_known(result) is not None for result in op.results)


def _evaluate(node: Node) -> list[Array | None]:
    """Run the node's lowering on its constant inputs. Each `torch` op in it folds."""
    match(can_lower(node.op), "its op has no lowering")
    match(all(isinstance(r.type, onnx.types.AnyTensor) for r in node.op.results if r.first_use), "it gives no tensor")
    with torch.Evaluator(DECOMPOSITIONS):
        results = lower_op(node.op, rewriter().analysis.tensor)
    arrays = [x.array if isinstance(x, torch.Tensor) else None for x in results]
    is_complete = all(array is not None or old.first_use is None for array, old in zip(arrays, node.op.results))
    require(is_complete, "its lowering does not fold")
    return arrays
