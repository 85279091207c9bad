"""Gathers and scatters, by indices that are data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, INT64, UINT8, extremes, is_float
from unspool.dialects.torch import Operand, Tensor
from unspool.passes.aten_to_torch.operands import aligned, cast, checked_index, for_arithmetic, with_an_axis
from unspool.passes.aten_to_torch.ops.arithmetic import floor_divide, scaled
from unspool.passes.aten_to_torch.ops.products import length
from unspool.passes.aten_to_torch.registry import lowers
from unspool.passes.aten_to_torch.updates import with_elements
from unspool.passes.functions.indexing import along_axis
from unspool.passes.functions.precision import widened
from unspool.passes.functions.selection import non_zero, true_positions

_REDUCTIONS = {
    "sum": "add",
    "add": "add",
    "mean": "add",
    "prod": "mul",
    "multiply": "mul",
    "amax": "max",
    "amin": "min",
}


class _Subscript(NamedTuple):
    """NumPy's advanced indexing: the indexed axes, and an integer index for each."""

    axes: list[int]
    indices: list[Tensor]

    @property
    def landing(self) -> int:
        """Where the indices' axes go: in the place of the indexed ones if those are adjacent, else in front."""
        return self.axes[0] if self.axes[-1] - self.axes[0] == len(self.axes) - 1 else 0

    def order(self, rank: int) -> list[int]:
        return [*self.axes, *(axis for axis in range(rank) if axis not in self.axes)]


def _is_mask(index: Tensor) -> bool:
    return index.dtype in (BOOL, UINT8)


def _subscript(entries: Sequence[Tensor | None]) -> _Subscript:
    per_axis: list[Tensor | None] = []
    for entry in entries:
        if entry is not None and _is_mask(entry):
            places = non_zero(entry)
            per_axis += [places.select(0, axis) for axis in range(entry.rank)]
        else:
            per_axis.append(entry)
    axes = [axis for axis, index in enumerate(per_axis) if index is not None]
    return _Subscript(axes, aligned([per_axis[axis] for axis in axes]))


@lowers("aten.index.Tensor", "aten._unsafe_index")
def index(x: Tensor, entries: Sequence[Tensor | None]) -> Tensor:
    subscript = _subscript(entries)
    if not subscript.axes:
        return x
    arranged = x if subscript.landing else x.permute(*subscript.order(x.rank))
    return torch.index(arranged, subscript.indices, subscript.landing)


@lowers("aten.index_put", "aten._unsafe_index_put", "aten._index_put_impl")
def index_put(x: Tensor, entries: Sequence[Tensor | None], values: Tensor, accumulate: bool, *_: bool) -> Tensor:
    values = values.to(x.dtype)
    mask = entries[0]
    if len(entries) == 1 and mask is not None and _is_mask(mask) and values.size == 1 and not accumulate:
        return mask.to(BOOL).reshape(*mask.shape, *[1] * (x.rank - mask.rank)).where(values.reshape(), x)

    subscript = _subscript(entries)
    common = torch.broadcast_shapes(*(places.shape for places in subscript.indices))
    others = [size for axis, size in enumerate(x.shape) if axis not in subscript.axes]
    before = subscript.landing
    shape = (*others[:before], *common, *others[before:])
    updates = values.reshape(*values.shape[max(values.rank - len(shape), 0) :]).expand(*shape)
    after = before + len(common)
    updates = updates.permute(*range(before, after), *range(before), *range(after, len(shape)))
    reduce = _for_type(x, "add" if accumulate else "none")
    return with_elements(x, dict(zip(subscript.axes, subscript.indices)), updates, reduce)


