"""Gathers, scatters and sorts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import BoolAttr

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.builder import integer
from unspool.dialects.core.elements import is_float
from unspool.dialects.stablehlo import GatherDimensions, ScatterDimensions
from unspool.dialects.torch import Sizes, Tensor
from unspool.passes.exits.building import integers
from unspool.passes.exits.ordered import COMBINE, are_distinct, flat_places, from_the_front
from unspool.passes.functions.ordering import in_order
from unspool.passes.torch_to_stablehlo.building import combiner, emit, lowers, op, region


def _coordinates(indices: Sequence[Tensor], sizes: Sizes) -> Tensor:
    """The index tensors side by side, in a last axis."""
    common = torch.broadcast_shapes(*(at.shape for at in indices))
    return torch.stack([from_the_front(at, size).expand(*common) for at, size in zip(indices, sizes)], -1)


@lowers(torch.index)
def index(x: Tensor, indices: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    picked = list(range(axis, axis + len(indices)))
    coordinates = _coordinates(indices, x.shape[axis:])
    batch = coordinates.rank - 1
    offsets = [*range(axis), *range(axis + batch, result.rank)]
    numbers = GatherDimensions(
        f"offset_dims = {offsets}, collapsed_slice_dims = {picked}, "
        f"start_index_map = {picked}, index_vector_dim = {batch}"
    )
    sizes = [dims.minimum(size, 1) if at in picked else size for at, size in enumerate(x.shape)]
    if dims.is_static(*sizes):
        return op("gather", [x, coordinates], result, dimension_numbers=numbers, slice_sizes=integers(sizes))
    return op("dynamic_gather", [x, coordinates, torch.sizes(sizes)], result, dimension_numbers=numbers)


def _scatter(x: Tensor, coordinates: Tensor, updates: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    batch = coordinates.rank - 1
    picked = list(range(dims.bounds(coordinates.shape[-1])[0]))
    numbers = ScatterDimensions(
        f"update_window_dims = {list(range(batch, updates.rank))}, inserted_window_dims = {picked}, "
        f"scatter_dims_to_operand_dims = {picked}, index_vector_dim = {batch}"
    )
    return op("scatter", [x, coordinates, updates], x, [combiner(x.dtype, combine)], scatter_dimension_numbers=numbers)


@lowers(torch.index_put)
def index_put(x: Tensor, updates: Tensor, indices: Sequence[Tensor], reduce: str) -> Tensor:
    if reduce != "none":
        return _scatter(x, _coordinates(indices, x.shape), updates, COMBINE[reduce])
    indexed = x.shape[: len(indices)]
    places = flat_places(indices, indexed)
    if are_distinct(places):
        return _scatter(x, _coordinates(indices, x.shape), updates, lambda _, new: new)
    # The order of a scatter's updates is unspecified. So each place first learns which is its last, and those that
    # lose are sent past the end, where they are dropped.
    count = dims.product(indexed)
    serials = torch.arange([places.size]).reshape(*places.shape)
    last = _scatter(torch.full([count], places.like(-1)), places.unsqueeze(-1), serials, torch.maximum)
    places = torch.index(last, [places]).eq(serials).where(places, count)
    rows = x.reshape(count, *x.shape[len(indices) :])
    return _scatter(rows, places.unsqueeze(-1), updates, lambda _, new: new).reshape(*x.shape)


@lowers(torch.topk)
def topk(x: Tensor, k: Sizes, axis: int, largest: bool) -> list[Tensor]:
    """The keys are integers, since a comparison of floats is no order where there is a NaN."""
    keys = in_order(x) if is_float(x.dtype) else x
    operands = [keys, x, torch.arange(x.shape, axis)]
    pairs = [Tensor(operand.dtype, ()) for operand in operands for _ in range(2)]
    precedes, _ = region(pairs, lambda given: [given[1] < given[0] if largest else given[0] < given[1]])
    _, *ordered = emit(
        "sort", operands, operands, [precedes], dimension=integer(axis), is_stable=BoolAttr.from_bool(True)
    )
    return [y.narrow(axis, 0, k[0]) for y in ordered]
