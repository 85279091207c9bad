"""Computing or storing the same thing once."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.dialects.builtin import NoneType

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims
from unspool.dialects.core.errors import require
from unspool.passes.onnx_rewrites.nodes import Node, Value, match
from unspool.passes.onnx_rewrites.registry import ANY_OP, rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter

COMMUTATIVE = frozenset({"Add", "Mul", "And", "Or", "Xor", "Equal", "BitwiseAnd", "BitwiseOr", "BitwiseXor"})


@rewrites("Constant")
def merge_duplicate_weights(node: Node) -> Value | None:
    """Constants of the same type, shape and bits are one constant."""
    key = node.op.attributes.get("value")
    if (twin := rewriter().first_of(key)) is not None:
        return Value(twin.results[0])
    rewriter().remember(key, node.op)
    return None


@rewrites(ANY_OP)
def merge_common_subexpressions(node: Node) -> list[Value] | None:
    """A node that repeats an earlier one, or computes the same sizes another way, is that node."""
    op = node.op
    if (sizes := _symbolic_content(node)) is not None:
        if (twin := rewriter().first_of(sizes)) is not None:
            return [Value(twin.results[0])]
        rewriter().remember(sizes, op)
        return None
    key = _spelling(op)
    for twin in rewriter().earlier(key):
        assert isinstance(twin, onnx.OnnxOp)
        if _spelling(twin) == key and _same_attributes(op, twin):
            require(not op.is_random, "each node draws its own random numbers")
            require(op.schema is not None, "an unknown op may have a state or draw random numbers")
            # An output that is a copy needs Identity, which early opsets have for tensors only.
            tensors = all(isinstance(found, onnx.types.AnyTensor | NoneType) for found in op.result_types)
            match(tensors or all(None not in value.users for value in node.outputs), "it is an output, and no tensor")
            return Node(twin).outputs
    rewriter().remember(key, op)
    return None


def _symbolic_content(node: Node) -> Hashable | None:
    found = rewriter().analysis.fact(node.op.results[0])
    if len(node.op.results) > 1 or not isinstance(found, torch.Tensor) or found.content is None:
        return None
    entries = () if found.array is not None else tuple(found.dims())
    return None if dims.is_static(*entries) else (found.dtype, found.shape, entries)


def _spelling(op: onnx.OnnxOp) -> Hashable:
    commutes = op.op_type in COMMUTATIVE and not op.domain and "broadcast" not in op.attributes
    wanted = tuple(isinstance(found, NoneType) for found in op.result_types)
    return op.name, op.op_type, frozenset(op.operands) if commutes else tuple(op.inputs), wanted


def _same_attributes(a: onnx.OnnxOp, b: onnx.OnnxOp) -> bool:
    if a.regions or (a.domain, a.version) != (b.domain, b.version):
        return False
    defaults = onnx.forms.facts(a.schema).defaults if a.schema else {}
    ours = a.node_attributes()
    theirs = b.node_attributes()
    for name in ours.keys() ^ theirs.keys():
        given = ours[name] if name in ours else theirs[name]
        if name not in defaults or onnx.attributes.to_python(given) != defaults[name]:
            return False
    return all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
