"""Matrix products, of floats and of bytes."""

from __future__ import annotations

import numpy as np

from unspool.inspection.fuzzing.builder import SIZES, Builder, Dims, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    F32,
    I8,
    U8,
    has_axes,
    is_filled,
    is_finite,
    is_float,
)

_COLUMNS = (*SIZES, 80, 96, 100, 128)


def _transposed(g: Builder, x: Value) -> Value:
    """With its last two axes swapped."""
    return g.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])


def _second_factor(g: Builder, x: Value, dtype: np.dtype, scale: float = 1.0) -> Value:
    batch = [g.choice([dim, g.fixed(1)]) for dim in x.shape[:-2]] if g.chance(0.3) else []
    columns = [g.dim(_COLUMNS, 0.15)] if batch or g.chance(0.93) else []
    return g.weights([*batch, x.shape[-1], *columns], dtype, scale, constant=0.7)


def matmul(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled, lambda value: value.dtype.itemsize >= 4)
    if x.rank > 1 and g.chance(0.2):
        fitting = [y for y in g.visible if (y.dtype, y.rank, y.shape[-1:]) == (x.dtype, x.rank, x.shape[-1:])]
        return g.op("MatMul", x, _transposed(g, g.choice(fitting)))
    if x.rank > 1 and g.chance(0.15):
        return g.op("MatMul", g.weights([g.dim(), x.shape[-2]], x.dtype), x)
    y = g.op("MatMul", x, _second_factor(g, x, x.dtype, g.choice([1, 0.25])))
    return g.commuted("Add", y, g.weights(y.shape[-1:], x.dtype)) if g.chance(0.4) else y


def gemm(g: Builder) -> Value:
    x = g.pick(is_float, is_filled, lambda value: value.rank == 2)
    flip_a = g.chance(0.3)
    flip_b = g.chance(0.5)
    columns = g.dim(_COLUMNS, 0.1)
    rows, depth = x.shape[::-1] if flip_a else x.shape
    weights = g.weights([columns, depth] if flip_b else [depth, columns], x.dtype, 0.25)
    bias_shapes: list[Dims] = [[], [columns], [rows, 1], [rows, columns]]
    bias = g.weights(g.choice(bias_shapes), x.dtype) if g.chance(0.7) else None
    scales = {"alpha": g.choice([1.0, 1.0, 0.5]), "beta": g.choice([1.0, 1.0, -2.0])}
    return g.op("Gemm", x, weights, bias, transA=int(flip_a), transB=int(flip_b), **scales)


def einsum(g: Builder) -> Value:
    x = g.pick(has_axes, is_float, is_filled)
    sizes = dict(zip("abcdef", x.shape)) | {"n": g.dim(_COLUMNS, 0.15)}
    first = "".join(sizes).removesuffix("n")
    second = "".join(g.sample(list(sizes), g.randint(1, min(len(sizes), 3))))
    letters = list(dict.fromkeys(first + second))
    result = "".join(g.sample(letters, g.randint(1, len(letters))))
    y = g.weights([sizes[letter] for letter in second], x.dtype, 0.25, constant=0.6)
    # Infinities of both signs cancel or not by the order in which the sums are taken.
    need(is_finite(x) and is_filled(y))
    return g.op("Einsum", x, y, equation=f"{first},{second}->{result}")


def _quantized(g: Builder) -> tuple[Value, np.ndarray, np.ndarray]:
    """Bytes, their scale and their zero point. A scale is a power of two, so that ties round alike everywhere."""
    x = g.pick(has_axes, is_filled, is_finite, lambda value: value.exact and value.dtype in (F32, U8, I8))
    dtype: np.dtype = g.choice([U8, U8, I8]) if x.dtype == F32 else x.dtype
    scale = np.array(2**-5, F32)
    zero = np.array(g.choice([0, 3, 127]), dtype)
    if x.dtype != F32:
        return x, scale, zero
    return g.op("QuantizeLinear", x, scale, zero), scale, zero


def byte_matmul(g: Builder) -> Value:
    x, scale, zero = _quantized(g)
    dtype: np.dtype = I8 if x.dtype == I8 else g.choice([U8, I8])
    weights = _second_factor(g, x, dtype)
    if dtype == I8:
        for array in weights.arrays:
            # Without VNNI, ONNX Runtime saturates the sum of two products at 16 bits.
            np.clip(array, -63, 63, out=array)
    offset = np.array(g.choice([0, 5] if dtype == I8 else [120, 128]), dtype)
    kind = g.kind("MatMulInteger", "QLinearMatMul", "DequantizeLinear")
    if kind == "MatMulInteger":
        return g.op(kind, x, weights, zero, offset)
    if kind == "QLinearMatMul":
        return g.op(kind, x, scale, zero, weights, scale, offset, np.array(0.5, F32), zero)
    return g.op("MatMul", g.op(kind, x, scale, zero), g.op(kind, weights, np.array(2**-7, F32), offset))


def requantize(g: Builder) -> Value:
    return g.op("DequantizeLinear", *_quantized(g))


def attention(g: Builder) -> Value:
    x = g.pick(is_float, is_filled, is_finite, lambda value: 2 <= value.rank <= 4)
    length = g.dim()
    keys = x if g.chance(0.3) else g.weights([*x.shape[:-2], length, x.shape[-1]], x.dtype, constant=0.1)
    scores = g.op("MatMul", x, _transposed(g, keys))
    scores = g.op("Div", scores, 8) if g.chance(0.5) else g.commuted("Mul", scores, 0.125)
    if g.chance(0.5):
        need(is_filled(scores))
        hidden = g.choice([-np.inf, -1e4])
        mask = g.source(scores.shape[-2:], lambda shape, _: np.triu(np.full(shape, hidden, x.dtype), 1))
        scores = g.op("Add", scores, mask)
    values = g.weights([*keys.shape[:-1], g.dim(varying=0.1)], x.dtype, constant=0.1)
    need(is_filled(scores) and is_filled(values))
    return g.op("MatMul", g.op("Softmax", scores, axis=-1), values)


RECIPES = [
    Recipe(matmul, 9, "MatMul"),
    Recipe(gemm, 4, "Gemm"),
    Recipe(einsum, 2, "Einsum"),
    Recipe(byte_matmul, 3, "MatMulInteger QLinearMatMul DequantizeLinear+MatMul"),
    Recipe(requantize, 1, "DequantizeLinear"),
    Recipe(attention, 2, "Softmax+MatMul+Transpose+Div Softmax+MatMul+Transpose+Mul"),
]
