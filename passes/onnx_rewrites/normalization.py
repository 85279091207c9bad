"""Layer norm and RMS norm that were spelled out."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims, elements
from unspool.dialects.core.elements import FLOAT16, FLOAT32
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.matching.norms import match_norm
from unspool.passes.onnx_rewrites.broadcasting import without_leading_ones
from unspool.passes.onnx_rewrites.building import op, rebuilt, require_op
from unspool.passes.onnx_rewrites.identities import is_filled_with
from unspool.passes.onnx_rewrites.nodes import Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.rewriting.driver import running

_MOST_FEATURES = 1 << 16  # the scale of ones is stored


def _as_norm(node: Node, op_type: str) -> Value:
    """The norm that the node ends, with a scale of ones. `affine-into-norm` then finds its own."""
    found = match_norm(running().analysis.tensor(node.output.ssa), is_centred=op_type == "LayerNormalization")
    match(
        found.scale.coefficient == 1 and found.scale.factor is None and not found.shifts, "its scale is mixed into it"
    )
    x = Value(found.x.value)
    require(x.dtype in (FLOAT16, FLOAT32), f"the op would not compute in {x.dtype}")
    require(x.shape == node.output.shape, "its constants broadcast it")
    require(Value(found.mean_square.value).has_one_user, "its variance is also used elsewhere, or is an output")
    require_op(op_type)
    features = x.shape[found.axis :]
    require(dims.is_static(*features), "the normalised sizes are unknown")
    require(0 < dims.bounds(dims.product(features))[0] <= _MOST_FEATURES, "there are no features, or too many")
    ones = np.ones(elements.static_shape(features), x.dtype)
    return getattr(op, op_type)(x, ones, axis=-len(features), epsilon=found.eps)


@rewrites("Div", "Mul")
def recognize_layer_norm(node: Node) -> Value:
    """`d / sqrt(mean(d**2) + epsilon)`, where `d` is `x - mean(x)` over the same last axes, is layer norm."""
    return _as_norm(node, "LayerNormalization")


@rewrites("Div", "Mul")
def recognize_rms_norm(node: Node) -> Value:
    """`x / sqrt(mean(x**2) + epsilon)` over the last axes is RMS norm."""
    return _as_norm(node, "RMSNormalization")


@rewrites("Mul", "Add")
def affine_into_norm(node: Node) -> Value:
    """A scale after a norm that has none, or a shift after a layer norm that has none, is the norm's own."""
    norms = ["LayerNormalization"]
    if node.op_type == "Mul":
        norms.append("RMSNormalization")  # It has a scale, but no shift.
    norm, operand = node.operand_from(*norms)
    x, scale = norm.inputs[:2]
    match(norm.input(2) is None and (node.op_type == "Add" or is_filled_with(scale, 1)), "the norm has one already")
    features = x.shape[norm.axis :]
    sizes = tuple(size for size in features if isinstance(size, int))
    if operand.array is not None and operand.rank <= x.rank and sizes == features:
        try:
            spread = np.broadcast_to(operand.array, [1] * (x.rank - len(features)) + list(sizes))
        except ValueError:
            raise Refusal("the operand varies along an axis that is not normalised") from None
        operand = operand if operand.shape == features else op.Constant(spread.reshape(sizes))
    same = operand.rank <= len(features) and without_leading_ones(operand.shape) == without_leading_ones(features)
    require(same, "the operand does not have the shape of the normalised axes")
    require_no_other_use(norm)
    return rebuilt(norm, [x, operand] if node.op_type == "Mul" else [x, scale, operand])
