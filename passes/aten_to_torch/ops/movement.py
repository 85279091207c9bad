"""Views and copies. The graph has no mutation, so a view is a value like any other."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, chain

import numpy as np

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.dialects.torch import Ints, Operand, Sizes, Tensor
from unspool.passes.aten_to_torch.operands import axes_of, cast, reshaped, with_an_axis, with_sizes
from unspool.passes.aten_to_torch.registry import Result, lowers
from unspool.passes.aten_to_torch.updates import Region, Span, along, part_of, with_part
from unspool.passes.functions import padding


@lowers("aten.alias", "aten.clone", "aten.detach", "aten._to_copy", "aten._lazy_clone")
@lowers("aten.lift_fresh", "aten.lift_fresh_copy")
@lowers("prims.clone", "prims.view_of", "prims.convert_element_type", "prims.copy_strided", "prims.device_put")
@lowers("aten._conj", "aten._conj_physical", "prims.conj", "prims.conj_physical")
def unchanged(x: Operand, *_: object, result: Result) -> Tensor:
    return cast(x, result.dtype)


@lowers("aten._neg_view")
def negative_view(x: Tensor) -> Tensor:
    return -x


@lowers("aten.copy")
def copy(x: Tensor, source: Operand, *, result: Result) -> Tensor:
    converted = cast(source, result.dtype)
    return converted.reshape(*converted.shape[max(converted.rank - x.rank, 0) :]).expand(*x.shape)


@lowers("aten.view.default", "aten._unsafe_view", "aten._reshape_copy", "prims.reshape")
def view(x: Tensor, shape: Sizes) -> Tensor:
    if -1 not in shape:
        return reshaped(x, shape)
    # Sizes that stay are taken out first, so that they need not be divided.
    own = list(x.shape)
    others = []
    for size in shape:
        if size in own:
            own.remove(size)
        elif size != -1:
            others.append(size)
    inferred = dims.product(own) // dims.product(others)
    return reshaped(x, [inferred if size == -1 else size for size in shape])


@lowers("aten.view.dtype", "prims.view_of_dtype")
def view_as_type(x: Tensor, *, result: Result) -> Tensor:
    """The processors that unspool compiles for store the lowest byte first."""
    old, new = (np.dtype(f"uint{8 * dtype.itemsize}") for dtype in (x.dtype, result.dtype))
    words = torch.bitcast(x, old)
    if (parts := x.dtype.itemsize // result.dtype.itemsize) > 1:
        shifts = (torch.arange([parts]) * 8 * result.dtype.itemsize).to(old)
        pieces = torch.bitwise_right_shift(words.unsqueeze(-1), shifts)
        words = pieces.to(new).reshape(*x.shape[:-1], x.shape[-1] * parts)
    elif (parts := result.dtype.itemsize // x.dtype.itemsize) > 1:
        shifts = (torch.arange([parts]) * 8 * x.dtype.itemsize).to(new)
        pieces = words.reshape(*x.shape[:-1], x.shape[-1] // parts, parts).to(new)
        words = torch.sum(torch.bitwise_left_shift(pieces, shifts), -1)
    return torch.bitcast(words, result.dtype)


@lowers("aten.unsqueeze")
def unsqueeze(x: Tensor, axis: int) -> Tensor:
    at = x.axis(axis, extra=1)
    return reshaped(x, (*x.shape[:at], 1, *x.shape[at:]))


@lowers("aten.squeeze", "prims.squeeze")
def squeeze(x: Tensor, axes: Ints | int | None = None, *, result: Result) -> Tensor:
    chosen = [] if axes == [] else axes_of(x, axes)
    if x.rank - len(chosen) != len(result.shape):
        unknown = [axis for axis in chosen if not dims.is_static(x.shape[axis])]
        torch.check(dims.all_of(*(dims.negate(dims.equal(x.shape[a], 1)) for a in unknown)), "it would lose an axis")
        chosen = [axis for axis in chosen if x.shape[axis] == 1]
    return reshaped(x, [size for axis, size in enumerate(x.shape) if axis not in chosen])


@lowers("prims.collapse_view", "prims.collapse")
def collapse(x: Tensor, first: int, last: int) -> Tensor:
    return reshaped(x, (*x.shape[:first], dims.product(x.shape[first : last + 1]), *x.shape[last + 1 :]))


@lowers("prims.split_dim")
def split_axis(x: Tensor, axis: int, outer: Dim) -> Tensor:
    return reshaped(x, (*x.shape[:axis], outer, x.shape[axis] // outer, *x.shape[axis + 1 :]))


@lowers("aten.permute", "prims.transpose")
def permute(x: Tensor, order: Ints) -> Tensor:
    return x.permute(*order)


@lowers("aten.transpose.int", "aten.t")
def transpose(x: Tensor, a: int = 0, b: int = -1) -> Tensor:
    if not x.rank:
        return x
    swapped = {x.axis(a): x.axis(b), x.axis(b): x.axis(a)}
    return x.permute(*(swapped.get(axis, axis) for axis in range(x.rank)))


@lowers("aten.expand")
def expand(x: Tensor, shape: Sizes) -> Tensor:
    added = len(shape) - x.rank
    wanted = [own if size == -1 else size for size, own in zip(shape[added:], x.shape)]
    known = with_sizes(x, [1 if own == 1 else size for size, own in zip(wanted, x.shape)])
    return known.expand(*shape[:added], *wanted)


@lowers("prims.broadcast_in_dim")
def broadcast_in_axes(x: Tensor, shape: Sizes, axes: Ints) -> Tensor:
    return expand(x.unsqueeze(*(axis for axis in range(len(shape)) if axis not in axes)), shape)


@lowers("aten.repeat")
def repeat(x: Tensor, counts: Sizes) -> Tensor:
    shape = (*[1] * (len(counts) - x.rank), *x.shape)
    spread = x.reshape(*chain.from_iterable((1, size) for size in shape))
    tiled = spread.expand(*chain.from_iterable(zip(counts, shape)))
    return tiled.reshape(*(count * size for count, size in zip(counts, shape)))


@lowers("aten.flip", "prims.rev")
def flip(x: Tensor, axes: Ints) -> Tensor:
    return torch.flip(x, axes) if x.rank else x


def _from_the_front(index: Dim, size: Dim) -> Dim:
    return dims.where(dims.less(index, 0), index + size, index)


def _sliced(x: Tensor, axis: int, start: Dim | None, end: Dim | None, step: int) -> Region:
    """As Python clamps a slice."""
    require(isinstance(step, int), "its step depends on a size")
    size = x.shape[axis]
    first = 0 if start is None else dims.clamp(_from_the_front(start, size), 0, size)
    last = size if end is None else dims.clamp(_from_the_front(end, size), 0, size)
    return along(x, axis, Span(first, dims.ceildiv(dims.maximum(last - first, 0), step), step))


def _selected(x: Tensor, axis: int, index: Dim) -> Region:
    return along(x, axis, Span(_from_the_front(index, x.shape[axis]), 1, is_dropped=True))


@lowers("aten.slice.Tensor")
def slice_of(x: Tensor, axis: int, start: Dim | None, end: Dim | None, step: int) -> Tensor:
    return part_of(x, _sliced(x, axis, start, end, step))


@lowers("aten.slice_scatter")
def slice_scatter(x: Tensor, part: Tensor, axis: int, start: Dim | None, end: Dim | None, step: int) -> Tensor:
    return with_part(x, _sliced(x, axis, start, end, step), part)


@lowers("aten.select.int")
def select(x: Tensor, axis: int, index: Dim) -> Tensor:
    return part_of(x, _selected(x, axis, index))


@lowers("aten.select_scatter")
def select_scatter(x: Tensor, part: Tensor, axis: int, index: Dim) -> Tensor:
    return with_part(x, _selected(x, axis, index), part)


@lowers("aten.split_with_sizes")
def split_with_sizes(x: Tensor, lengths: Sizes, axis: int) -> list[Tensor]:
    torch.check(dims.equal(dims.total(lengths), x.shape[axis]), "the lengths do not add up to the size of the axis")
    return [x.narrow(axis, start, length) for start, length in zip(accumulate([0, *lengths]), lengths)]


@lowers("aten.cat.default", "prims.cat")
def concatenate(parts: Sequence[Tensor], axis: int, *, result: Result) -> Tensor:
    """A vector without elements goes with tensors of any shape."""
    fitting = [part.to(result.dtype) for part in parts if part.rank == len(result.shape)]
    filled = [part for part in fitting if part.shape != (0,) and part.shape[axis] != 0]
    return torch.cat(filled, axis) if filled else fitting[0]


def _pad(x: Tensor, amounts: Sizes, fill: Operand = 0, *, mode: str) -> Tensor:
    """PyTorch lists a beginning and an end for each axis, from the last one on."""
    unpadded = [0] * (x.rank - len(amounts) // 2)
    begins, ends = ([*unpadded, *reversed(amounts[side::2])] for side in (0, 1))
    if mode == "constant":
        return padding.pad_with(x, cast(fill, x.dtype), begins, ends)
    # What is added at one end may repeat what is cropped at the other.
    added = [[dims.maximum(amount, 0) for amount in side] for side in (begins, ends)]
    cropped = [[dims.minimum(amount, 0) for amount in side] for side in (begins, ends)]
    return padding.pad_with(padding.pad_by_repeating(x, added[0], added[1], mode), x.like(0), cropped[0], cropped[1])


lowers("aten.constant_pad_nd")(partial(_pad, mode="constant"))
lowers(*(f"aten.reflection_pad{rank}d" for rank in (1, 2, 3)))(partial(_pad, mode="reflect"))
lowers(*(f"aten.replication_pad{rank}d" for rank in (1, 2, 3)))(partial(_pad, mode="edge"))


def _diagonal_places(x: Tensor, offset: Dim, a: int, b: int) -> tuple[list[int], list[Tensor]]:
    """An order of axes with the two in front, and the indices of the diagonal along them."""
    row = dims.maximum(-offset, 0)
    column = dims.maximum(offset, 0)
    steps = torch.arange([dims.maximum(dims.minimum(x.shape[a] - row, x.shape[b] - column), 0)])
    front = [x.axis(a), x.axis(b)]
    return [*front, *(axis for axis in range(x.rank) if axis not in front)], [steps + row, steps + column]


def unpermuted(x: Tensor, order: Ints) -> Tensor:
    return x.permute(*sorted(range(x.rank), key=order.__getitem__))


@lowers("aten.diagonal.default")
def diagonal(x: Tensor, offset: Dim, a: int, b: int) -> Tensor:
    order, places = _diagonal_places(x, offset, a, b)
    return torch.index(x.permute(*order), places).movedim(0, -1)


@lowers("aten.diagonal_scatter")
def diagonal_scatter(x: Tensor, values: Tensor, offset: Dim, a: int, b: int) -> Tensor:
    order, places = _diagonal_places(x, offset, a, b)
    return unpermuted(torch.index_put(x.permute(*order), values.to(x.dtype).movedim(-1, 0), places), order)


@lowers("aten.unfold")
def unfold(x: Tensor, axis: int, length: Dim, step: Dim) -> Tensor:
    source = with_an_axis(x)
    at = source.axis(axis)
    places = torch.arange([(source.shape[at] - length) // step + 1, 1]) * step + torch.arange([length])
    windows = torch.index(source, [places], at).movedim(at + 1, -1)
    return windows if x.rank else windows.narrow(0, 0, 1).reshape(length)