@lowers("aten.index_copy.default")
def index_copy(x: Tensor, axis: int, places: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    x = with_an_axis(x)
    checked = checked_index(with_an_axis(places), x.shape[axis])
    return index_put(x, [*[None] * x.axis(axis), checked], source, accumulate)


@lowers("aten.index_add.default")
def index_add(x: Tensor, axis: int, places: Tensor, source: Tensor, *, alpha: Operand) -> Tensor:
    terms = scaled(source.to(for_arithmetic(source.dtype)), alpha)
    return index_copy(x, axis, places, terms, accumulate=True)


def _for_type(x: Tensor, reduce: str) -> str:
    return {"add": "max", "mul": "min"}.get(reduce, reduce) if x.dtype == BOOL else reduce


def _put(x: Tensor, updates: Tensor, places: Sequence[Tensor], reduce: str) -> Tensor:
    return torch.index_put(x, updates, places, _for_type(x, reduce))


@lowers("aten.take")
def take(x: Tensor, places: Tensor) -> Tensor:
    return torch.index(x.reshape(x.size), [places])


@lowers("aten.embedding_renorm")
def embedding_renorm(table: Tensor, places: Tensor, most: float, order: float) -> Tensor:
    """The rows that are looked up are shortened to a norm of `most`. The others stay as they are."""
    flat = places.reshape(places.size)
    rows = widened(torch.index(table, [flat]))
    norms = length(rows, order).unsqueeze(1)
    shortened = (norms > most).where(rows * (most / (norms + 1e-7)), rows)
    return torch.index_put(table, shortened.to(table.dtype), [flat], "none")


@lowers("aten.put")
def put(x: Tensor, places: Tensor, values: Tensor, accumulate: bool) -> Tensor:
    flat = [t.reshape(t.size) for t in (x, values, places)]
    return _put(flat[0], flat[1], flat[2:], "add" if accumulate else "none").reshape(*x.shape)


@lowers("aten.index_select.default")
def index_select(x: Tensor, axis: int, places: Tensor) -> Tensor:
    x = with_an_axis(x)
    return torch.index(x, [checked_index(with_an_axis(places), x.shape[axis])], axis)


@lowers("aten.embedding")
def embedding(table: Tensor, places: Tensor, *_: object) -> Tensor:
    return torch.index(table, [checked_index(places, table.shape[0])])


def _along(x: Tensor, axis: int, places: Tensor) -> list[Tensor]:
    return along_axis(x, checked_index(with_an_axis(places), x.shape[axis]), axis)


@lowers("aten.gather.default")
def gather(x: Tensor, axis: int, places: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if places.size == 0:
        return torch.full(places.shape, x.like(0))
    x = with_an_axis(x)
    return torch.index(x, _along(x, axis, places))


def reduced_into(x: Tensor, updates: Tensor, places: Sequence[Tensor], how: str, include_self: bool) -> Tensor:
    """Without `include_self`, an element that gets any update starts from the reduction's identity."""
    reduce = _REDUCTIONS[how]
    x = widened(x)
    if not include_self:
        least, greatest = extremes(x.dtype)
        identity = {"add": 0, "mul": 1, "max": least, "min": greatest}[reduce]
        x = _put(x, torch.full(updates.shape, cast(identity, x.dtype)), places, "none")
    y = _put(x, widened(updates), places, reduce)
    if how != "mean":
        return y
    ones = torch.full(updates.shape, cast(1, INT64))
    counts = _put(torch.full(x.shape, cast(include_self, INT64)), ones, places, "add").clamp(low=1)
    return y / counts.to(y.dtype) if is_float(y.dtype) else floor_divide(y.to(INT64), counts)


@lowers("aten.scatter_reduce")
def scatter_reduce(
    x: Tensor, axis: int, places: Tensor, source: Operand, how: str | None, *, include_self: bool
) -> Tensor:
    if places.size == 0:
        return x
    x = with_an_axis(x)
    shape = with_an_axis(places).shape
    updates = cast(source, x.dtype)
    updates = torch.slice(updates, [0] * x.rank, shape, [1] * x.rank) if updates.rank else updates.expand(*shape)
    if how is None:
        return _put(x, updates, _along(x, axis, places), "none")
    return reduced_into(x, updates, _along(x, axis, places), how, include_self)


@lowers("aten.scatter")
def scatter(x: Tensor, axis: int, places: Tensor, source: Operand, *, reduce: str | None = None) -> Tensor:
    return scatter_reduce(x, axis, places, source, reduce, include_self=True)


@lowers("aten.scatter_add")
def scatter_add(x: Tensor, axis: int, places: Tensor, source: Tensor) -> Tensor:
    return scatter(x, axis, places, source, reduce="add")


@lowers("aten.index_reduce")
def index_reduce(x: Tensor, axis: int, places: Tensor, source: Tensor, how: str, *, include_self: bool) -> Tensor:
    rows, updates = (with_an_axis(t).movedim(axis, 0) for t in (x, source))
    checked = checked_index(with_an_axis(places), rows.shape[0])
    return reduced_into(rows, updates, [checked], how, include_self).movedim(0, axis)


@lowers("aten.nonzero")
def nonzero(x: Tensor) -> Tensor:
    return non_zero(x).T


@lowers("aten.nonzero_static")
def nonzero_static(x: Tensor, *, size: Dim, fill_value: int) -> Tensor:
    found = nonzero(x)
    padded = torch.constant_pad(found, found.like(fill_value), [0, 0, dims.maximum(size - found.shape[0], 0), 0])
    return padded.narrow(0, 0, size)


def _flat_with_mask(x: Tensor, mask: Tensor) -> tuple[dims.Shape, Tensor, Tensor]:
    x, mask = aligned([x, mask.to(BOOL)])
    shape = torch.broadcast_shapes(x.shape, mask.shape)
    count = dims.product(shape)
    return shape, x.expand(*shape).reshape(count), true_positions(mask.expand(*shape))


@lowers("aten.masked_select")
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    _, flat, places = _flat_with_mask(x, mask)
    return torch.index(flat, [places])


@lowers("aten.masked_scatter")
def masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    shape, flat, places = _flat_with_mask(x, mask)
    return torch.index_put(flat, source.reshape(source.size).narrow(0, 0, places.size), [places]).reshape(*shape)


def segment_of_each(starts: Tensor, count: Dim) -> Tensor:
    """For each of `count` elements, the last of the segments that start at or before it."""
    zeros = torch.full([count + 1], cast(0, INT64))
    marks = torch.index_put(zeros, torch.full(starts.shape, cast(1, INT64)), [checked_index(starts, count + 1)], "add")
    return torch.cumulative(marks, 0, "add").narrow(0, 0, count) - 1


@lowers("aten.repeat_interleave.Tensor")
def repeat_interleave(repeats: Tensor, *, output_size: Dim | None) -> Tensor:
    lengths = with_an_axis(repeats).to(INT64)
    torch.check(dims.at_least(torch.amin(lengths).item(), 0), "a number of repeats is negative")
    total = dims.maximum(torch.sum(lengths).item(), 0)
    if output_size is not None:
        torch.check(dims.equal(total, output_size), "output_size is not the sum of the repeats")
    return segment_of_each(torch.cumulative(lengths, 0, "add") - lengths, total if output_size is None else output_size)


@lowers("aten._embedding_bag", "aten._embedding_bag_forward_only")
def embedding_bag(
    table: Tensor,
    places: Tensor,
    offsets: Tensor,
    *_: bool,
    mode: int,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int,
) -> list[Tensor]:
    """Its other results only serve gradients. Padding goes to one more bag, which is dropped."""
    count = offsets.size - include_last_offset
    rows = widened(embedding(table, places))
    if per_sample_weights is not None:
        rows = rows * widened(per_sample_weights).unsqueeze(1)
    bags = places.to(INT64).eq(padding_idx).where(count, segment_of_each(offsets, places.size))
    zeros = torch.full([count + 1, table.shape[1]], rows.like(0))
    return [reduced_into(zeros, rows, [bags], ("sum", "mean", "amax")[mode], include_self=False).narrow(0, 0, count)]
