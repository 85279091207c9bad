"""The function bodies by which ONNX defines some ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnx import FunctionProto, NodeProto
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Attribute, Block

from unspool.dialects.onnx.base import OnnxOp, opsets
from unspool.dialects.onnx.reader import Reader, Scope, read_opsets
from unspool.dialects.onnx.structure import YieldOp
from unspool.dialects.onnx.types import type_to_proto
from unspool.dialects.onnx.writer import to_node


def _closest(available: Sequence[int], opset: int) -> int:
    return max((version for version in available if version <= opset), default=min(available))


def _function(schema: Any, node: NodeProto, operands: Sequence[Attribute], opset: int) -> FunctionProto | None:
    if schema.has_context_dependent_function:
        version = _closest(schema.context_dependent_function_opset_versions, opset)
        known = [b"" if isinstance(t, NoneType) else type_to_proto(t).SerializeToString() for t in operands]
        encoded = schema.get_context_dependent_function_with_opset_version(version, node.SerializeToString(), known)
    elif schema.has_function:
        encoded = schema.get_function_with_opset_version(_closest(schema.function_opset_versions, opset))
    else:
        return None
    return FunctionProto.FromString(encoded) if encoded else None


def function_body(op: OnnxOp, operand_types: Sequence[Attribute]) -> Block | None:
    """What the schema of `op` says it computes, as a detached block with an argument for each operand.

    The block yields one value for each result. None if the schema has no body, or none for these types.
    """
    schema = op.schema
    versions = opsets(op)
    if schema is None or op.regions:
        return None
    inputs = ["" if isinstance(found, NoneType) else f"i{n}" for n, found in enumerate(operand_types)]
    outputs = ["" if isinstance(found, NoneType) else f"o{n}" for n, found in enumerate(op.result_types)]
    node = to_node(op, inputs, outputs)
    given = {proto.name for proto in node.attribute}
    node.attribute.extend(
        a.default_value for n, a in schema.attributes.items() if n not in given and a.default_value.type
    )
    try:
        function = _function(schema, node, operand_types[: len(node.input)], versions.get(op.domain, op.version))
    except Exception:  # the C++ side raises many kinds
        return None
    if function is None or not function.node:
        return None
    block = Block(arg_types=operand_types)
    scope = Scope(block, {**versions, **read_opsets(function)}, bindings={a.name: (a, None) for a in node.attribute})
    del function.output[len(outputs) :]
    for position, name in enumerate(outputs[: len(function.output)]):
        if not name:
            function.output[position] = ""
    reader = Reader(versions, location=op.location)
    results = reader.inline(function, block.args[: len(function.input)], scope)
    results += [reader.no_value(block) for _ in outputs[len(results) :]]
    block.add_op(YieldOp(*results))
    for inner in block.walk():
        inner.location = op.location
    return block
