"""The `plan-memory` pass: temporary buffers become views of one arena.

%a = memref.alloc() : memref<8xf32>          %arena = memref.alloc() {unspool.arena} : memref<64xi8>
...                                     =>   %a = memref.view %arena[%offset][] : memref<64xi8> to memref<8xf32>
memref.dealloc %a                            ...
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp, NoneAttr, UnitAttr, i8
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from unspool.dialects.core import dims, elements, signature
from unspool.dialects.core.builder import INDEX, Builder, current, integer
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.core.errors import Refusal
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.builders.scalars import Scalar
from unspool.passes.linalg_to_loops import packing
from unspool.passes.linalg_to_loops.buffers import free
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.targets.processors import CACHE_LINE

ARENA = "unspool.arena"
_TOO_LARGE = 2**60
"""Sizes saturate here: no allocation of this many bytes succeeds, and the sum of two does not overflow."""
_LARGEST_STATIC = 2**46
"""A larger buffer is left to fail by itself."""
_RECENT_SLOTS = 16
"""How many vacant slots are tried for a buffer. Older ones have left the cache, and trying all would be quadratic."""

_Slot: TypeAlias = dict[Shape, int]
"""Memory that buffers use in turn. Its size is the greatest of these products of unknown sizes and a byte count."""


class _Temporary(NamedTuple):
    alloc: memref.AllocOp
    dealloc: Operation
    span: tuple[int, int]
    known_bytes: int
    unknown_sizes: Shape


@dataclass(frozen=True)
class PlanMemory(ModulePass):
    """Place the main function's temporary buffers in one arena, where those that are never live together share memory.

    A buffer stays an allocation of its own if it is returned, lives in a nested block, or has a size that depends on
    the values of the inputs.
    """

    name = "plan-memory"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = signature.main_function(op)
        if len(function.body.blocks) > 1 or any(ARENA in inner.attributes for inner in function.body.ops):
            return
        if temporaries := _temporaries(function):
            with Builder():
                _place(function, temporaries)


def _temporaries(function: func.FuncOp) -> list[_Temporary]:
    body = function.body.block
    analysis = Analysis(function)
    steps = {op: step for step, op in enumerate(body.ops)}
    found = (_as_temporary(op, steps, analysis) for op in steps if isinstance(op, memref.AllocOp))
    return [temporary for temporary in found if temporary]


def _as_temporary(alloc: memref.AllocOp, steps: dict[Operation, int], analysis: Analysis) -> _Temporary | None:
    """None if the buffer cannot live in the arena. `steps` numbers the ops of the function's body."""
    of_type = alloc.memref.type
    if of_type.layout != NoneAttr() or of_type.memory_space != NoneAttr():
        return None
    if alloc.alignment and alloc.alignment.value.data > CACHE_LINE:
        return None
    frees = [use.operation for use in alloc.memref.uses if isinstance(use.operation, memref.DeallocOp)]
    if len(frees) != 1 or frees[0] not in steps:
        return None  # It is returned, or a branch or a loop frees it.
    try:
        shape = analysis.shape(alloc.memref)
        itemsize = elements.dtype_of(of_type).itemsize
    except Refusal:
        return None

    # The arena is allocated first of all, when only the sizes of the arguments are known.
    sources = [symbol.source for symbol in dims.symbols(*shape)]
    if not all(isinstance(source, tuple) and source[0].owner is alloc.parent for source in sources):
        return None
    known_bytes = itemsize * math.prod(max(size, 0) for size in shape if isinstance(size, int))
    if known_bytes > _LARGEST_STATIC:
        return None
    unknown_sizes = tuple(sorted((size for size in shape if not isinstance(size, int)), key=_by_age))
    return _Temporary(alloc, frees[0], (steps[alloc], steps[frees[0]]), known_bytes, unknown_sizes)


def _by_age(size: Dim) -> list[tuple[list[int], int]]:
    """An order of expressions that is the same in every process."""
    return [([atom.serial for atom in monomial], factor) for monomial, factor in dims.ordered_terms(size)]


