"""Ops that rearrange, repeat or cut out elements."""

from __future__ import annotations

from itertools import accumulate, chain

from unspool.dialects import dims, torch
from unspool.dialects.dims import Dim
from unspool.dialects.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("Transpose")
def transpose(x: Tensor, *, perm: Ints | None) -> Tensor:
    return x.permute(*(reversed(range(x.rank)) if perm is None else perm))


@lowers("Concat")
def concat(*parts: Tensor, axis: int = 1) -> Tensor:
    # ONNX Runtime skips empty operands, whatever their other sizes are.
    kept = [part for part in parts if 0 not in part.shape] or parts
    return torch.cat(kept, kept[0].axis(axis))


@lowers("Split")
def split(x: Tensor, split: Tensor | None = None, *, axis: int = 0, num_outputs: int, node: Node) -> list[Tensor]:
    extent, count = x.shape[x.axis(axis)], node.outputs
    validate(num_outputs in (None, count), "num_outputs is not the number of outputs")
    if split is None or split.size == 0:
        each = dims.ceildiv(extent, count)
        sizes = [each] * (count - 1) + [extent - each * (count - 1)]
    else:
        sizes = split.dims()
        validate(len(sizes) == count, f"{len(sizes)} sizes are given for {count} outputs")
        torch.check(dims.equal(dims.total(sizes), extent), f"the sizes do not add up to {extent}")
    return [x.narrow(axis, start, size) for start, size in zip(accumulate([0, *sizes]), sizes)]


def _position(index: Dim, size: Dim, low: Dim, high: Dim) -> Dim:
    """An index counted from the front, then clamped. Clamping first keeps the extremes of int64 from overflowing."""
    if isinstance(index, int):
        index = max(-dims.MAX_SIZE - 1, min(index, dims.MAX_SIZE))
    return dims.clamp(dims.where(dims.less(index, 0), index + size, index), low, high)


@lowers("Slice")
def slice_(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None) -> Tensor:
    firsts, lasts = starts.dims(), ends.dims()
    chosen = [x.axis(axis) for axis in (range(len(firsts)) if axes is None else axes.ints("the axes"))]
    strides = [1] * len(firsts) if steps is None else steps.ints("the steps")
    validate(len(firsts) == len(lasts) == len(chosen) == len(strides), "starts, ends, axes and steps differ in length")
    validate(len(set(chosen)) == len(chosen) and 0 not in strides, "an axis is repeated, or a step is 0")
    offsets: list[Dim] = [0] * x.rank
    sizes, gaps, reversed_axes = list(x.shape), [1] * x.rank, []
    for axis, first, last, step in zip(chosen, firsts, lasts, strides):
        size, gap = x.shape[axis], min(abs(step), dims.MAX_SIZE)
        if step > 0:
            start, end = _position(first, size, 0, size), _position(last, size, 0, size)
        else:
            start, end = (size - 1 - _position(at, size, low, size - 1) for at, low in ((first, 0), (last, -1)))
            reversed_axes.append(axis)
        offsets[axis], sizes[axis] = start, dims.ceildiv(dims.maximum(end - start, 0), gap)
        gaps[axis] = 1 if dims.bounds(sizes[axis])[1] <= 1 else gap
    return torch.slice(torch.flip(x, reversed_axes), offsets, sizes, gaps)


@lowers("Tile", since=6)
def tile(x: Tensor, repeats: Tensor) -> Tensor:
    counts = repeats.dims()
    validate(len(counts) == x.rank, f"expected {x.rank} repeats, one for each axis")
    return _repeated(x, counts)


@lowers("Tile")
def tile_one_axis(x: Tensor, tiles: Tensor, axis: Tensor) -> Tensor:
    return _repeated(x, torch.replaced([1] * x.rank, x.axis(axis.ints("the axis")[0]), tiles.item()))


def _repeated(x: Tensor, counts: torch.Sizes) -> Tensor:
    tiled = [count * size for count, size in zip(counts, x.shape)]
    if all(1 in pair for pair in zip(counts, x.shape)):
        return x.expand(*tiled)
    spread = x.reshape(*chain.from_iterable((1, size) for size in x.shape))
    return spread.expand(*chain.from_iterable(zip(counts, x.shape))).reshape(*tiled)


@lowers("Gather")
def gather(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    at = x.axis(axis)
    if indices.rank == 0 and indices.content is not None:
        position, size = indices.item(), x.shape[at]
        inside = dims.all_of(dims.at_least(position, -size), dims.less(position, size))
        torch.check(inside, f"index {position} is out of range for an axis of size {size}")
        return x.select(at, dims.where(dims.less(position, 0), position + size, position))
    return torch.index(x, [indices], at)
