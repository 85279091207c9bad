"""Gathers and scatters, by indices that are data."""

from __future__ import annotations

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.elements import BOOL, FLOAT64, INT64, UINT64, is_float, is_unsigned
from unspool.dialects.core.errors import quoted, validate
from unspool.dialects.torch import Tensor
from unspool.passes.functions.conditions import check_every
from unspool.passes.functions.indexing import along_axis, gather_elements
from unspool.passes.onnx_to_torch.registry import lowers


def _coordinates(indices: Tensor, most: int) -> list[Tensor]:
    """The last axis of `indices`, as one tensor for each axis that it indexes."""
    validate(indices.rank > 0, "the indices must have at least one axis")
    if not isinstance(count := indices.shape[-1], int):
        raise torch.NotConstant(indices, "the size of the indices' last axis")
    validate(count <= most, f"the indices have {count} coordinates, but there are only {most} axes to index")
    return [indices.select(-1, at) for at in range(count)]


@lowers("GatherND")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    validate(0 <= batch_dims < min(x.rank, indices.rank), "batch_dims must be below the rank of both inputs")
    coordinates = _coordinates(indices, x.rank - batch_dims)
    outer = indices.shape[:-1]
    torch.check(dims.all_of(*map(dims.equal, x.shape[:batch_dims], outer)), "the inputs' batch axes differ")
    if not coordinates:
        return x.unsqueeze(*range(batch_dims, len(outer))).expand(*outer, *x.shape[batch_dims:])
    return torch.index(x, [*(torch.positions(outer, axis) for axis in range(batch_dims)), *coordinates])


def _scatter(x: Tensor, updates: Tensor, places: list[Tensor], reduction: str) -> Tensor:
    if reduction != "mean":
        return torch.index_put(x, updates, places, reduction)
    validate(x.dtype != BOOL, "booleans have no mean")
    one = torch.constant(1, FLOAT64 if is_float(x.dtype) else UINT64 if is_unsigned(x.dtype) else INT64)

    def total(own: Tensor, added: Tensor) -> Tensor:
        return torch.index_put(own, added, places, "add")

    counts = total(torch.full(x.shape, one), torch.full(updates.shape, one))
    own = x.to(one.dtype)
    added = updates.to(one.dtype)
    if is_float(x.dtype):
        return (total(own, added) / counts).to(x.dtype)
    # Quotients and remainders are summed apart, so that nothing overflows. The mean is rounded down.
    divisors = torch.index(counts, places)
    left = total(torch.fmod(own, counts), torch.fmod(added, divisors))
    y = total(own / counts, added / divisors) + left / counts
    return (y - (torch.fmod(left, counts) < 0).to(y.dtype)).to(x.dtype)


@lowers("Scatter", "ScatterElements")
def scatter_elements(x: Tensor, indices: Tensor, updates: Tensor, *, axis: int, reduction: str = "none") -> Tensor:
    return _scatter(x, updates, along_axis(x, indices, axis), reduction)


@lowers("ScatterND")
def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, *, reduction: str = "none") -> Tensor:
    if indices.rank and not isinstance(indices.shape[-1], int):
        # Each axis of `x` has either a coordinate or an axis of the updates.
        count = x.rank - (updates.rank - (indices.rank - 1))
        validate(count >= 0, "the updates have too many axes")
        torch.check(dims.equal(indices.shape[-1], count), f"the updates need indices of {count} coordinates")
        indices = indices.reshape(*indices.shape[:-1], count)
    if coordinates := _coordinates(indices, x.rank):
        return _scatter(x, updates, coordinates, reduction)
    # With no coordinates, every update is to the whole of `x`.
    whole = torch.full(indices.shape[:-1], torch.constant(0, INT64))
    return _scatter(x.unsqueeze(0), updates, [whole], reduction).squeeze(0)


@lowers("TensorScatter")
def tensor_scatter(cache: Tensor, update: Tensor, starts: Tensor | None = None, *, axis: int, mode: str) -> Tensor:
    at = cache.axis(axis)
    validate(mode in ("linear", "circular"), f"{quoted(mode)} is no mode")
    validate(at > 0 and update.rank == cache.rank, "axis 0 is the batch, and the update must have the cache's rank")
    outer = update.shape[: at + 1]
    capacity = cache.shape[at]
    torch.check(dims.all_of(*map(dims.equal, outer[:at], cache.shape)), "the update and the cache differ in shape")
    torch.check(dims.at_least(capacity, outer[at]), "the update is longer than the cache")
    places = [torch.positions(outer, each) for each in range(at + 1)]
    if starts is not None:
        check_every(starts >= 0, "a write index is negative")
        places[at] = places[at] + starts.reshape(outer[0]).along(0, at + 1)
    if mode == "circular":
        places[at] = torch.fmod(places[at], places[at].like(dims.maximum(capacity, 1)))
    return torch.index_put(cache, update, places)


@lowers("ReverseSequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, batch_axis: int, time_axis: int) -> Tensor:
    validate(x.rank >= 2 and {batch_axis, time_axis} == {0, 1}, "the batch and time axes must be the first two")
    lengths = lengths.reshape(x.shape[batch_axis]).along(batch_axis, 2)
    check_every((lengths >= 0) & (lengths <= x.shape[time_axis]), "a length is out of range for the time axis")
    places = [torch.positions(x.shape[:2], axis) for axis in (0, 1)]
    time = places[time_axis]
    places[time_axis] = (time < lengths).where(lengths - 1 - time, time)
    return torch.index(x, places)


lowers("GatherElements")(gather_elements)
