"""What ONNX Runtime is itself too inexact to judge. NumPy does, in float64 or in fractions.

No scope gets these, since `unspool check` could not confirm a failure.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from unspool.inspection.fuzzing.builder import Builder, ints, need
from unspool.inspection.fuzzing.cases import Dim, Value, is_fixed
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.recipes.windows import is_image
from unspool.inspection.fuzzing.traits import (
    F32,
    is_exact,
    is_filled,
)

_REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "ReduceMean": np.mean,
    "ReduceSum": np.sum,
    "ReduceL2": np.linalg.norm,
}
_HALF = Fraction(1, 2)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    "round_prefer_floor": lambda at: math.ceil(at - _HALF),
    "round_prefer_ceil": lambda at: math.floor(at + _HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


def _mostly_white(g: Builder, dims: Sequence[Dim]) -> Value:
    """Equal terms all round the same way, which is the worst for a running sum."""
    level = g.uniform(0.02, 0.09)

    def draw(shape: Sequence[int]) -> np.ndarray:
        is_object = g.numbers.random(shape) < g.choice([0, 0.02])
        return np.where(is_object, g.numbers.random(shape), level).astype(F32)

    return g.add([draw([dim[run] for dim in dims]) for run in range(g.runs)])


def long_reduction(g: Builder) -> Value:
    length = g.dim([70, 1000, 5003, 40_000, 300_007])
    others = [g.fixed(g.choice([1, 2, 3, 17] if max(length) < 100_000 else [1, 3])) for _ in range(g.randint(0, 2))]
    axis = g.randint(0, len(others))
    x = _mostly_white(g, [*others[:axis], length, *others[axis:]])
    need(max(array.size for array in x.arrays) < 1_000_000)
    if g.chance(0.2) and g.opset >= 13:
        return g.judged(lambda a: np.exp(a) / np.exp(a).sum(axis, keepdims=True), "Softmax", x, axis=axis)
    kind = g.choice(list(_REDUCTIONS))
    return g.judged(lambda a, *_: _REDUCTIONS[kind](a, axis=axis), kind, x, ints(axis), keepdims=0)


def large_norm(g: Builder) -> Value:
    """The convolution makes the channels lie last, so each has one lane."""
    x = _mostly_white(g, [g.fixed(1), g.fixed(3), *(g.dim([40, 130, 250]) for _ in "hw")])
    weights = g.array((16, 3, 1, 1), F32, 9)
    mixed = g.judged(lambda a, w: np.einsum("nchw,fc->nfhw", a, w[..., 0, 0]), "Conv", x, weights)
    need(all((np.abs(a.mean((2, 3))) < 30 * a.std((2, 3))).all() for a in mixed.arrays))

    def normalised(a: np.ndarray, *_: np.ndarray) -> np.ndarray:
        return (a - a.mean((2, 3), keepdims=True)) / np.sqrt(a.var((2, 3), keepdims=True) + 1e-5)

    return g.judged(normalised, "InstanceNormalization", mixed, np.ones(16, F32), np.zeros(16, F32))


def sparse_filters(g: Builder) -> Value:
    """Tanh hides an outlier where it belongs, so that one which leaks into other windows shows."""
    channels = g.choice([16, 32, 64])
    dims = [g.fixed(1), g.fixed(channels), *(g.dim(range(8, 34), 0.5) for _ in "hw")]
    x = g.weights(dims, F32, 0.9, constant=0)
    need(is_filled(x))
    for array in x.arrays:
        array.flat[g.randrange(array.size)] = 10 ** g.uniform(3, 12)
    mask = g.numbers.random(g.choice([(3, 3), (32, 1, 3, 3), (32, channels, 3, 3)])) < g.choice([0.15, 0.5])
    weights = g.array((32, channels, 3, 3), F32, 0.05) * mask

    def convolved(a: np.ndarray, w: np.ndarray) -> np.ndarray:
        windows = sliding_window_view(np.pad(a, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
        return np.einsum("nchwij,fcij->nfhw", windows, w, optimize=True)

    return g.judged(np.tanh, "Tanh", g.judged(convolved, "Conv", x, weights, pads=[1] * 4))


def resize_to_sizes(g: Builder) -> Value:
    x = g.pick(is_image, is_filled, is_exact)
    need(g.opset >= 13)
    dims = [*x.shape[:2], *(g.dim(range(1, 40)) for _ in x.shape[2:])]
    need(all(map(all, dims)))  # ONNX Runtime refuses a size of 0.
    constant = 0.7 if is_fixed(*dims) else 0
    sizes = g.source([x.rank], lambda _, run: ints(*(dim[run] for dim in dims)), constant)
    need(not sizes.unnamed)  # ONNX Runtime takes a list of unknown length for an empty one.
    transform, shift = g.choice([("half_pixel", _HALF), ("asymmetric", Fraction(0))])
    mode = g.choice(list(_ROUNDINGS))

    def nearest(a: np.ndarray, new_sizes: np.ndarray) -> np.ndarray:
        for axis, (old, new) in enumerate(zip(a.shape, new_sizes.tolist())):
            picks = [_ROUNDINGS[mode]((at + shift) * Fraction(old, new) - shift) for at in range(new)]
            a = a.take(picks, axis, mode="clip")
        return a

    settings = {"coordinate_transformation_mode": transform, "nearest_mode": mode}
    return g.judged(nearest, "Resize", x, None, None, sizes, **settings)


RECIPES = [
    Recipe(long_reduction, 2, yields=""),
    Recipe(large_norm, 0.5, yields=""),
    Recipe(sparse_filters, 1.5, yields=""),
    Recipe(resize_to_sizes, 3, yields=""),
]
