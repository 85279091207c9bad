"""What only a scope gets: ops that other recipes make on the way to something else, and quantised layers."""

from __future__ import annotations

import math

import numpy as np

from unspool.inspection.fuzzing.builder import SIZES, Builder, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.recipes.windows import CHANNELS, fitting_window, new_image
from unspool.inspection.fuzzing.traits import (
    F32,
    I8,
    U8,
    has_axes,
    is_exact,
    is_filled,
    is_finite,
)


def shape(g: Builder) -> Value:
    return g.op("Shape", g.pick())


def nonzero(g: Builder) -> Value:
    return g.op("NonZero", g.pick(has_axes, is_filled, is_exact, is_finite))


def _quantize(g: Builder, x: Value, scale: float, dtype: np.dtype) -> Value:
    zero = g.choice([0, 3] if dtype == I8 else [0, 128])
    return g.op("QuantizeLinear", x, np.array(scale, F32), np.array(zero, dtype))


def quantize(g: Builder) -> Value:
    x = g.pick(is_filled, is_exact, is_finite, lambda value: value.dtype == F32)
    return _quantize(g, x, 2 ** -g.randint(1, 6), g.choice([U8, I8]))


def _dequantize(g: Builder, x: Value) -> Value:
    """To numbers between -1 and 1. The scale is a power of two, so their products are exact."""
    middle = 128 if x.dtype == U8 else 0
    return g.op("DequantizeLinear", x, np.array(2**-7, F32), np.array(middle, x.dtype))


def quantized_layer(g: Builder) -> Value:
    """As a statically quantised network spells it: the op works on floats, between bytes."""
    kind = g.kind("Conv", "MatMul", "Add")
    dtype = g.choice([U8, I8])
    x = new_image(g, dtype) if kind == "Conv" else g.input(g.shape(g.randint(2, 3)), dtype)
    need(is_filled(x))
    if kind == "Conv":
        window = fitting_window(g, x)
        dims = [g.choice(CHANNELS), x.shape[1][0], *window["kernel_shape"]]
        y = g.op(kind, _dequantize(g, x), _dequantize(g, g.weights(dims, I8, constant=1)), **window)
    elif kind == "MatMul":
        weights = g.weights([x.shape[-1], g.choice(SIZES)], I8, constant=1)
        y = g.op(kind, _dequantize(g, x), _dequantize(g, weights))
    else:
        y = g.op(kind, _dequantize(g, x), _dequantize(g, g.partner(x)))
    need(is_filled(y))
    # The smallest power of two at which the results fit in 127 steps either way.
    largest = max(1.0, *(float(np.abs(array).max()) for array in y.arrays))
    return _quantize(g, y, 2 ** math.ceil(math.log2(largest / 127)), dtype)


_QUANTIZED = "+DequantizeLinear+QuantizeLinear"
RECIPES = [
    Recipe(shape, 1, "Shape"),
    Recipe(nonzero, 1, "NonZero"),
    Recipe(quantize, 1, "QuantizeLinear"),
    Recipe(quantized_layer, 9, f"Conv{_QUANTIZED} MatMul{_QUANTIZED} Add{_QUANTIZED}"),
]
