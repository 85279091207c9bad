"""Ops that move elements."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import ArrayAttr
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Region, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current, integer
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.elements import INT64
from unspool.dialects.torch import Ints, Sizes, Tensor
from unspool.passes.builders.nests import reshape_groups
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_builder.structured import (
    check_all,
    emit,
    empty,
    extract,
    filled,
    lowers,
    read,
    read_broadcast,
    segments,
    static_entries,
    tabulate,
    type_of,
)


def _reassociation(groups: Sequence[range]) -> Attribute:
    return ArrayAttr(ArrayAttr(map(integer, group)) for group in groups)


def reshape_by_list(x: Tensor, shape: Sizes) -> Tensor:
    """The form that needs no proof that the sizes fit."""
    builder = current()
    listed = builder.value(tensor.FromElementsOp, builder.indices(shape), elements.tensor_type(INDEX, [len(shape)]))
    return emit(tensor.ReshapeOp, [x.value, listed], Tensor(x.dtype, shape))


@lowers(torch.reshape)
def reshape(x: Tensor, shape: Sizes, result: Tensor) -> Tensor:
    builder = current()
    groups = reshape_groups(x.shape, shape)
    # MLIR 22's expand-strided-metadata crashes on an axis that is expanded into several of unknown size.
    if groups is None or any(sum(not dims.is_static(shape[axis]) for axis in target) > 1 for _, target in groups):
        return reshape_by_list(x, shape)
    sources = [source for source, _ in groups]
    targets = [target for _, target in groups]
    if len(groups) < x.rank:
        collapsed = Tensor(x.dtype, [dims.product(x.shape[axis] for axis in group) for group in sources])
        x = emit(tensor.CollapseShapeOp, [x.value], collapsed, reassociation=_reassociation(sources))
    if len(groups) < len(shape):
        properties = {"reassociation": _reassociation(targets), "static_output_shape": static_entries(shape)}
        x = emit(tensor.ExpandShapeOp, [x.value, *builder.dynamic(shape)], result, **properties)
    return x


def _moved(kind: type[linalg.TransposeOp | linalg.BroadcastOp], x: Tensor, shape: Sizes, axes: Ints) -> Tensor:
    source = torch.value_with_shape(x, x.shape)  # Upstream wants the same sizes left open on both sides.
    op = current().insert(kind(source, empty(shape, x.dtype).value, static_entries(axes)))
    return Tensor(x.dtype, shape, op.results[0])


def broadcast(x: Tensor, shape: Sizes, added: Ints) -> Tensor:
    """`x` repeated along the axes `added` of `shape`. Its own are the others."""
    return _moved(linalg.BroadcastOp, x, shape, added)


@lowers(torch.permute)
def permute(x: Tensor, order: Ints, result: Tensor) -> Tensor:
    return _moved(linalg.TransposeOp, x, result.shape, order)


@lowers(torch.expand)
def expand(x: Tensor, shape: Sizes) -> Tensor:
    if x.size == 1:
        return filled(shape, extract(x, [0] * x.rank))
    aligned = [*[None] * (len(shape) - x.rank), *x.shape]
    added = [axis for axis, size in enumerate(aligned) if size != shape[axis]]
    if all(aligned[axis] in (None, 1) for axis in added):
        kept = (size for axis, size in enumerate(shape) if axis not in added)
        return broadcast(x.reshape(*kept), shape, added)
    # Whether an axis is stretched is only known at run time.
    return tabulate(shape, lambda at: read_broadcast(x, at, shape))


def _slicing(kind: type, tensors: list[SSAValue], starts: Sizes, sizes: Sizes, steps: Ints, result: Tensor) -> Tensor:
    offsets = current().dynamic(starts)
    lengths = current().dynamic(sizes)
    return emit(
        kind,
        [*tensors, *offsets, *lengths],
        result,
        static_offsets=static_entries(starts),
        static_sizes=static_entries(sizes),
        static_strides=static_entries(steps),
        operandSegmentSizes=segments(*[1] * len(tensors), len(offsets), len(lengths), 0),
    )


def _starts_at_an_end(x: Tensor, starts: Sizes) -> bool:
    """Such a slice can only be empty, and upstream refuses it even then."""
    return any(dims.at_least(start, size) == 1 for start, size in zip(starts, x.shape))


@lowers(torch.slice)
def extract_slice(x: Tensor, starts: Sizes, sizes: Sizes, steps: Ints, result: Tensor) -> Tensor:
    if _starts_at_an_end(x, starts):
        return empty(result.shape, x.dtype)
    return _slicing(tensor.ExtractSliceOp, [x.value], starts, sizes, steps, result)


@lowers(torch.slice_scatter)
def insert_slice(x: Tensor, part: Tensor, starts: Sizes, steps: Ints) -> Tensor:
    if 0 in part.shape or _starts_at_an_end(x, starts):
        return x
    source = torch.value_with_shape(part, part.shape)  # Its type may leave open a size that is known.
    return _slicing(tensor.InsertSliceOp, [source, x.value], starts, part.shape, steps, x)


@lowers(torch.flip)
def flip(x: Tensor, axes: Ints) -> Tensor:
    return tabulate(x.shape, lambda at: read(x, [x.shape[a] - 1 - i if a in axes else i for a, i in enumerate(at)]))


@lowers(torch.cat)
def cat(parts: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    shapes = {part: torch.replaced(result.shape, axis, part.shape[axis]) for part in parts}
    values = [torch.value_with_shape(part, shapes[part]) for part in parts if part.shape[axis] != 0]
    return emit(tensor.ConcatOp, values, _dynamic_if(result, axis, [p.shape[axis] for p in parts]), dim=integer(axis))


def _dynamic_if(result: Tensor, axis: int, terms: Sizes) -> Tensor:
    """Upstream wants `?` for a sum with an unknown term, even where the terms cancel."""
    if dims.is_static(*terms) or not dims.is_static(result.shape[axis]):
        return result
    return Tensor(result.dtype, torch.replaced(result.shape, axis, dims.Symbol("sum").dim))


@lowers(torch.constant_pad)
def constant_pad(x: Tensor, fill: Tensor, pads: Sizes, result: Tensor) -> Tensor:
    builder = current()
    element = extract(fill, ())
    if 0 in x.shape:
        return filled(result.shape, element)
    begins = pads[: x.rank]
    ends = pads[x.rank :]
    for axis, terms in enumerate(zip(x.shape, begins, ends)):
        result = _dynamic_if(result, axis, terms)
    low = builder.dynamic(begins)
    high = builder.dynamic(ends)
    block = Block(arg_types=[INDEX] * x.rank)
    with builder.inside(block):
        builder.emit(tensor.YieldOp, [element.value])
    op = tensor.PadOp.create(
        operands=[x.value, *low, *high],
        result_types=[type_of(result)],
        properties={
            "static_low": static_entries(begins),
            "static_high": static_entries(ends),
            "operandSegmentSizes": segments(1, len(low), len(high)),
        },
        regions=[Region(block)],
    )
    return Tensor(x.dtype, result.shape, builder.insert(op).result)


@lowers(torch.arange)
def arange(shape: Sizes, axis: int) -> Tensor:
    return tabulate(shape, lambda at: Scalar.of(at[axis], INT64))


def checked_indices(indices: Tensor, size: Dim) -> Tensor:
    """`indices` as i64, after a check that each is in `[-size, size)`."""
    if indices.dtype == elements.UINT64:
        indices = indices.clamp(high=dims.INT64_MAX)
    indices = indices.to(INT64)
    reason = f"an index is out of range for an axis of size {size}"
    if indices.array is None:
        check_all(lambda index: (index >= -size) & (index < size), indices, reason)
    elif indices.array.size:
        torch.check(dims.less(max(int(indices.array.max()), -1 - int(indices.array.min())), size), reason)
    return indices


def from_the_front(index: Scalar, size: Dim) -> Scalar:
    return (index < 0).where(index + size, index)


@lowers(torch.index)
def index(x: Tensor, indices: Sequence[Tensor], axis: int, result: Tensor) -> Tensor:
    sizes = x.shape[axis:]
    last = result.rank - (x.rank - axis - len(indices))
    checked = list(map(checked_indices, indices, sizes))
    if 0 in x.shape:
        return empty(result.shape, x.dtype)

    def element(at: Shape) -> Scalar:
        picked = (read_broadcast(positions, at[axis:last], result.shape[axis:last]) for positions in checked)
        return read(x, [*at[:axis], *map(from_the_front, picked, sizes), *at[last:]])

    return tabulate(result.shape, element)
