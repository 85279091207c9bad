"""Ops that only move elements."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import numpy_helper

from unspool.inspection.fuzzing.builder import SIZES, Builder, Dims, Operand, ints, need
from unspool.inspection.fuzzing.cases import Dim, Value, is_fixed
from unspool.inspection.fuzzing.recipes import Recipe
from unspool.inspection.fuzzing.traits import (
    I32,
    I64,
    has_axes,
    is_filled,
)

_END = np.iinfo(I64).max


def sizes(g: Builder, x: Value, axes: Sequence[int]) -> Value:
    """Sizes of `x` as a tensor, spelled as exporters spell them."""
    shape = g.op("Shape", x)
    if g.chance(0.5):
        return g.op("Gather", shape, ints(*axes))
    parts = [g.op("Unsqueeze", g.op("Gather", shape, np.array(axis, I64)), ints(0)) for axis in axes]
    return g.op("Concat", *parts, axis=0)


def transpose(g: Builder) -> Value:
    x = g.pick(lambda value: value.rank > 1)
    return g.op("Transpose", x, perm=g.sample(range(x.rank), x.rank))


def slice_(g: Builder) -> Value:
    x = g.pick(has_axes)
    rows = []
    for axis in g.sample(range(x.rank), g.randint(1, min(x.rank, 2))):
        size = max(x.shape[axis])
        start = g.choice([0, 1, size // 2, -2, -size - 1])
        end = g.choice([_END, _END, size, -1, size // 2 + 1])
        forward = (start, end, axis - g.choice([0, x.rank]), g.choice([1, 1, 1, 2, 3]))
        backward = (g.choice([-1, -1, size // 2, size]), g.choice([-_END, -_END, 0]), axis, g.choice([-1, -1, -2]))
        rows.append(backward if g.chance(0.25) and is_filled(x) else forward)
    y = g.op("Slice", x, *(ints(*column) for column in zip(*rows)))
    need(is_filled(y) or g.has_empty or g.chance(0.1))
    return y


def _refactored(g: Builder, x: Value) -> Value:
    """Into any shape that has as many elements."""
    rest = x.arrays[0].size
    target = []
    for _ in range(g.randint(0, 3)):
        target.append(g.choice([factor for factor in range(1, 66) if rest % factor == 0]))
        rest //= target[-1]
    return g.op("Reshape", x, ints(*target, g.choice([rest, -1])))


def reshape(g: Builder) -> Value:
    x = g.pick(has_axes)
    axis = g.randrange(x.rank)
    if is_fixed(*x.shape) and is_filled(x) and g.chance(0.4):
        return _refactored(g, x)
    # The axis is split in two, or merged with the next.
    factors = [factor for factor in range(1, 33) if all(size % factor == 0 for size in x.shape[axis])]
    if g.chance(0.5):
        middle = ints(*g.sample([g.choice(factors), -1], 2))
        after = range(axis + 1, x.rank)
    else:
        middle = ints(-1)
        after = range(axis + 2, x.rank)
    if is_fixed(*(x.shape[a] for a in after)) and g.chance(0.7):
        copied = [0] * axis
        return g.op("Reshape", x, ints(*copied, *middle, *(x.shape[a][0] for a in after)))
    parts: list[Operand] = [middle]
    if axis:
        parts.insert(0, sizes(g, x, range(axis)))
    if after:
        parts.append(sizes(g, x, after))
    return g.op("Reshape", x, g.op("Concat", *parts, axis=0))


def unit_axes(g: Builder) -> Value:
    x = g.pick()
    units = [axis for axis, dim in enumerate(x.shape) if dim == g.fixed(1)]
    if units and g.chance(0.6):
        return g.op("Squeeze", x, ints(g.choice(units)))
    if x.rank and g.chance(0.4):
        return g.op("Flatten", x, axis=g.randint(0, x.rank))
    lowest = -x.rank - 1 if g.opset >= 11 else 0
    return g.op("Unsqueeze", x, ints(g.randint(lowest, x.rank)))


def pad(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled)
    modes = ["constant", "constant", "reflect", "edge"]
    if g.opset >= 19:
        modes.append("wrap")
    mode = g.choice(modes)
    least = [min(dim) for dim in x.shape] * 2
    if mode != "constant":
        return g.op("Pad", x, ints(*(min(g.choice([0, 0, 1, 3]), size - 1) for size in least)), mode=mode)
    # A negative amount crops, which must leave something.
    amounts = [g.choice([0, 0, 1, 2, -1 if size > 2 else 0]) for size in least]
    return g.op("Pad", x, ints(*amounts), g.choice([None, 0, 1]))


def concat(g: Builder) -> Value:
    x = g.pick(has_axes)
    axis = g.randrange(x.rank)

    def other_axes(value: Value) -> list[Dim]:
        return value.shape[:axis] + value.shape[axis + 1 :]

    rest = other_axes(x)
    fitting = [y for y in g.visible if y.dtype == x.dtype and y.rank == x.rank and other_axes(y) == rest]
    fitting.append(g.weights([*rest[:axis], g.dim(), *rest[axis:]], x.dtype, constant=0.3))
    parts = [x, *g.choices(fitting, k=g.randint(1, 3))]
    return g.op("Concat", *g.sample(parts, len(parts)), axis=axis - g.choice([0, x.rank]))


def split(g: Builder) -> list[Value]:
    x = g.pick(has_axes)
    axis = g.axis(x)
    dim = x.shape[axis]
    if is_fixed(dim) and dim[0] > 1 and g.chance(0.6):
        first = g.randrange(1, dim[0])
        return g.results(2, "Split", x, ints(first, dim[0] - first), axis=axis)
    return g.results(2, "Split", x, axis=axis, num_outputs=2 if g.opset >= 18 else None)


def repeat(g: Builder) -> Value:
    x = g.pick(is_filled)
    if x.rank and g.chance(0.35):
        return g.op("Tile", x, ints(*g.choices([1, 1, 2, 3], k=x.rank)))
    if g.chance(0.4):
        other = g.partner(x)
        need(other.rank and is_filled(other))
        return g.op("Expand", x, g.op("Shape", other))
    target = [g.choice(SIZES[:14]) if dim == g.fixed(1) else 1 for dim in x.shape]
    leading = g.choices([1, 2, 3], k=g.randint(0 if x.rank else 1, 1))
    return g.op("Expand", x, ints(*leading, *target))


def _indices(g: Builder, dims: Dims, bound: Sequence[int], dtype: np.dtype = I64) -> Value:
    need(min(bound) > 0)
    return g.source(dims, lambda shape, _: g.numbers.integers(-min(bound), min(bound), shape).astype(dtype))


def gather(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled)
    axis = g.randrange(x.rank)
    dtype: np.dtype = g.choice([I32, I64])
    kind = g.kind("Gather", "Gather", "Gather", "GatherElements", "GatherND")
    if kind == "GatherElements":
        dims = [*x.shape[:axis], g.dim(), *x.shape[axis + 1 :]]
        return g.op(kind, x, _indices(g, dims, x.shape[axis], dtype), axis=axis)
    if kind == "GatherND":
        return g.op(kind, x, _indices(g, [g.dim(), axis + 1], [min(dim) for dim in x.shape[: axis + 1]]))
    dims = [g.dim(SIZES[:17]) for _ in range(g.randint(0, 2))]
    return g.op(kind, x, _indices(g, dims, x.shape[axis], dtype), axis=axis)


def scatter(g: Builder) -> Value:
    x = g.pick(has_axes, is_filled)
    count = g.randint(1, min(x.shape[0]))
    rows = g.source([count, 1], lambda shape, _: ints(*g.sample(range(min(x.shape[0])), count)).reshape(shape))
    return g.op("ScatterND", x, rows, g.weights([count, *x.shape[1:]], x.dtype, constant=0.2))


def blocks(g: Builder) -> Value:
    x = g.pick(lambda value: value.rank > 1, is_filled)
    if x.rank != 4 or g.chance(0.2):
        return g.op("Trilu", x, np.array(g.randint(-2, 2), I64), upper=g.randint(0, 1))
    if g.chance(0.5):
        return g.op("SpaceToDepth", x, blocksize=2)
    return g.op("DepthToSpace", x, blocksize=2, mode=g.choice(["DCR", "CRD"]))


def from_sizes(g: Builder) -> Value:
    x = g.pick(has_axes)
    if g.chance(0.5):
        return g.op("ConstantOfShape", g.op("Shape", x), value=numpy_helper.from_array(g.array([1], x.dtype)))
    size = g.op("Gather", g.op("Shape", x), np.array(g.axis(x), I64))
    return g.op("Range", g.choice([0, 1]), size, g.choice([1, 1, 2]))


RECIPES = [
    Recipe(transpose, 8, "Transpose"),
    Recipe(slice_, 8, "Slice"),
    Recipe(reshape, 8, "Reshape"),
    Recipe(unit_axes, 3, "Squeeze Flatten Unsqueeze"),
    Recipe(pad, 4, "Pad"),
    Recipe(concat, 5, "Concat"),
    Recipe(split, 2, "Split"),
    Recipe(repeat, 4, "Tile Expand"),
    Recipe(gather, 4, "Gather GatherElements GatherND"),
    Recipe(scatter, 1, "ScatterND"),
    Recipe(blocks, 2, "Trilu SpaceToDepth DepthToSpace"),
    Recipe(from_sizes, 1, "ConstantOfShape+Shape Range+Shape+Gather"),
]
