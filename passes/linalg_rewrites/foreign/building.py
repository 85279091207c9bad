"""Loops and generics on plain values. The other builders go by NumPy's types, which not every element here has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.dialects import scf, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    MemRefType,
    TensorType,
    UnitAttr,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap

from unspool.dialects.core.builder import INDEX, current, integer
from unspool.dialects.repairs.memory_rules import shape_of
from unspool.passes.linalg_builder.structured import INDEPENDENT
from unspool.passes.linalg_rewrites.foreign.detection import element_of
from unspool.passes.linalg_rewrites.generics import Access

Size: TypeAlias = int | SSAValue
Values: TypeAlias = Sequence[SSAValue]


def with_element(found: Any, element: Attribute) -> Attribute:
    """A type of the same kind and shape. A scalar type is its own element."""
    if isinstance(found, TensorType):
        return TensorType(element, found.shape, found.encoding)
    if isinstance(found, MemRefType):
        return MemRefType(element, found.shape, found.layout, found.memory_space)
    if isinstance(found, VectorType):
        return VectorType(element, found.shape, found.scalable_dims)
    return found if isinstance(found, UnrankedTensorType | UnrankedMemRefType) else element


def index(size: Size) -> SSAValue:
    return current().index(size) if isinstance(size, int) else size


def sizes_of(x: SSAValue) -> list[Size]:
    def size(axis: int) -> SSAValue:
        return current().value(tensor.DimOp, (x, index(axis)), INDEX)

    return [size(axis) if known == DYNAMIC_INDEX else known for axis, known in enumerate(shape_of(x))]


def empty(of_type: Any, sizes: Sequence[Size]) -> SSAValue:
    unknown = [index(size) for size, known in zip(sizes, of_type.get_shape(), strict=True) if known == DYNAMIC_INDEX]
    return current().value(tensor.EmptyOp, unknown, of_type)


def extract(x: SSAValue, point: Values) -> SSAValue:
    return current().value(tensor.ExtractOp, (x, *point), element_of(x.type))


def whole(x: SSAValue) -> Access:
    return Access(x, AffineMap.identity(len(shape_of(x))))


def generic(inputs: Sequence[Access], output: SSAValue, element: Callable[..., SSAValue]) -> SSAValue:
    """A tensor like `output`, of `element(*elements of the inputs)`. That may ask for its `position` too."""
    builder = current()
    accesses = [*inputs, whole(output)]
    block = Block(arg_types=[element_of(access.value.type) for access in accesses])
    with builder.inside(block):
        builder.emit(linalg.YieldOp, [element(*block.args[:-1])])
    maps = [AffineMapAttr(access.indexing) for access in accesses]
    kinds = [IteratorTypeAttr.parallel()] * len(shape_of(output))
    op = linalg.GenericOp([access.value for access in inputs], [output], Region(block), maps, kinds, [output.type])
    return builder.insert(op).results[0]


def position(axis: int) -> SSAValue:
    """Inside `generic`: the index of the element along this axis."""
    return current().value(linalg.IndexOp, (), INDEX, dim=integer(axis))


def loops(
    limits: Sequence[Sequence[Size]],
    carried: Values,
    body: Callable[[Values, Values], Values],
    *,
    is_independent: bool = False,
) -> Values:
    """A nest of `scf.for`, one for each start, end and step, of `carried = body(point, carried)`."""
    builder = current()

    def nest(point: Values, values: Values) -> Values:
        if len(point) == len(limits):
            return body(point, values)
        types = [value.type for value in values]
        operands = [*map(index, limits[len(point)]), *values]
        block = Block(arg_types=[INDEX, *types])
        with builder.inside(block):
            builder.emit(scf.YieldOp, nest([*point, block.args[0]], block.args[1:]))
        loop = builder.insert(scf.ForOp.create(operands=operands, result_types=types, regions=[Region(block)]))
        if is_independent and not point:
            loop.attributes[INDEPENDENT] = UnitAttr()
        return loop.results

    return nest([], carried)


def splice(block: Block, arguments: Values = ()) -> Operation:
    """Move the ops of `block` to the builder, with their own locations. Its terminator stays, and is returned."""
    builder = current()
    for argument, value in zip(block.args, arguments, strict=True):
        argument.replace_all_uses_with(value)
    *body, end = block.ops
    for op in body:
        location = op.location
        op.detach()
        builder.insert(op).location = location
    return end
