"""Ops that pick elements by their rank among the others."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.torch import Tensor
from unspool.passes.functions.indexing import position_of
from unspool.passes.onnx_to_torch.ops.activation import along_softmax_axis
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("ArgMax", "ArgMin")
def arg_extreme(x: Tensor, *, axis: int, keepdims: int, select_last_index: int = 0, node: Node) -> Tensor:
    at = x.axis(axis)
    torch.check(dims.less(0, x.shape[at]), f"axis {at} is empty")
    y = position_of(torch.amax if node.op.op_type == "ArgMax" else torch.amin, x, at, bool(select_last_index))
    return y if keepdims else y.squeeze(at)


@lowers("Hardmax")
def hardmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    rows, at = along_softmax_axis(x, axis, node)
    return torch.positions(rows.shape, at).eq(position_of(torch.amax, rows, at)).to(x.dtype).reshape(*x.shape)


@lowers("TopK")
def top_k(x: Tensor, k: Tensor, *, axis: int, largest: int = 1, sorted: int = 1) -> tuple[Tensor, Tensor]:
    return torch.topk(x, [k.item()], x.axis(axis), bool(largest))
