"""Reductions, norms and sorting."""

from __future__ import annotations

import numpy as np

from unspool.inspection.fuzzing.builder import Builder, ints, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    I64,
    has_axes,
    is_exact,
    is_filled,
    is_finite,
    is_float,
    is_number,
)


def reduction(g: Builder) -> Value:
    x = g.pick(has_axes, is_number)
    kinds = ["Sum", "Sum"]
    if is_filled(x) or (is_float(x) and x.rank > 2):
        if is_finite(x):
            kinds += ["Max", "Max", "Min"]
        if is_float(x):
            kinds += ["Mean", "Mean", "L1", "L2", "SumSquare"]
        if is_float(x) and is_finite(x):
            kinds.append("LogSumExp")
    axes = g.choice([[-1], g.sample(range(x.rank), g.randint(1, x.rank)), list(range(2, x.rank)) or [0]])
    kind = g.kind(*(f"Reduce{kind}" for kind in kinds))
    return g.reduce(kind, x, axes, keepdims=g.choice([0, 1, 1]))


def softmax(g: Builder) -> Value:
    x = g.pick(has_axes, is_float, is_finite)
    return g.op(g.kind("Softmax", "Softmax", "LogSoftmax"), x, axis=g.choice([-1, g.axis(x)]))


def norm(g: Builder) -> Value:
    x = g.pick(has_axes, is_float, is_finite, is_filled)
    need(g.opset >= 17)
    axis = g.choice([-1, -1, g.axis(x)])
    scale, shift = (g.weights(x.shape[axis:], x.dtype) for _ in range(2))
    if g.opset >= 23 and g.chance(0.4):
        return g.op("RMSNormalization", x, scale, axis=axis)
    return g.op("LayerNormalization", x, scale, g.choice([shift, None]), axis=axis)


def ranking(g: Builder) -> Value | list[Value]:
    x = g.pick(has_axes, is_number, is_exact, is_finite, is_filled)
    axis = g.axis(x)
    if g.chance(0.3):
        count = ints(g.randint(1, min(x.shape[axis])))
        return g.results(2, "TopK", x, count, axis=axis, largest=g.randint(0, 1))
    last = g.randint(0, 1)
    keep = g.randint(0, 1)
    return g.op(g.kind("ArgMax", "ArgMin"), x, axis=axis, keepdims=keep, select_last_index=last)


def running_sum(g: Builder) -> Value:
    x = g.pick(has_axes, is_number)
    need(is_filled(x))
    return g.op("CumSum", x, np.array(g.axis(x), I64), exclusive=g.randint(0, 1), reverse=g.randint(0, 1))


RECIPES = [
    Recipe(reduction, 9, "ReduceSum ReduceMax ReduceMin ReduceMean ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSumExp"),
    Recipe(softmax, 4, "Softmax LogSoftmax"),
    Recipe(norm, 3, "LayerNormalization RMSNormalization"),
    Recipe(ranking, 2, "TopK ArgMax ArgMin"),
    Recipe(running_sum, 1, "CumSum"),
]
