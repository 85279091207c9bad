"""Ops that only move elements."""

import numpy as np
from onnx import numpy_helper

from fuzz.builder import I32, I64, SIZES, ints, is_filled, need
from fuzz.cases import is_fixed

_END = np.iinfo(I64).max


def has_axes(value):
    return value.rank > 0


def sizes(g, x, axes):
    """Sizes of `x` as a tensor, spelled as exporters spell them."""
    shape = g.op("Shape", x)
    if g.chance(0.5):
        return g.op("Gather", shape, ints(*axes))
    parts = [g.op("Unsqueeze", g.op("Gather", shape, np.array(axis, I64)), ints(0)) for axis in axes]
    return g.op("Concat", *parts, axis=0)


def transpose(g):
    x = g.pick(lambda value: value.rank > 1)
    return g.op("Transpose", x, perm=g.sample(range(x.rank), x.rank))


def slice_(g):
    x = g.pick(has_axes)
    rows = []
    for axis in g.sample(range(x.rank), g.randint(1, min(x.rank, 2))):
        size = max(x.shape[axis])
        start, end = g.choice([0, 1, size // 2, -2, -size - 1]), g.choice([_END, _END, size, -1, size // 2 + 1])
        forward = (start, end, axis - g.choice([0, x.rank]), g.choice([1, 1, 1, 2, 3]))
        backward = (g.choice([-1, -1, size // 2, size]), g.choice([-_END, -_END, 0]), axis, g.choice([-1, -1, -2]))
        rows.append(backward if g.chance(0.25) and is_filled(x) else forward)
    y = g.op("Slice", x, *(ints(*column) for column in zip(*rows)))
    need(is_filled(y) or g.has_empty or g.chance(0.1))
    return y


def reshape(g):
    x = g.pick(has_axes)
    axis = g.randrange(x.rank)
    if is_fixed(*x.shape) and is_filled(x) and g.chance(0.4):
        rest, target = x.arrays[0].size, []
        for _ in range(g.randint(0, 3)):
            target.append(g.choice([factor for factor in range(1, 66) if rest % factor == 0]))
            rest //= target[-1]
        return g.op("Reshape", x, ints(*target, g.choice([rest, -1])))
    factors = [factor for factor in range(1, 33) if all(size % factor == 0 for size in x.shape[axis])]
    splits = g.chance(0.5)
    middle = ints(*g.sample([g.choice(factors), -1], 2)) if splits else ints(-1)
    before, after = range(axis), range(axis + (1 if splits else 2), x.rank)
    if is_fixed(*(x.shape[a] for a in after)) and g.chance(0.7):
        return g.op("Reshape", x, ints(*[0] * axis, *middle, *(x.shape[a][0] for a in after)))
    parts = [sizes(g, x, before)] if before else []
    parts += [middle, sizes(g, x, after)] if after else [middle]
    return g.op("Reshape", x, g.op("Concat", *parts, axis=0))


def unit_axes(g):
    x = g.pick()
    units = [axis for axis, dim in enumerate(x.shape) if dim == g.fixed(1)]
    if units and g.chance(0.6):
        return g.op("Squeeze", x, ints(g.choice(units)))
    if x.rank and g.chance(0.4):
        return g.op("Flatten", x, axis=g.randint(0, x.rank))
    lowest = -x.rank - 1 if g.opset >= 11 else 0
    return g.op("Unsqueeze", x, ints(g.randint(lowest, x.rank)))


def pad(g):
    x = g.pick(has_axes, is_filled)
    mode = g.choice(["constant", "constant", "reflect", "edge", *["wrap"] * (g.opset >= 19)])
    least = [min(dim) for dim in x.shape] * 2
    if mode != "constant":
        return g.op("Pad", x, ints(*(min(g.choice([0, 0, 1, 3]), size - 1) for size in least)), mode=mode)
    return g.op("Pad", x, ints(*(g.choice([0, 0, 1, 2, -(size > 2)]) for size in least)), g.choice([None, 0, 1]))


def concat(g):
    x = g.pick(has_axes)
    axis = g.randrange(x.rank)
    rest = x.shape[:axis] + x.shape[axis + 1 :]
    fitting = [
        y for y in g.visible if (y.dtype, y.rank, y.shape[:axis] + y.shape[axis + 1 :]) == (x.dtype, x.rank, rest)
    ]
    fitting.append(g.weights([*rest[:axis], g.dim(), *rest[axis:]], x.dtype, constant=0.3))
    parts = [x, *g.choices(fitting, k=g.randint(1, 3))]
    return g.op("Concat", *g.sample(parts, len(parts)), axis=axis - g.choice([0, x.rank]))


def split(g):
    x = g.pick(has_axes)
    axis = g.axis(x)
    dim = x.shape[axis]
    if is_fixed(dim) and dim[0] > 1 and g.chance(0.6):
        first = g.randrange(1, dim[0])
        return g.op("Split", x, ints(first, dim[0] - first), axis=axis, results=2)
    return g.op("Split", x, axis=axis, results=2, num_outputs=2 if g.opset >= 18 else None)


def repeat(g):
    x = g.pick(is_filled)
    if x.rank and g.chance(0.35):
        return g.op("Tile", x, ints(*g.choices([1, 1, 2, 3], k=x.rank)))
    if g.chance(0.4):
        other = g.partner(x)
        need(other.rank and is_filled(other))
        return g.op("Expand", x, g.op("Shape", other))
    target = [g.choice(SIZES[:14]) if dim == g.fixed(1) else 1 for dim in x.shape]
    return g.op("Expand", x, ints(*g.choices([1, 2, 3], k=g.randint(not x.rank, 1)), *target))


def indices(g, dims, bound, dtype=I64):
    need(min(bound) > 0)
    return g.source(dims, lambda shape, _: g.numbers.integers(-min(bound), min(bound), shape).astype(dtype))


def gather(g):
    x = g.pick(has_axes, is_filled)
    axis, dtype = g.randrange(x.rank), g.choice([I32, I64])
    kind = g.choice(["Gather", "Gather", "Gather", "GatherElements", "GatherND"])
    if kind == "GatherElements":
        dims = [*x.shape[:axis], g.dim(), *x.shape[axis + 1 :]]
        return g.op(kind, x, indices(g, dims, x.shape[axis], dtype), axis=axis)
    if kind == "GatherND":
        return g.op(kind, x, indices(g, [g.dim(), axis + 1], [min(dim) for dim in x.shape[: axis + 1]]))
    dims = [g.dim(SIZES[:17]) for _ in range(g.randint(0, 2))]
    return g.op(kind, x, indices(g, dims, x.shape[axis], dtype), axis=axis)


def scatter(g):
    x = g.pick(has_axes, is_filled)
    count = g.randint(1, min(x.shape[0]))
    rows = g.source([count, 1], lambda shape, _: ints(*g.sample(range(min(x.shape[0])), count)).reshape(shape))
    return g.op("ScatterND", x, rows, g.weights([count, *x.shape[1:]], x.dtype, constant=0.2))


def blocks(g):
    x = g.pick(lambda value: value.rank > 1, is_filled)
    if x.rank != 4 or g.chance(0.2):
        return g.op("Trilu", x, np.array(g.randint(-2, 2), I64), upper=g.randint(0, 1))
    if g.chance(0.5):
        return g.op("SpaceToDepth", x, blocksize=2)
    return g.op("DepthToSpace", x, blocksize=2, mode=g.choice(["DCR", "CRD"]))


def from_sizes(g):
    x = g.pick(has_axes)
    if g.chance(0.5):
        return g.op("ConstantOfShape", g.op("Shape", x), value=numpy_helper.from_array(g.array([1], x.dtype)))
    size = g.op("Gather", g.op("Shape", x), np.array(g.axis(x), I64))
    return g.op("Range", g.choice([0, 1]), size, g.choice([1, 1, 2]))


RECIPES = {transpose: 8, slice_: 8, reshape: 8, unit_axes: 3, pad: 4, concat: 5, split: 2, repeat: 4, gather: 4}
RECIPES |= {scatter: 1, blocks: 2, from_sizes: 1}
