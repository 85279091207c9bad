"""Batch norm, and constant scales and shifts, folded into the weights of the layer beside them."""

from __future__ import annotations

import numpy as np

from unspool.dialects.core import elements
from unspool.dialects.core.elements import FLOAT32, FLOAT64, Array
from unspool.dialects.core.errors import Mismatch, Refusal, require
from unspool.passes.onnx_rewrites.building import constant, rebuilt
from unspool.passes.onnx_rewrites.decisions import reaches_a_decision
from unspool.passes.onnx_rewrites.gemm import as_gemm, require_matrices
from unspool.passes.onnx_rewrites.nodes import Node, Value, match, require_no_other_use
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter

_LAYERS = ("Conv", "ConvTranspose", "Gemm")


def _per_channel(array: Array, x: Value) -> Array:
    """A constant that is broadcast against `x`, as one number for each channel."""
    require(x.rank >= max(array.ndim, 2), "the constant widens the result")
    channels = x.shape[1]
    shape = (1,) * (x.rank - array.ndim) + array.shape
    if not isinstance(channels, int):
        raise Refusal("the number of channels is unknown")
    require(array.size == shape[1] and shape[1] in (1, channels), "the constant is not one number for each channel")
    return np.broadcast_to(array.reshape(-1).astype(FLOAT64), channels)


def _stored(array: Array, like: Value) -> Value:
    with np.errstate(all="ignore"):
        array = array.astype(like.dtype, copy=False)
    require(np.isfinite(array).all(), "a weight would be infinite or NaN")
    return constant(array, named_like=like)


def _scaled(weight: Value, factors: Array, grouped: tuple[int, ...] | None = None) -> Value:
    """`weight` times `factors`, which broadcast against it once it is reshaped to `grouped`."""
    if (factors == 1).all():
        return weight
    array = weight.constant("the weight")
    require(
        weight.has_one_user or array.nbytes <= rewriter().allowance,
        "the weight is shared, so a scaled copy would add to the file",
    )
    exact = FLOAT64 if array.dtype == FLOAT64 else FLOAT32
    with np.errstate(all="ignore"):
        product = array.reshape(grouped or array.shape).astype(exact, copy=False) * factors.astype(exact)
        if array.itemsize < exact.itemsize:
            error = np.abs(product.astype(array.dtype).astype(exact) - product).max(initial=0)
            require(error <= np.abs(product).max(initial=0) / 128, "the scaled weight would underflow")
    return _stored(product.reshape(array.shape), weight)


