"""Reductions, norms and sorting."""

import numpy as np

from fuzz.builder import I64, ints, is_filled, is_finite, is_float, need
from fuzz.recipes.elementwise import is_exact, is_number
from fuzz.recipes.movement import has_axes


def reduction(g):
    x = g.pick(has_axes, is_number)
    kinds = ["Sum", "Sum"]
    if is_filled(x) or (is_float(x) and x.rank > 2):
        kinds += ["Max", "Max", "Min"] * is_finite(x) + ["Mean", "Mean", "L1", "L2", "SumSquare"] * is_float(x)
        kinds += ["LogSumExp"] * (is_float(x) and is_finite(x))
    axes = g.choice([[-1], g.sample(range(x.rank), g.randint(1, x.rank)), list(range(2, x.rank)) or [0]])
    return g.reduce("Reduce" + g.choice(kinds), x, axes, keepdims=g.choice([0, 1, 1]))


def softmax(g):
    x = g.pick(has_axes, is_float, is_finite)
    return g.op(g.choice(["Softmax", "Softmax", "LogSoftmax"]), x, axis=g.choice([-1, g.axis(x)]))


def norm(g):
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    need(g.opset >= 17)
    axis = g.choice([-1, -1, g.axis(x)])
    scale, shift = (g.weights(x.shape[axis:], x.dtype) for _ in range(2))
    if g.opset >= 23 and g.chance(0.4):
        return g.op("RMSNormalization", x, scale, axis=axis)
    return g.op("LayerNormalization", x, scale, g.choice([shift, None]), axis=axis)


def ranking(g):
    x = g.pick(has_axes, is_number, is_exact, is_finite, is_filled)
    axis = g.axis(x)
    if g.chance(0.3):
        count = ints(g.randint(1, min(x.shape[axis])))
        return g.op("TopK", x, count, axis=axis, largest=g.randint(0, 1), results=2)
    last, keep = g.randint(0, 1), g.randint(0, 1)
    return g.op(g.choice(["ArgMax", "ArgMin"]), x, axis=axis, keepdims=keep, select_last_index=last)


def running_sum(g):
    x = g.pick(has_axes, is_number)
    need(is_filled(x))
    return g.op("CumSum", x, np.array(g.axis(x), I64), exclusive=g.randint(0, 1), reverse=g.randint(0, 1))


RECIPES = {reduction: 9, softmax: 4, norm: 3, ranking: 2, running_sum: 1}
