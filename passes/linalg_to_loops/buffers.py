"""Building blocks on memrefs of identity layout: allocation, views, element access and loops over a shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current, integer
from unspool.dialects.core.dims import Dim, Shape
from unspool.passes.rewriting.dead_code import erase, remove_dead_code
from unspool.passes.targets.processors import CACHE_LINE

SAME_ADDRESS = (memref.CastOp, memref.ReinterpretCastOp, memref.CollapseShapeOp, memref.ExpandShapeOp)
_ROW = 64
"""An inner loop of this many iterations hides the divisions that recover the outer indices."""
_ENOUGH_ITEMS = 256
"""With this many parallel items, more would not balance threads any better."""


def buffer_type(found: Attribute) -> Any:
    """The memref type for a tensor type; any other type is its own."""
    if not isinstance(found, TensorType):
        return found
    return elements.memref_type(found.element_type, found.get_shape())


def _unknown(of_type: MemRefType, shape: Sequence[Dim]) -> list[SSAValue]:
    return [current().index(size) for size, declared in zip(shape, of_type.get_shape()) if declared == DYNAMIC_INDEX]


def allocate(of_type: MemRefType, shape: Sequence[Dim]) -> SSAValue:
    return current().insert(memref.AllocOp(_unknown(of_type, shape), (), of_type, integer(CACHE_LINE))).memref


def free(buffer: SSAValue) -> Operation:
    return current().emit(memref.DeallocOp, (buffer,))


def reshape(buffer: SSAValue, of_type: MemRefType, shape: Sequence[Dim]) -> SSAValue:
    """The same elements in the same order, under another shape."""
    builder = current()
    declared = of_type.get_shape()
    sizes = [builder.index(size) if known == DYNAMIC_INDEX else known for size, known in zip(shape, declared)]
    products = [dims.product(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = [stride if isinstance(stride, int) else builder.index(stride) for stride in products]
    return builder.insert(memref.ReinterpretCastOp.from_dynamic(buffer, [0], sizes, strides, of_type)).result


def viewed(buffer: SSAValue) -> SSAValue:
    """The oldest name of the memory that starts at the buffer's address."""
    while isinstance(buffer.owner, SAME_ADDRESS):
        buffer = buffer.owner.operands[0]
    return buffer


def load(buffer: SSAValue, indices: Sequence[Dim]) -> SSAValue:
    return current().value(memref.LoadOp, (buffer, *current().indices(indices)), elements.element_of(buffer.type))


def store(value: SSAValue, buffer: SSAValue, indices: Sequence[Dim]) -> None:
    current().emit(memref.StoreOp, (value, buffer, *current().indices(indices)))


def nested_loops(
    shape: Shape, body: Callable[..., Sequence[SSAValue] | None], carried: Sequence[SSAValue] = ()
) -> Sequence[SSAValue]:
    """Sequential loops of `body(point, *carried)`, which returns the next carried values."""

    def descend(point: Shape, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        if len(point) == len(shape):
            return body(point, *values) or ()
        return current().loop(0, shape[len(point)], lambda index, *inner: descend((*point, index), inner), values)

    return descend((), carried)


def for_each(shape: Shape, body: Callable[[Shape], None], work: Dim = 1) -> None:
    """Independent iterations over `shape`, each of `work` steps.

    The leading axes become one `scf.parallel`, since the first alone is often a batch of one.
    """
    if 0 in shape:
        return
    shared = 0
    while shared < len(shape):
        items = dims.product(shape[:shared])
        left = dims.product(shape[shared + 1 :]) * work
        if items != 1 and (dims.bounds(items)[0] >= _ENOUGH_ITEMS or dims.bounds(left)[1] < _ROW):
            break
        shared += 1
    # Two negative sizes must not make a positive count.
    outer = [dims.maximum(size, 0) for size in shape[:shared]]

    def item(position: Dim) -> None:
        first = dims.delinearize(position, outer)
        nested_loops(shape[shared:], lambda rest: body((*first, *rest)))

    current().parallel(dims.product(outer), item)


def remove_unread_buffers(function: Operation) -> None:
    """Erase dead code, and the allocations that nothing reads."""
    remove_dead_code(function)
    found = False
    for alloc in [op for op in function.walk() if isinstance(op, memref.AllocOp)]:
        users = [use.operation for use in alloc.memref.uses]
        if all(isinstance(user, memref.DeallocOp | memref.StoreOp) for user in users):
            found = True
            for user in users:
                erase(user)
    if found:
        remove_dead_code(function)
