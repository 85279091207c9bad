"""Ops as ONNX nodes."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import NodeProto

from unspool.dialects.onnx.base import OnnxOp
from unspool.dialects.onnx.inference import attribute_protos


def to_node(op: OnnxOp, input_names: Sequence[str], output_names: Sequence[str]) -> NodeProto:
    """The node for `op`, without its subgraphs. An omitted input or output has the name ""."""
    schema = op.schema
    node = NodeProto(op_type=op.op_type, attribute=attribute_protos(op, schema))
    if op.domain:
        node.domain = op.domain
    node.input.extend(input_names)
    node.output.extend(output_names)
    if schema is not None:
        for names, least in ((node.input, schema.min_input), (node.output, schema.min_output)):
            while len(names) > least and not names[-1]:
                del names[-1]
    return node
