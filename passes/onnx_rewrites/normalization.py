"""Layer norm and RMS norm that were spelled out."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.elements import FLOAT16, FLOAT32
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.onnx_rewrites.broadcasting import without_leading_ones
from unspool.passes.onnx_rewrites.building import op, rebuilt, require_op
from unspool.passes.onnx_rewrites.identities import is_filled_with
from unspool.passes.onnx_rewrites.nodes import Mismatch, Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.pooling import reduced_axes
from unspool.passes.onnx_rewrites.products import multiple_of, number, plus_number
from unspool.passes.onnx_rewrites.registry import rewrites

_MEANS = ("ReduceMean", "GlobalAveragePool")
_MOST_FEATURES = 1 << 16  # the scale of ones is stored


def _under_inverse_root(y: Value) -> Value | None:
    """`v`, if `y` is `1 / sqrt(v)`."""
    if (node := y.made_by("Pow", "Reciprocal", "Div")) is None:
        return None
    if node.op_type == "Pow":
        return node.inputs[0] if number(node.inputs[1]) == -0.5 else None
    root = node.inputs[-1].made_by("Sqrt")
    return root.inputs[0] if root and (node.op_type == "Reciprocal" or number(node.inputs[0]) == 1) else None


def _over_root(node: Node) -> tuple[Value, Value]:
    """`x` and `v`, where the node computes `x / sqrt(v)`."""
    if node.op_type == "Div":
        return node.inputs[0], node.inputs[1].producer("Sqrt").inputs[0]
    for x, other in node.either_order():
        if (v := _under_inverse_root(other)) is not None:
            return x, v
    raise Mismatch("it does not divide by a square root")


def _over_root_mean_square(node: Node) -> tuple[Value, list[int], float]:
    """`x`, the axes and `epsilon`, where the node computes `x / sqrt(mean(x**2) + epsilon)` over the last axes."""
    x, v = _over_root(node)
    squares, epsilon = plus_number(v) or (v, 0.0)
    mean = squares.producer(*_MEANS)
    match(multiple_of(mean.inputs[0], x, 2) == 1, "the mean is not of the squares of the input")
    axes = reduced_axes(mean)
    require(axes and axes[0] + len(axes) == x.rank and mean.get("keepdims", 1), "the axes are not the last, and kept")
    require(x.dtype in (FLOAT16, FLOAT32), f"the op would not compute in {x.dtype}")
    require_no_other_use(mean)
    return x, axes, epsilon


def _ones(x: Value, axes: list[int]) -> np.ndarray:
    shape = x.shape[axes[0] :]
    require(dims.is_static(*shape), "the normalised sizes are unknown")
    require(0 < dims.bounds(dims.product(shape))[0] <= _MOST_FEATURES, "there are no features, or too many")
    return np.ones(shape, x.dtype)  # type: ignore[type-var]


@rewrites("Div", "Mul")
def recognize_layer_norm(node: Node) -> Value:
    """`d / sqrt(mean(d**2) + epsilon)`, where `d` is `x - mean(x)` over the same last axes, is layer norm."""
    centred, axes, epsilon = _over_root_mean_square(node)
    x, centre = centred.producer("Sub").inputs
    mean = centre.producer(*_MEANS)
    same = mean.inputs[0] == x and reduced_axes(mean) == axes and mean.get("keepdims", 1)
    require(same, "what is subtracted is not the mean over the same axes")
    require_op("LayerNormalization")
    return op.LayerNormalization(x, _ones(x, axes), axis=-len(axes), epsilon=epsilon)


@rewrites("Div", "Mul")
def recognize_rms_norm(node: Node) -> Value:
    """`x / sqrt(mean(x**2) + epsilon)` over the last axes is RMS norm."""
    x, axes, epsilon = _over_root_mean_square(node)
    require_op("RMSNormalization")
    return op.RMSNormalization(x, _ones(x, axes), axis=-len(axes), epsilon=epsilon)


@rewrites("Mul", "Add")
def affine_into_norm(node: Node) -> Value:
    """A scale after a norm that has none, or a shift after a layer norm that has none, is the norm's own."""
    norm, operand = node.operand_from("LayerNormalization", *["RMSNormalization"] * (node.op_type == "Mul"))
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
