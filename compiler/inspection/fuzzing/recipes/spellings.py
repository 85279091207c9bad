"""What exporters spell out and the rewrites put together again, and near misses that they must leave alone."""

from __future__ import annotations

import math
from typing import TypeVar

from unspool.inspection.fuzzing.builder import Builder
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    has_axes,
    is_filled,
    is_finite,
    is_float,
)

_Choice = TypeVar("_Choice")


def _mostly(g: Builder, right: _Choice, wrong: _Choice) -> _Choice:
    return wrong if g.chance(0.12) else right


def _product(g: Builder, first: Value, *others: Value | float) -> Value:
    """In any order."""
    for factor in g.sample(others, len(others)):
        first = g.commuted("Mul", first, factor)
    return first


def gelu(g: Builder) -> Value:
    x = g.pick(is_float, is_finite)
    if g.chance(0.6):
        root = _mostly(g, math.sqrt(2), 1.5)
        curve = g.op("Erf", g.op("Div", x, root) if g.chance(0.5) else g.commuted("Mul", x, 1 / root))
    else:
        cube = g.op("Pow", x, 3) if g.chance(0.5) else _product(g, x, x, x)
        inner = g.commuted("Add", x, g.commuted("Mul", cube, _mostly(g, 0.044715, 0.06)))
        curve = g.op("Tanh", g.commuted("Mul", inner, math.sqrt(2 / math.pi)))
    return _product(g, x, g.commuted("Add", curve, _mostly(g, 1, 2)), _mostly(g, 0.5, 0.25))


def swish(g: Builder) -> Value:
    x = g.pick(is_float, is_finite)
    gated = _mostly(g, x, g.pick(is_float))
    if g.chance(0.5):
        return g.commuted("Mul", gated, g.op("Sigmoid", x if g.chance(0.6) else g.commuted("Mul", x, 1.702)))
    if g.chance(0.4):
        return g.commuted("Mul", gated, g.op("HardSigmoid", x, alpha=_mostly(g, 1 / 6, 0.2)))
    return g.op("Div", g.commuted("Mul", gated, g.op("Clip", g.commuted("Add", x, 3), 0, _mostly(g, 6, 5))), 6)


def norm(g: Builder) -> Value:
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    axes = _mostly(g, list(range(-g.choice([1, 1, min(2, x.rank)]), 0)), [g.axis(x)])
    if g.chance(0.6):
        x = g.op("Sub", x, g.reduce("ReduceMean", x, _mostly(g, axes, [0])))
    square = g.op("Pow", x, 2) if g.chance(0.5) else g.op("Mul", x, x)
    root = g.op("Sqrt", g.commuted("Add", g.reduce("ReduceMean", square, axes), g.choice([1e-5, 0.01])))
    y = g.op("Div", x, root) if g.chance(0.6) else g.commuted("Mul", x, g.op("Reciprocal", root))
    for kind in ("Mul", "Add"):
        if g.chance(0.6):
            y = g.commuted(kind, y, _mostly(g, g.weights(y.shape[-1:], y.dtype), g.partner(y)))
    return y


def softmax(g: Builder) -> Value:
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    axes = [g.choice([-1, g.axis(x)])]
    powers = g.op("Exp", g.op("Sub", x, g.reduce("ReduceMax", x, axes)))
    return g.op("Div", powers, g.reduce("ReduceSum", powers, _mostly(g, axes, [0])))


RECIPES = [
    Recipe(gelu, 1.5, "Erf+Mul+Add Tanh+Mul+Add"),
    Recipe(swish, 1.5, "Sigmoid+Mul HardSigmoid+Mul Clip+Add+Mul+Div"),
    Recipe(norm, 2.5, "ReduceMean+Mul+Add+Sqrt+Div"),
    Recipe(softmax, 1, "Exp+Sub+ReduceMax+ReduceSum+Div"),
]