def _scaled_outputs(layer: Node, scale: Array) -> Value:
    weight = layer.inputs[1]
    if layer.op_type == "ConvTranspose":
        shape = weight.constant("the weight").shape
        grouped = (layer.group, shape[0] // layer.group, shape[1], -1)
        return _scaled(weight, scale.reshape(layer.group, 1, -1, 1), grouped)
    rows = layer.op_type == "Conv" or layer.get("transB")
    return _scaled(weight, scale.reshape(-1, *[1] * (weight.rank - 1)) if rows else scale)


def _require_harmless_rounding(scale: Array, result: Value) -> None:
    """Scaled weights are rounded, where the sum that they stand in may have been exact: 49 / 49 becomes 0.99999994."""
    mantissas, _ = np.frexp(scale)
    if (np.abs(mantissas) == 0.5).all() or rewriter().for_comparison:
        return  # A power of two scales exactly.
    require(not rewriter().exact, "the scaled weights would be rounded, and exact results were asked for")
    require(not reaches_a_decision(result), "the scaled weights would be rounded, before a cast or a comparison")


def _followed_by(layer: Node, scale: Array, shift: Array, result: Value) -> Value:
    """`layer * scale + shift`, which is `result`, as one layer."""
    require_no_other_use(layer)
    require(elements.is_float(layer.output.dtype), "the layer computes in integers")
    require(np.isfinite(scale).all() and np.isfinite(shift).all(), "the scale or the shift is infinite or NaN")
    _require_harmless_rounding(scale, result)
    if layer.op_type == "BatchNormalization":
        _require_inference(layer)
        x, gain, offset, *statistics = layer.inputs
        moved = _stored(offset.constant("the shift") * scale + shift, offset)
        return rebuilt(layer, [x, _stored(gain.constant("the scale") * scale, gain), moved, *statistics])
    x = layer.inputs[0]
    old = layer.input(2)
    if old is not None and layer.get("beta", 1) != 0:
        shift = old.constant("the bias").astype(FLOAT64) * layer.get("beta", 1) * scale + shift
        stays_small = shift.size == len(scale) or shift.shape == old.shape or shift.nbytes <= rewriter().allowance
        require(stays_small, "a column of biases would become a matrix")
    weight = _scaled_outputs(layer, scale)
    bias = _stored(shift, old or layer.output) if old is not None or shift.any() else None
    if layer.op_type in ("Conv", "ConvTranspose"):
        return rebuilt(layer, [x, weight, bias])
    require_matrices(layer)
    return as_gemm(layer, x, weight, bias, beta=1)


def _require_inference(norm: Node) -> None:
    training = norm.get("training_mode") or not norm.get("is_test", 1)
    extra = any(output.ssa.type.name != "none" for output in norm.outputs[1:])
    require(not training and not extra, "the batch norm is in training mode")
    require(norm.get("spatial", 1), "the batch norm has statistics for each position")


@rewrites("BatchNormalization")
def fold_batch_norm(norm: Node) -> Value:
    """With stored statistics, batch norm scales and shifts each channel, which the layer before it can do."""
    x, *parameters = norm.inputs
    layer = x.producer(*_LAYERS, "MatMul")
    _require_inference(norm)
    if layer.op_type == "MatMul":
        require_matrices(layer)
    gain, offset, mean, variance = (p.constant("a parameter of the batch norm").astype(FLOAT64) for p in parameters)
    require(all(p.shape == x.shape[1:2] for p in parameters), "the statistics and the channels differ in number")
    with np.errstate(all="ignore"):
        scale = gain / np.sqrt(variance + norm.epsilon)
        return _followed_by(layer, scale, offset - mean * scale, norm.output)


def _affine(node: Node) -> tuple[Value, Array, Array]:
    """An Add, Sub, Mul or Div with a constant, as its other operand and a scale and a shift for each channel."""
    a, b = node.inputs
    x, other = (a, b) if b.array is not None else (b, a)
    if other.array is None or (node.op_type == "Div" and x is b):
        raise Mismatch("it does not scale or shift by a constant")
    match(elements.is_float(other.array.dtype), "it computes in integers")
    numbers = _per_channel(other.array, x)
    zeros = np.zeros_like(numbers)
    ones = np.ones_like(numbers)
    if node.op_type in ("Mul", "Div"):
        with np.errstate(all="ignore"):
            return x, numbers if node.op_type == "Mul" else 1 / numbers, zeros
    if node.op_type == "Add":
        return x, ones, numbers
    return (x, ones, -numbers) if x is a else (x, -ones, numbers)


@rewrites("Add", "Sub", "Mul", "Div")
def fold_scale_and_shift(node: Node) -> Value:
    """A constant scale or shift of each channel goes into the weights and the bias of the layer before it."""
    layer, _ = node.operand_from(*_LAYERS, "BatchNormalization")
    x, scale, shift = _affine(node)
    match(x == layer.output, "the layer's result is the constant")
    return _followed_by(layer, scale, shift, node.output)


@rewrites("Conv")
def fold_input_scale(conv: Node) -> Value:
    """A constant scale of each input channel goes into the weights of the Conv after it. Padding stays zero."""
    scaling = conv.inputs[0].producer("Mul", "Div")
    weight = conv.inputs[1]
    x, scale, _ = _affine(scaling)
    require_no_other_use(scaling)
    _require_harmless_rounding(scale, conv.output)
    filters, channels = weight.constant("the weight").shape[:2]
    require(len(scale) == channels * conv.group and filters % conv.group == 0, "the weight does not fit the input")
    grouped = (conv.group, filters // conv.group, channels, -1)
    return rebuilt(conv, [x, _scaled(weight, scale.reshape(conv.group, 1, -1, 1), grouped), conv.input(2)])
