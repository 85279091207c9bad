"""Each op on tensors as ops on buffers.

A rule returns what the op's one result becomes: a buffer, undefined contents, or a scalar value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from xdsl.dialects import arith, bufferization, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import require
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.linalg_to_loops import buffers
from unspool.passes.linalg_to_loops.buffers import for_each, load, store
from unspool.passes.linalg_to_loops.ownership import Buffer, Memory, Undefined

Rule: TypeAlias = Callable[[Any, Memory, Analysis], Buffer | Undefined | SSAValue]
RULES: dict[type[Operation], Rule] = {}


def _converts(*kinds: type[Operation]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def _declared(op: Operation, shape: Sequence[Dim]) -> Shape:
    """`shape`, with the sizes that the type of the op's result states."""
    static = buffers.buffer_type(op.results[0].type).get_shape()
    return tuple(size if known == DYNAMIC_INDEX else known for size, known in zip(shape, static, strict=True))


def _view(op: Operation, source: Buffer | Undefined, shape: Sequence[Dim]) -> Buffer | Undefined:
    shape = _declared(op, shape)
    of_type = buffers.buffer_type(op.results[0].type)
    if isinstance(source, Undefined):
        return Undefined(shape)
    if source.value.type == of_type and source.shape == shape:
        return source
    if source.base.type == of_type and DYNAMIC_INDEX not in of_type.get_shape():
        return replace(source, value=source.base, shape=shape)
    return replace(source, value=buffers.reshape(source.base, of_type, shape), shape=shape)


@_converts(tensor.EmptyOp)
def empty(op: tensor.EmptyOp, memory: Memory, analysis: Analysis) -> Undefined:
    return Undefined(analysis.mixed(op.tensor.type.get_shape(), op.dynamic_sizes))


@_converts(tensor.DimOp, memref.DimOp)
def dim(op: tensor.DimOp, memory: Memory, analysis: Analysis) -> SSAValue:
    axis = analysis.size(op.index)
    shape = memory.shape(op.source)
    require(shape and (not isinstance(axis, int) or 0 <= axis < len(shape)), "the tensor has no such axis")
    if isinstance(axis, int) and any((op.source, axis) == (value, at) for _, value, at in analysis.repeated_sizes):
        # The analysis takes this size to equal another, and this may be the very read that checks it.
        return current().value(memref.DimOp, (op.source, op.index), INDEX)
    size = shape[-1]
    for position, other in enumerate(shape[:-1]):
        size = dims.where(dims.equal(axis, position), other, size)
    return current().index(size)


