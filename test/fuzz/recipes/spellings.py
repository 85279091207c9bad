"""What exporters spell out and the rewrites put together again, and near misses that they must leave alone."""

import math

from fuzz.builder import is_filled, is_finite, is_float
from fuzz.recipes.movement import has_axes


def _mostly(g, right, wrong):
    return wrong if g.chance(0.12) else right


def _product(g, *factors):
    """In any order. The first two factors are not both numbers."""
    first, *rest = factors
    for factor in g.sample(rest, len(rest)):
        first = g.commuted("Mul", first, factor)
    return first


def gelu(g):
    x = g.pick(is_float, is_finite)
    if g.chance(0.6):
        root = _mostly(g, math.sqrt(2), 1.5)
        curve = g.op("Erf", g.op("Div", x, root) if g.chance(0.5) else g.commuted("Mul", x, 1 / root))
    else:
        cube = g.op("Pow", x, 3) if g.chance(0.5) else _product(g, x, x, x)
        inner = g.commuted("Add", x, g.commuted("Mul", cube, _mostly(g, 0.044715, 0.06)))
        curve = g.op("Tanh", g.commuted("Mul", inner, math.sqrt(2 / math.pi)))
    return _product(g, x, g.commuted("Add", curve, _mostly(g, 1, 2)), _mostly(g, 0.5, 0.25))


def swish(g):
    x = g.pick(is_float, is_finite)
    gated = _mostly(g, x, g.pick(is_float))
    if g.chance(0.5):
        return g.commuted("Mul", gated, g.op("Sigmoid", x if g.chance(0.6) else g.commuted("Mul", x, 1.702)))
    if g.chance(0.4):
        return g.commuted("Mul", gated, g.op("HardSigmoid", x, alpha=_mostly(g, 1 / 6, 0.2)))
    return g.op("Div", g.commuted("Mul", gated, g.op("Clip", g.commuted("Add", x, 3), 0, _mostly(g, 6, 5))), 6)


def norm(g):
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


def softmax(g):
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    axes = [g.choice([-1, g.axis(x)])]
    powers = g.op("Exp", g.op("Sub", x, g.reduce("ReduceMax", x, axes)))
    return g.op("Div", powers, g.reduce("ReduceSum", powers, _mostly(g, axes, [0])))


RECIPES = {gelu: 1.5, swish: 1.5, norm: 2.5, softmax: 1}
