"""Repetition that an op's own broadcasting would do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from unspool.dialects.core import dims
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.elements import Array
from unspool.dialects.core.errors import Mismatch, Refusal, require
from unspool.passes.onnx_rewrites.building import constant, rebuilt
from unspool.passes.onnx_rewrites.chains import RESHAPES
from unspool.passes.onnx_rewrites.nodes import Node, Value
from unspool.passes.onnx_rewrites.registry import rewrites
from unspool.passes.onnx_rewrites.rewriter import rewriter

# The ops that broadcast as NumPy does, with the opset from which they do. Gemm does so for C only.
BROADCASTS_SINCE = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Pow", "Mod", "And", "Or", "Xor", "Where", "Gemm"), 7),
    **dict.fromkeys(("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"), 7),
    **dict.fromkeys(("BitShift", "BitwiseAnd", "BitwiseOr", "BitwiseXor"), 7),
    **dict.fromkeys(("Sum", "Mean", "Min", "Max"), 8),
}


def broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    return tuple(dims.broadcast(*sizes) for sizes in zip(*((1,) * (rank - len(s)) + tuple(s) for s in shapes)))


def without_leading_ones(shape: Sequence[dims.Dim]) -> Shape:
    return tuple(shape[next((axis for axis, size in enumerate(shape) if size != 1), len(shape)) :])


def _with_narrower_operand(node: Node, narrower: Callable[[Value], Value | Array | None]) -> Value:
    """`node` with the first operand that `narrower` has a smaller stand-in for, if its result keeps its shape."""
    refusal: Refusal = Mismatch("no operand is repeated")
    for position in range(2 if node.op_type == "Gemm" else 0, len(node.inputs)):
        try:
            if (small := narrower(wide := node.inputs[position])) is None:
                continue
            require(node.op.version >= BROADCASTS_SINCE[node.op_type], "the op does not broadcast in this opset")
            shapes = [small.shape if at == position else x.shape for at, x in enumerate(node.inputs)]
            fits = len(small.shape) <= 2 if node.op_type == "Gemm" else broadcast(*shapes) == node.output.shape
            require(fits, "the other operands do not provably supply the repeated sizes")
        except Refusal as reason:
            refusal = reason
            continue
        operand = small if isinstance(small, Value) else constant(small, named_like=wide)
        return rebuilt(node, [operand if at == position else x for at, x in enumerate(node.inputs)])
    raise refusal


def _before_repetition(x: Value) -> Value | Array | None:
    if (node := x.made_by("Expand", "Tile", "ConstantOfShape", *RESHAPES)) is None:
        return None
    source = node.inputs[0]
    if node.op_type == "ConstantOfShape":
        return np.zeros((), np.float32) if node.value is None else node.value.reshape(())
    if node.op_type == "Tile":
        require(
            all(a in (1, b) for a, b in zip(source.shape, x.shape)), "the Tile repeats an axis that is longer than 1"
        )
    elif node.op_type != "Expand":
        adds_ones = source.rank < x.rank and without_leading_ones(source.shape) == without_leading_ones(x.shape)
        return source if adds_ones and x.has_one_user else None
    return source


@rewrites(*BROADCASTS_SINCE)
def absorb_broadcast(node: Node) -> Value:
    """An operand need not be expanded, tiled or given leading sizes of 1 where the op would broadcast it anyway."""
    return _with_narrower_operand(node, _before_repetition)


def _without_repeats(x: Value) -> Array | None:
    if (array := x.array) is None or array.size < 2 or array.dtype == object:
        return None
    if max(array.shape) == array.size and not rewriter().for_comparison:
        return None  # a vector is a bias or a scale, which back ends recognise by its shape
    # Bits are compared, so that NaN equals NaN and 0 differs from -0.
    bits = array.view(f"u{array.itemsize}") if array.itemsize <= 8 else array
    for axis in range(array.ndim):
        rows = np.moveaxis(bits, axis, 0)
        if len(rows) > 1 and rows[0].flat[0] == rows[1].flat[0] and (rows[:1] == rows).all():
            bits = np.moveaxis(rows[:1], 0, axis)
    if bits.size == array.size or (bits.nbytes > rewriter().allowance and not x.has_one_user):
        return None
    narrow = array[tuple(slice(size) for size in bits.shape)]
    return narrow.reshape(without_leading_ones(narrow.shape))


@rewrites(*BROADCASTS_SINCE)
def shrink_repeated_constant(node: Node) -> Value:
    """A constant that repeats along an axis is stored once along it, where the op would broadcast it anyway."""
    return _with_narrower_operand(node, _without_repeats)