@_converts(tensor.CastOp, bufferization.ToTensorOp)
def cast(op: Operation, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    return _view(op, memory.contents[op.operands[0]], memory.shape(op.operands[0]))


@_converts(bufferization.ToBufferOp)
def to_buffer(op: bufferization.ToBufferOp, memory: Memory, analysis: Analysis) -> Buffer:
    require(op.memref.type == buffers.buffer_type(op.tensor.type), "only buffers of identity layout are supported")
    return memory.read(op.tensor)


@_converts(tensor.CollapseShapeOp)
def collapse(op: tensor.CollapseShapeOp, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    source = memory.contents[op.src]
    return _view(op, source, [dims.product(source.shape[a.value.data] for a in group) for group in op.reassociation])


@_converts(tensor.ExpandShapeOp)
def expand(op: tensor.ExpandShapeOp, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    return _view(op, memory.contents[op.src], analysis.mixed(op.static_output_shape, op.dynamic_output_shape))


@_converts(tensor.ReshapeOp)
def reshape(op: tensor.ReshapeOp, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    def size(axis: int) -> Dim:
        listed = op.shape.owner
        if isinstance(listed, arith.ConstantOp) and isinstance(listed.value, DenseIntOrFPElementsAttr):
            return int(elements.array_of(listed.value)[axis])
        if isinstance(listed, tensor.FromElementsOp):
            entry = listed.elements[axis]
        else:
            entry = load(memory.read(op.shape).value, (axis,))
        return analysis.size(entry if entry.type == INDEX else current().value(arith.IndexCastOp, (entry,), INDEX))

    static = op.result.type.get_shape()
    shape = [size(axis) if known == DYNAMIC_INDEX else known for axis, known in enumerate(static)]
    return _view(op, memory.contents[op.source], shape)


@_converts(tensor.ExtractOp)
def extract(op: tensor.ExtractOp, memory: Memory, analysis: Analysis) -> SSAValue:
    return current().value(memref.LoadOp, (memory.read(op.tensor).value, *op.indices), op.result.type)


@_converts(tensor.InsertOp)
def insert(op: tensor.InsertOp, memory: Memory, analysis: Analysis) -> Buffer:
    result = memory.update(op.dest)
    current().emit(memref.StoreOp, (op.scalar, result.value, *op.indices))
    return result


@_converts(tensor.FromElementsOp)
def from_elements(op: tensor.FromElementsOp, memory: Memory, analysis: Analysis) -> Buffer:
    result = memory.allocate(op.result, op.result.type.get_shape())
    for position, element in enumerate(op.elements):
        store(element, result.value, dims.delinearize(position, result.shape))
    return result


@_converts(tensor.SplatOp)
def splat(op: tensor.SplatOp, memory: Memory, analysis: Analysis) -> Buffer:
    result = memory.allocate(op.result, analysis.mixed(op.result.type.get_shape(), op.dynamicSizes))
    for_each(result.shape, lambda point: store(op.input, result.value, point))
    return result


class _Slice:
    """The window of an `extract_slice` or `insert_slice`, whose small side may lack axes of size one."""

    def __init__(self, op: tensor.ExtractSliceOp | tensor.InsertSliceOp, small: SSAValue, analysis: Analysis) -> None:
        self.offsets = analysis.mixed(op.static_offsets, op.offsets)
        self.sizes = analysis.mixed(op.static_sizes, op.sizes)
        self.strides = analysis.mixed(op.static_strides, op.strides)
        declared = buffers.buffer_type(small.type).get_shape()
        self.axes: list[int] = []
        for axis, size in enumerate(op.static_sizes.get_values()):
            if declared[len(self.axes) :][:1] == (size,):
                self.axes.append(axis)
            else:
                require(size == 1, "the slice's sizes are not those of its type")
        require(len(self.axes) == len(declared), "the slice's sizes are not those of its type")
        self.shape = tuple(self.sizes[axis] for axis in self.axes)

    def covers(self, shape: Shape) -> bool:
        return self.sizes == shape and all(stride == 1 for stride in self.strides)

    def locate(self, point: Shape) -> Shape:
        """Where an element of the small side is in the large one."""
        steps = dict(zip(self.axes, point))
        return tuple(at + steps.get(axis, 0) * self.strides[axis] for axis, at in enumerate(self.offsets))


@_converts(tensor.ExtractSliceOp)
def extract_slice(op: tensor.ExtractSliceOp, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    window = _Slice(op, op.result, analysis)
    source = memory.contents[op.source]
    if isinstance(source, Undefined) or window.covers(source.shape):
        return _view(op, source, window.shape)
    result = memory.allocate(op.result, window.shape)
    for_each(window.shape, lambda point: store(load(source.value, window.locate(point)), result.value, point))
    return result


@_converts(tensor.InsertSliceOp)
def insert_slice(op: tensor.InsertSliceOp, memory: Memory, analysis: Analysis) -> Buffer | Undefined:
    window = _Slice(op, op.source, analysis)
    source = memory.contents[op.source]
    if window.covers(memory.shape(op.dest)):
        return _view(op, source, window.sizes)
    result = memory.update(op.dest)
    if isinstance(source, Buffer):
        for_each(window.shape, lambda point: store(load(source.value, point), result.value, window.locate(point)))
    return result


def _place(source: Buffer | Undefined, target: Buffer, corner: Sequence[Dim]) -> None:
    def move(point: Shape) -> None:
        assert isinstance(source, Buffer)
        store(load(source.value, point), target.value, [index + offset for index, offset in zip(point, corner)])

    if isinstance(source, Buffer):
        for_each(source.shape, move)


@_converts(tensor.PadOp)
def pad(op: tensor.PadOp, memory: Memory, analysis: Analysis) -> Buffer:
    source = memory.contents[op.source]
    low = analysis.mixed(op.static_low, op.low)
    high = analysis.mixed(op.static_high, op.high)
    result = memory.allocate(op.result, _declared(op, [dims.total(parts) for parts in zip(source.shape, low, high)]))
    *body, terminator = op.region.block.ops

    def fill(point: Shape) -> None:
        mapping: dict[SSAValue, SSAValue] = dict(zip(op.region.block.args, current().indices(point)))
        for inner in body:
            current().insert(inner.clone(mapping))
        store(mapping.get(terminator.operands[0], terminator.operands[0]), result.value, point)

    for_each(result.shape, fill)
    _place(source, result, low)
    return result


@_converts(tensor.ConcatOp)
def concat(op: tensor.ConcatOp, memory: Memory, analysis: Analysis) -> Buffer:
    parts = [memory.contents[value] for value in op.inputs]
    axis = op.dim.value.data
    shape = list(parts[0].shape)
    shape[axis] = dims.total(part.shape[axis] for part in parts)
    result = memory.allocate(op.result, _declared(op, shape))
    corner: list[Dim] = [0] * len(shape)
    for part in parts:
        _place(part, result, corner)
        corner[axis] += part.shape[axis]
    return result
