"""Ops that rearrange, repeat or cut out elements."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, chain

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Ints, Tensor
from unspool.passes.onnx_to_torch.registry import Node, lowers


@lowers("Transpose")
def transpose(x: Tensor, *, perm: Ints | None) -> Tensor:
    return x.permute(*(reversed(range(x.rank)) if perm is None else perm))


@lowers("Concat")
def concat(*parts: Tensor, axis: int = 1) -> Tensor:
    # ONNX Runtime skips empty operands, whatever their other sizes are. One that fits still counts along the axis.
    filled = [part for part in parts if 0 not in part.shape]
    at = (filled or parts)[0].axis(axis)
    return torch.cat([x for x in parts if 0 not in x.shape or all(_widens(x, other, at) for other in filled)], at)


def _widens(empty: Tensor, other: Tensor, axis: int) -> bool:
    if empty.rank != other.rank or axis >= empty.rank or empty.shape[axis] == 0:
        return False
    sizes = (pair for at, pair in enumerate(zip(empty.shape, other.shape)) if at != axis)
    return all(a == b or not dims.is_static(a, b) for a, b in sizes)


@lowers("Split")
def split(x: Tensor, split: Tensor | None = None, *, axis: int = 0, num_outputs: int, node: Node) -> list[Tensor]:
    extent = x.shape[x.axis(axis)]
    count = node.outputs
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
    if isinstance(index, int) and abs(index) >= dims.MAX_SIZE:
        return high if index > 0 else dims.minimum(low, high)
    return dims.clamp(dims.where(dims.less(index, 0), index + size, index), low, high)


def _ranges(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None, steps: Tensor | None) -> list[Sequence[Dim]]:
    """The start, end and step for every axis of `x`. Even which axes are listed may be known only at run time."""
    firsts = starts.dims()
    lasts = ends.dims()
    listed: Sequence[Dim] = range(len(firsts)) if axes is None else axes.dims()
    strides: Sequence[Dim] = [1] * len(firsts) if steps is None else steps.dims()
    validate(len(firsts) == len(lasts) == len(listed) == len(strides), "starts, ends, axes and steps differ in length")
    ranges: list[Sequence[Dim]] = [(0, dims.MAX_SIZE, 1)] * x.rank
    seen: list[Dim] = []
    for axis, *given in zip(listed, firsts, lasts, strides):
        inside = dims.all_of(dims.at_least(axis, -x.rank), dims.less(axis, x.rank))
        torch.check(inside, f"axis {axis} is out of range for rank {x.rank}")
        at = dims.where(dims.less(axis, 0), axis + x.rank, axis)
        clash = dims.any_of(dims.equal(given[2], 0), *(dims.equal(at, other) for other in seen))
        torch.check(dims.negate(clash), "an axis is repeated, or a step is 0")
        seen.append(at)
        ranges = [[dims.where(dims.equal(at, a), *pair) for pair in zip(given, old)] for a, old in enumerate(ranges)]
    return ranges


def _span(size: Dim, first: Dim, last: Dim, backwards: bool) -> tuple[Dim, Dim]:
    """Where a slice starts, counted from the end if it runs backwards, and how far it reaches."""
    if backwards:
        start, end = (size - 1 - _position(at, size, low, size - 1) for at, low in ((first, 0), (last, -1)))
    else:
        start = _position(first, size, 0, size)
        end = _position(last, size, 0, size)
        if isinstance(first, int) and isinstance(last, int) and 0 <= first < dims.MAX_SIZE:
            # The same length, spelled so that the lengths of slices of slices stay small.
            unclamped_end = size + last if -dims.MAX_SIZE < last < 0 else end
            return start, dims.maximum(unclamped_end - first, 0)
    return start, dims.maximum(end - start, 0)


def _gather_range(x: Tensor, axis: int, first: Dim, last: Dim, step: Dim) -> Tensor:
    """A slice whose step is known only at run time."""
    size = x.shape[axis]
    backwards = dims.less(step, 0)
    from_end, behind = _span(size, first, last, True)
    start, ahead = _span(size, first, last, False)
    count = dims.ceildiv(dims.where(backwards, behind, ahead), dims.maximum(dims.maximum(step, -step), 1))
    return torch.index(x, [torch.arange([count]) * step + dims.where(backwards, size - 1 - from_end, start)], axis)


@lowers("Slice")
def slice_(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor | None = None, steps: Tensor | None = None) -> Tensor:
    offsets: list[Dim] = [0] * x.rank
    sizes = list(x.shape)
    gaps = [1] * x.rank
    reversed_axes = []
    for axis, (first, last, step) in enumerate(_ranges(x, starts, ends, axes, steps)):
        step = dims.clamp(step, -dims.MAX_SIZE, dims.MAX_SIZE)
        if (first, last, step) == (0, dims.MAX_SIZE, 1):
            continue
        if not isinstance(step, int):
            x = _gather_range(x, axis, first, last, step)
            sizes[axis] = x.shape[axis]
            continue
        offsets[axis], reach = _span(x.shape[axis], first, last, step < 0)
        sizes[axis] = dims.ceildiv(reach, abs(step))
        gaps[axis] = 1 if dims.bounds(sizes[axis])[1] <= 1 else abs(step)
        reversed_axes += [axis] * (step < 0)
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
        position = indices.item()
        size = x.shape[at]
        inside = dims.all_of(dims.at_least(position, -size), dims.less(position, size))
        torch.check(inside, f"index {position} is out of range for an axis of size {size}")
        return x.select(at, dims.where(dims.less(position, 0), position + size, position))
    return torch.index(x, [indices], at)
