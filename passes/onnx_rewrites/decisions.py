"""Whether a change of rounding could flip a decision, such as a cast to integer, further on."""

from __future__ import annotations

from unspool.dialects.core import elements
from unspool.passes.functions.precision import are_whole_numbers
from unspool.passes.onnx_rewrites.nodes import Node, Value

_DECIDES = frozenset(
    {"Floor", "Ceil", "Round", "Sign", "Mod", "NonZero", "ThresholdedRelu", "Shrink"}
    | {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"}
)
_ALWAYS_ROUNDS = frozenset(
    {"Exp", "Log", "Erf", "Sigmoid", "Tanh", "Softmax", "LogSoftmax", "Softplus", "Gelu", "Swish", "Sin", "Cos"}
    | {"LayerNormalization", "InstanceNormalization", "GroupNormalization", "RMSNormalization"}
)
_SUMS_OF_PRODUCTS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_MOST_VISITED = 256
"""Nodes. It keeps the search short; a chain of exact arithmetic is far shorter."""


def _decides(node: Node) -> bool:
    if node.op_type in ("Cast", "CastLike"):
        return not elements.is_float(node.output.dtype)
    return node.op_type in _DECIDES or bool(node.op.regions)


def _ends_exactness(node: Node) -> bool:
    """Whether the node's result is rounded whatever its input is, so that it lands on a boundary only by chance."""
    if node.op_type in _SUMS_OF_PRODUCTS:
        weights = node.inputs[1].array
        return weights is not None and not are_whole_numbers(weights)
    return node.op_type in _ALWAYS_ROUNDS


def reaches_a_decision(start: Value) -> bool:
    """Whether arithmetic that can be exact leads from `start` to an op that jumps at a boundary."""
    pending = [start]
    seen = {start}
    while pending and len(seen) < _MOST_VISITED:
        for user in filter(None, pending.pop().users):
            if _decides(user):
                return True
            if user.op_type not in ("Shape", "Size") and not _ends_exactness(user):
                pending += set(user.outputs) - seen
                seen.update(user.outputs)
    return False