def _place(function: func.FuncOp, temporaries: Sequence[_Temporary]) -> None:
    """The buffers of static size are packed at the start of the arena, and the slots for the others follow."""
    builder = current()
    ops = list(function.body.ops)
    static = [temporary for temporary in temporaries if not temporary.unknown_sizes]
    symbolic = [temporary for temporary in temporaries if temporary.unknown_sizes]
    lifetimes = [packing.Lifetime(*temporary.span, _in_whole_lines(temporary.known_bytes)) for temporary in static]
    packed = packing.pack(lifetimes)
    static_bytes = packing.extent(lifetimes, packed)
    slots, chosen = _share_slots(symbolic)

    builder.before(ops[0])
    builder.location = function.location
    offsets = {temporary.alloc: builder.index(offset) for temporary, offset in zip(static, packed)}
    edges = _slot_edges(static_bytes, slots) if slots else []
    offsets |= {temporary.alloc: edges[slot] for temporary, slot in zip(symbolic, chosen)}
    arena_type = elements.memref_type(i8, [DYNAMIC_INDEX if slots else static_bytes])
    arena = builder.insert(memref.AllocOp(edges[-1:], (), arena_type, integer(CACHE_LINE)))
    arena.attributes[ARENA] = UnitAttr()
    builder.before(ops[-1])
    free(arena.memref)

    for alloc, dealloc, *_ in temporaries:
        builder.before(alloc)
        view = builder.value(memref.ViewOp, (arena.memref, offsets[alloc], *alloc.dynamic_sizes), alloc.memref.type)
        view.name_hint = alloc.memref.name_hint
        erase(dealloc)
        alloc.memref.replace_all_uses_with(view)
        erase(alloc)


def _in_whole_lines(size: int) -> int:
    return size + -size % CACHE_LINE


def _share_slots(temporaries: Sequence[_Temporary]) -> tuple[list[_Slot], list[int]]:
    """As many slots as buffers are live at once, and the slot of each buffer."""
    slots: list[_Slot] = []
    chosen = [0] * len(temporaries)
    vacant = []
    for number, begins in packing.events([temporary.span for temporary in temporaries]):
        if not begins:
            vacant.append(chosen[number])
            continue
        needed = temporaries[number].known_bytes
        sizes = temporaries[number].unknown_sizes
        if not vacant:
            vacant.append(len(slots))
            slots.append({})
        # The latest slot that holds the buffer as it is, else the latest that grows least.
        latest = range(len(vacant))[::-1][:_RECENT_SLOTS]
        held = {at: min(slots[vacant[at]].get(sizes, 0), needed) for at in latest}
        slot = vacant.pop(max(latest, key=held.__getitem__))
        chosen[number] = slot
        slots[slot][sizes] = max(slots[slot].get(sizes, 0), needed)
    return slots, chosen


def _slot_edges(start: int, slots: Sequence[_Slot]) -> list[SSAValue]:
    """The offset of each slot, and then the arena's size.

    This runs before the checks on the inputs, so a size may be negative or absurd. It is built from scalars, since a
    `Dim` would simplify the guards away on the assumption that nothing overflows.
    """
    builder = current()
    limit = Scalar(builder.index(_TOO_LARGE))

    def product(factors: Shape) -> Scalar:
        def build() -> Scalar:
            last = Scalar(builder.index(factors[-1]))
            last = last if isinstance(factors[-1], int) else last.maximum(0)
            if len(factors) == 1:
                return last.minimum(limit)
            first = product(factors[:-1])
            most = Scalar(builder.value(arith.DivUIOp, (limit.value, last.maximum(1).value), INDEX))
            return (first > most).where(limit, first * last)

        return builder.shared(("saturated product", factors), build)

    edges = [Scalar(builder.index(start))]
    for slot in slots:
        size, *others = (product((*sizes, known_bytes)) for sizes, known_bytes in slot.items())
        for other in others:
            size = size.maximum(other)
        end = edges[-1] + size
        next_line = (end + (CACHE_LINE - 1)) & -CACHE_LINE
        edges.append(next_line.minimum(limit))
    return [edge.value for edge in edges]
