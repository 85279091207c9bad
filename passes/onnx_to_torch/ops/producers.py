"""A look back from a node, for the few lowerings that are better for knowing where an input came from."""

from __future__ import annotations

from typing import Any

from unspool.dialects import onnx
from unspool.dialects.core.kept import KEPT
from unspool.passes.onnx_to_torch.registry import Node


def producer(node: Node, position: int, *op_types: str) -> Node | None:
    """The node that computes an input of `node`, if it is one of these standard ops, in the same graph and not kept."""
    inputs = node.op.inputs
    op = value.owner if position < len(inputs) and (value := inputs[position]) is not None else None
    if isinstance(op, onnx.OnnxOp) and op.parent is node.op.parent and not op.domain and op.op_type in op_types:
        return None if KEPT in op.attributes else Node(op, node.lookup)
    return None


def inputs_of(node: Node) -> list[Any]:
    """What the inputs of `node` have been lowered to."""
    return [None if value is None else node.lookup(value) for value in node.op.inputs]
