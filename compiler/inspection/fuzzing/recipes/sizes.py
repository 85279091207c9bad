"""Ops whose results have sizes that depend on data, or on arithmetic with other sizes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from unspool.inspection.fuzzing.builder import Builder, ints, need
from unspool.inspection.fuzzing.cases import Value
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.recipes.movement import sizes
from unspool.inspection.fuzzing.traits import (
    BOOL,
    I64,
    has_axes,
    is_filled,
    is_finite,
)


def _given(g: Builder, count: int, draw: Callable[[int], list[int]]) -> Value:
    """An input that lists sizes. Its length is declared, or else only `compile` could take the graph, not `lower`."""
    value = g.source([count], lambda _, run: ints(*draw(run)), constant=0)
    value.unnamed = frozenset()
    return value


def _number(g: Builder, x: Value, axis: int) -> Value:
    """A tensor of one integer, between 0 and about the size of an axis."""
    if g.chance(0.4):
        return _given(g, 1, lambda run: [g.randint(0, x.shape[axis][run])])
    size = sizes(g, x, [axis])
    kind = g.kind("Div", "Div", "Mod", "Min", "Sub")
    return g.op(kind, size, ints(g.choice([1, 2, 3])))


def slice_at_run_time(g: Builder) -> Value:
    x = g.pick(has_axes)
    axis = g.randrange(x.rank)
    computed = g.choice([["start"], ["end"], ["start", "end"]])
    start = _number(g, x, axis) if "start" in computed else ints(0)
    end = _number(g, x, axis) if "end" in computed else ints(2**31)
    return g.op("Slice", x, start, end, ints(axis), ints(g.choice([1, 1, 2])))


def pad_at_run_time(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled)
    axis = g.randrange(x.rank)
    amount = _number(g, x, axis)
    position = axis + g.choice([0, x.rank])
    need(amount.always(lambda array: array >= 0))
    around = np.zeros(position, I64), amount, np.zeros(2 * x.rank - position - 1, I64)
    return g.op("Pad", x, g.op("Concat", *around, axis=0), mode=g.choice(["constant", "edge"]))


def reshape_at_run_time(g: Builder) -> Value:
    x = g.pick(has_axes)
    order = g.sample(range(x.rank), x.rank)
    if g.chance(0.5):
        return g.op("Reshape", x, sizes(g, x, order))
    target = _given(g, x.rank, lambda run: [x.shape[axis][run] for axis in order])
    return g.op("Reshape", x, target)


def select(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled)
    if x.exact and is_finite(x) and g.chance(0.4):
        found = g.op("Transpose", g.op("NonZero", x), perm=[1, 0])
        return g.op("GatherND", x, found) if is_filled(found) and g.chance(0.6) else found
    axis = g.randrange(x.rank)
    return g.op("Compress", x, g.weights([x.shape[axis]], BOOL, constant=0.2), axis=axis)


RECIPES = [
    Recipe(slice_at_run_time, 3, "Slice", opens_sizes=True),
    Recipe(pad_at_run_time, 1.5, "Pad+Concat", opens_sizes=True),
    Recipe(reshape_at_run_time, 1.5, "Reshape", opens_sizes=True),
    Recipe(select, 1.5, "Compress NonZero+Transpose"),
]
