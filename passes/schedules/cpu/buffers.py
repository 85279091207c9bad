"""Flat buffers, as the schedules address them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from xdsl.dialects import memref, vector
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import elements
from unspool.dialects.core.builder import current, integer
from unspool.dialects.core.dims import Dim
from unspool.dialects.repairs.missing_ops import PrefetchOp
from unspool.passes.linalg_builder.structured import segments, static_entries
from unspool.passes.targets.processors import CACHE_LINE

_MOST_STACK_BYTES = 16 * 1024
"""A few such buffers fit on the stack of any thread that may call a model."""
_STREAM_LEAD = 8 * 1024
"""Bytes. A core must have a few kilobytes on their way, which is more than its own prefetcher asks for."""


Place: TypeAlias = tuple[SSAValue, Dim]
"""A flat buffer and an offset in it."""


def flattened(buffer: SSAValue, count: Dim) -> SSAValue:
    return current().value(
        memref.ReinterpretCastOp,
        (buffer, current().index(count)),
        MemRefType(elements.element_of(buffer.type), [DYNAMIC_INDEX]),
        static_offsets=static_entries([0]),
        static_sizes=static_entries([DYNAMIC_INDEX]),
        static_strides=static_entries([1]),
        operandSegmentSizes=segments(1, 0, 1, 0),
    )


def allocate(element: Attribute, shape: Sequence[Dim], kind: type[Operation] = memref.AllocOp) -> SSAValue:
    sizes = current().dynamic(shape)
    properties = {"alignment": integer(CACHE_LINE), "operandSegmentSizes": segments(len(sizes), 0)}
    return current().value(kind, sizes, elements.memref_type(element, shape), **properties)


@contextmanager
def scratch(element: Attribute, count: Dim) -> Iterator[SSAValue]:
    """A flat buffer that lives as long as the `with` block."""
    small = isinstance(count, int) and count * elements.dtype_of(element).itemsize <= _MOST_STACK_BYTES
    memory = allocate(element, [count], memref.AllocaOp if small else memref.AllocOp)
    yield memory
    if not small:
        current().emit(memref.DeallocOp, (memory,))


def load(memory: SSAValue, offset: Dim) -> SSAValue:
    return current().value(memref.LoadOp, (memory, current().index(offset)), elements.element_of(memory.type))


def store(value: SSAValue, memory: SSAValue, offset: Dim) -> None:
    current().emit(memref.StoreOp, (value, memory, current().index(offset)))


def load_vector(memory: SSAValue, offset: Dim, lanes: int) -> SSAValue:
    of_type = elements.vector_type(elements.element_of(memory.type), lanes)
    return current().value(vector.LoadOp, (memory, current().index(offset)), of_type)


def store_vector(value: SSAValue, memory: SSAValue, offset: Dim) -> None:
    current().emit(vector.StoreOp, (value, memory, current().index(offset)))


def prefetch(memory: SSAValue, offset: Dim, *, is_urgent: bool = False) -> None:
    """Start to bring a line into the second-level cache, or if it is urgent into the first."""
    hints = PrefetchOp.hints(False, locality=3 if is_urgent else 2)
    current().emit(PrefetchOp, (memory, current().index(offset)), **hints)


def prefetch_stream(memory: SSAValue, offset: Dim, count: int) -> None:
    """For a loop that reads `count` elements in each trip, and each only once: fetch those of a later trip."""
    itemsize = elements.dtype_of(memory.type).itemsize
    for line in range(0, count * itemsize, CACHE_LINE):
        prefetch(memory, offset + (_STREAM_LEAD + line) // itemsize)
