"""Nodes of arithmetic as the `torch` ops that they are, so that one matcher of formulas serves both stages."""

from __future__ import annotations

from collections.abc import Sequence

from unspool.dialects import torch
from unspool.dialects.core.errors import Refusal
from unspool.dialects.torch import Tensor
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.rewriting.driver import Made, running


def reduced_axes(node: Node) -> list[int]:
    """The axes of a Reduce op or a global pool, counted from the front and in order."""
    rank = node.inputs[0].rank
    if node.op_type.startswith("Global"):
        return list(range(2, rank))
    listed = node.ints("axes") or ([] if node.get("noop_with_empty_axes") else range(rank))
    return sorted({axis + rank if axis < 0 else axis for axis in listed})


_BINARY = {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "Div": torch.div,
    "Pow": torch.pow,
    "Max": torch.maximum,
}
_UNARY = {"Neg": torch.neg, "Sqrt": torch.sqrt, "Erf": torch.erf, "Tanh": torch.tanh}
_REDUCTIONS = {"ReduceMean": torch.mean, "GlobalAveragePool": torch.mean, "ReduceSum": torch.sum}
_RESHAPES = ("Reshape", "Unsqueeze")


def as_torch_op(y: Value) -> Made | None:
    node = y.made_by(*_BINARY, *_UNARY, *_REDUCTIONS, *_RESHAPES, "Reciprocal")
    if node is None:
        return None
    try:
        return _read(node, [running().analysis.tensor(x.ssa) for x in node.inputs])
    except Refusal:
        return None


def _read(node: Node, inputs: Sequence[Tensor]) -> Made | None:
    x = inputs[0]
    if node.op_type in _BINARY:
        return Made(_BINARY[node.op_type], {"a": x, "b": inputs[1]}) if len(inputs) == 2 else None
    if node.op_type in _UNARY:
        return Made(_UNARY[node.op_type], {"x": x})
    if node.op_type in _RESHAPES:
        return Made(torch.reshape, {"x": x, "shape": node.output.shape})
    if node.op_type == "Reciprocal":
        return Made(torch.div, {"a": x.like(1), "b": x})
    axes = reduced_axes(node)
    return Made(_REDUCTIONS[node.op_type], {"x": x, "axes": axes, "keepdim": node.get("keepdims", 1)}) if axes else None
