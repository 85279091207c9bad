"""Nodes that do nothing."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unspool.dialects.core import elements
from unspool.dialects.core.errors import require
from unspool.dialects.onnx.types import CODES
from unspool.passes.onnx_rewrites.building import op
from unspool.passes.onnx_rewrites.nodes import Node, Value, match
from unspool.passes.onnx_rewrites.registry import rewrites


def _keeps_shape(node: Node) -> bool:
    return node.output.shape == node.inputs[0].shape


def _is_inference(dropout: Node) -> bool:
    training = dropout.get("training_mode")
    return dropout.get("is_test", 1) and (training is None or training.scalar is False)


def _has_unit_window(pool: Node) -> bool:
    return set(pool.kernel_shape) == set(pool.strides or [1]) == {1} and not any(pool.pads or ())


_DOES_NOTHING: dict[str, Callable[[Node], object]] = {
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile"), _keeps_shape),
    **dict.fromkeys(("Concat", "Sum", "Mean", "Min", "Max"), lambda node: len(node.inputs) == 1),
    **dict.fromkeys(("MaxPool", "AveragePool"), _has_unit_window),
    "Identity": lambda node: True,
    "Dropout": _is_inference,
    # Saturation turns the infinities of an 8-bit float into numbers, even in a cast to the same type.
    "Cast": lambda node: node.output.dtype == node.inputs[0].dtype and not elements.is_narrow(node.output.dtype),
    "Transpose": lambda node: node.inputs[0].rank < 2 if node.perm is None else list(node.perm) == sorted(node.perm),
    "Slice": lambda node: _keeps_shape(node) and min(node.ints("steps") or [1]) > 0,
    "Split": lambda node: len(node.outputs) == 1,
    "Pad": lambda node: not any(node.ints("pads") or node.ints("paddings") or ()),
    "Relu": lambda node: node.inputs[0].made_by("Relu"),
}


@rewrites(*_DOES_NOTHING)
def remove_identity(node: Node) -> Value:
    """A node that gives back its input, such as a Reshape to the same shape or an inference Dropout, is that input."""
    match(_DOES_NOTHING[node.op_type](node), "it changes its input")
    return node.inputs[0]


@rewrites("Not", "Neg")
def remove_double_negation(node: Node) -> Value:
    """Negating twice changes nothing."""
    return node.inputs[0].producer(node.op_type).inputs[0]


_NEUTRAL = {"Add": 0, "Sub": 0, "Or": 0, "Mul": 1, "Div": 1, "Pow": 1, "And": 1}


def is_filled_with(value: Value, number: float) -> bool:
    array = value.array
    return array is not None and array.size > 0 and array.flat[0] == number and bool((array == number).all())


@rewrites(*_NEUTRAL)
def remove_neutral_operand(node: Node) -> Value:
    """Adding zero, multiplying by one and the like change nothing, unless the constant widens the result."""
    pairs = [node.inputs] if node.op_type in ("Sub", "Div", "Pow") else node.either_order()
    found = [(x, other) for x, other in pairs if is_filled_with(other, _NEUTRAL[node.op_type])]
    match(found, "no operand is neutral")
    x, neutral = found[0]
    require(neutral.rank == 0 or x.shape == node.output.shape, "the constant widens the result")
    if node.op_type in ("Add", "Sub") and elements.is_float(x.dtype):
        # -0 + 0 is +0, which is equal to -0 until something divides by it.
        exact = (np.signbit(neutral.constant("the zero")) == (node.op_type == "Add")).all()
        require(exact or not _sign_of_zero_matters(node.output), "the sign of a zero decides that of an infinity")
    return x


_SEES_SIGN_OF_ZERO = ("Reciprocal", "BitCast", "If", "Loop", "Scan")
_LOSES_SIGN_OF_ZERO = ("Softmax", "LogSoftmax", "Exp", "Sigmoid", "Abs", "Conv", "Gemm", "MatMul", "Shape")


def _sign_of_zero_matters(start: Value) -> bool:
    pending = [start]
    seen = {start}
    while pending:
        value = pending.pop()
        for use in value.ssa.uses:
            if use.operation.name == "onnx.Yield":
                return True
        for user in filter(None, value.users):
            if user.op_type in _SEES_SIGN_OF_ZERO or user.op.schema is None:
                return True
            if user.op_type in ("Div", "Pow") and user.inputs[user.op_type == "Div"] == value:
                exponent = user.inputs[1].scalar if user.op_type == "Pow" else None
                if exponent is None or exponent < 0:
                    return True
            if user.op_type not in _LOSES_SIGN_OF_ZERO:
                pending += set(user.outputs) - seen
                seen.update(user.outputs)
    return False


@rewrites("Where")
def select_constant_branch(where: Node) -> Value:
    """A Where whose condition is the same everywhere is one of its operands, broadcast."""
    condition, a, b = where.inputs
    match(is_filled_with(condition, 1) or is_filled_with(condition, 0), "the condition varies")
    chosen = a if is_filled_with(condition, 1) else b
    shape = where.output.shape
    if chosen.shape == shape:
        return chosen
    require(all(isinstance(size, int) for size in shape), "the result is wider than the operand, by unknown sizes")
    return op.Expand(chosen, list(shape))


@rewrites("CastLike")
def cast_like_to_cast(cast: Node) -> Value:
    """Where the other input's type is known, CastLike is a Cast, and no longer needs that input."""
    x, like = cast.inputs
    given = {name: cast.attributes[name] for name in cast.op.node_attributes()}
    return op.Cast(x, to=CODES[like.dtype], **given)
