"""The ops on sequences and optionals."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING, Any

from onnx import TensorProto, TypeProto

from unspool.dialects import torch
from unspool.dialects.core import dims
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL, INT64
from unspool.dialects.core.errors import validate
from unspool.dialects.torch import Step, Tensor
from unspool.passes.onnx_to_torch.containers import Listed, Optional, Packed, unwrapped
from unspool.passes.onnx_to_torch.ops.casts import dtype_from_code
from unspool.passes.onnx_to_torch.registry import Node, lowers

if TYPE_CHECKING:
    from unspool.dialects.torch.forms import Carried

AnySequence = Listed | Packed
_LONGEST_UNROLLED = 64
"""Each element of a list costs ops, and so compile time. A longer sequence is made by a loop."""


@lowers("SequenceEmpty")
def sequence_empty(*, dtype: int | None) -> Listed:
    return Listed(INT64 if dtype == TensorProto.STRING else dtype_from_code(dtype or TensorProto.FLOAT))


@lowers("SequenceConstruct")
def sequence_construct(*items: Tensor) -> Listed:
    validate(len({item.dtype for item in items}) == 1, "the elements must be of one type")
    return Listed(items[0].dtype, items)


@lowers("SequenceLength")
def sequence_length(sequence: AnySequence) -> Tensor:
    return torch.sizes(unwrapped(sequence).count)


def _position(given: Dim, count: Dim, last: Dim) -> Dim:
    torch.check(dims.all_of(dims.at_least(given, -count), dims.at_least(last, given)), "the position is out of range")
    return dims.where(dims.less(given, 0), given + count, given)


def _element(sequence: AnySequence, at: Dim) -> Tensor:
    return sequence.items[at] if isinstance(sequence, Listed) and isinstance(at, int) else sequence.packed().at(at)


def _appended(sequence: AnySequence, x: Tensor) -> AnySequence:
    validate(x.dtype == sequence.dtype, f"cannot insert {x.dtype} into a sequence of {sequence.dtype}")
    return Listed(x.dtype, (*sequence.items, x)) if isinstance(sequence, Listed) else sequence.appended(x)


def _spliced(sequence: AnySequence, at: Dim, removed: int, *inserted: Tensor) -> AnySequence:
    if isinstance(sequence, Listed) and isinstance(at, int):
        return Listed(sequence.dtype, (*sequence.items[:at], *inserted, *sequence.items[at + removed :]))
    return sequence.packed().spliced(at, at + removed, Listed(sequence.dtype, inserted).packed())


@lowers("SequenceAt")
def sequence_at(sequence: AnySequence, position: Tensor) -> Tensor:
    sequence = unwrapped(sequence)
    return _element(sequence, _position(position.item(), sequence.count, sequence.count - 1))


@lowers("SequenceInsert")
def sequence_insert(sequence: AnySequence, x: Tensor, position: Tensor | None = None) -> AnySequence:
    sequence = unwrapped(sequence)
    at = sequence.count if position is None else _position(position.item(), sequence.count, sequence.count)
    return _appended(sequence, x) if at == sequence.count or x.dtype != sequence.dtype else _spliced(sequence, at, 0, x)


@lowers("SequenceErase")
def sequence_erase(sequence: AnySequence, position: Tensor | None = None) -> AnySequence:
    sequence = unwrapped(sequence)
    at = _position(-1 if position is None else position.item(), sequence.count, sequence.count - 1)
    return _spliced(sequence, at, 1)


@lowers("SplitToSequence")
def split_to_sequence(x: Tensor, split: Tensor | None = None, *, axis: int, keepdims: int) -> AnySequence:
    extent = x.shape[x.axis(axis)]
    if split is not None and split.rank > 0:
        return _split_by_lengths(x, split.to("int64").reshape(split.size), axis)
    each = 1 if split is None else split.item()
    torch.check(dims.at_least(each, 1), "the length of a part must be positive")

    def part(index: Dim) -> Tensor:
        if split is None:
            return x.narrow(axis, index, 1) if keepdims else x.select(axis, index)
        return x.narrow(axis, index * each, each if extent % each == 0 else dims.minimum(each, extent - index * each))

    count = dims.ceildiv(extent, each)
    if isinstance(count, int) and count <= _LONGEST_UNROLLED:
        return Listed(x.dtype, tuple(map(part, range(count))))
    return torch.loop(count, [Listed(x.dtype)], lambda index, so_far: Step([_appended(so_far, part(index))]))[0]


def _split_by_lengths(x: Tensor, lengths: Tensor, axis: int) -> AnySequence:
    def check_total(total: Dim) -> None:
        torch.check(dims.equal(total, x.shape[axis]), "the lengths do not add up to the size of the axis")

    if isinstance(lengths.size, int) and lengths.size <= _LONGEST_UNROLLED:
        sizes = lengths.dims()
        check_total(dims.total(sizes))
        return Listed(x.dtype, tuple(x.narrow(axis, at, size) for at, size in zip(accumulate([0, *sizes]), sizes)))

    def step(index: Dim, so_far: AnySequence, start: Tensor) -> Step:
        length = lengths.select(0, index)
        return Step([_appended(so_far, x.narrow(axis, start.item(), length.item())), start + length])

    parts, total = torch.loop(lengths.size, [Listed(x.dtype), torch.sizes(0)], step)
    check_total(total.item())
    return parts


@lowers("ConcatFromSequence")
def concat_from_sequence(sequence: AnySequence, *, axis: int, new_axis: int) -> Tensor:
    sequence = unwrapped(sequence)
    torch.check(dims.at_least(sequence.count, 1), "the sequence is empty")
    if isinstance(sequence, Listed):
        items = sequence.items
        return torch.stack(items, axis) if new_axis else torch.cat(items, items[0].axis(axis))
    first = sequence.at(0)
    at = first.axis(axis, extra=int(bool(new_axis)))
    if new_axis:
        first = first.unsqueeze(at)
        total = sequence.count
    elif (extent := sequence.elements.common.shape[at]) is not None:
        total = extent * sequence.count
    else:
        total = dims.maximum(torch.sum(sequence.shapes.narrow(0, 0, sequence.count).select(1, at), [0]).item(), 0)

    def step(index: Dim, y: Tensor, start: Tensor) -> Step:
        part = sequence.at(index)
        if new_axis:
            part = part.unsqueeze(at)
        shape = torch.replaced(first.shape, at, part.shape[at])
        torch.check(dims.all_of(*map(dims.equal, part.shape, shape)), "the elements differ in shape")
        return Step([torch.overwritten(y, start.item(), part.reshape(*shape), at), start + part.shape[at]])

    blank = torch.full(torch.replaced(first.shape, at, total), first.like(0))
    return torch.loop(sequence.count, [blank, torch.sizes(0)], step)[0]


@lowers("SequenceMap")
def sequence_map(*inputs: Any, node: Node) -> list[AnySequence]:
    body = node.graph("body")
    count = inputs[0].count
    for other in inputs[1:]:
        if not isinstance(other, Tensor):
            torch.check(dims.equal(other.count, count), "the sequences differ in length")

    def step(index: Dim, *so_far: AnySequence) -> Step:
        results = body(*(x if isinstance(x, Tensor) else _element(x, index) for x in inputs))
        return Step(list(map(_appended, so_far, results)))

    outputs: Any = [Listed(node.declared_dtype(output)) for output in range(node.outputs)]
    if not isinstance(count, int) or count > _LONGEST_UNROLLED:
        return torch.loop(count, outputs, step)
    for index in range(count):
        with torch.iteration(index):
            outputs = step(index, *outputs).carried
    return outputs


@lowers("Optional")
def optional(x: Carried | None = None, *, type: TypeProto | None) -> Optional:
    return Optional(x, int(x is not None))


@lowers("OptionalHasElement")
def optional_has_element(x: Carried | None = None) -> Tensor:
    return torch.sizes(x.present if isinstance(x, Optional) else int(x is not None), BOOL)


@lowers("OptionalGetElement")
def optional_get_element(x: Carried) -> Carried:
    return unwrapped(x)
