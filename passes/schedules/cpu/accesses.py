"""Loads and stores of a vector, each in the cheapest form that its offsets allow."""

from __future__ import annotations

import operator
from functools import reduce

from xdsl.dialects import memref, vector
from xdsl.dialects.builtin import VectorType, i1, i32
from xdsl.ir import SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.repairs.missing_ops import GatherOp, ScatterOp
from unspool.passes.builders.scalars import Scalar, literal, splat
from unspool.passes.schedules.cpu.buffers import load, load_vector, store_vector
from unspool.passes.schedules.cpu.lanes import LaneArithmetic


class Accesses:
    """For one block. Only the first `active` lanes touch memory."""

    def __init__(self, arithmetic: LaneArithmetic, active: Dim | None) -> None:
        self._arithmetic = arithmetic
        self._lanes = arithmetic.lanes
        self._active = self._lanes.count if active is None else dims.minimum(active, self._lanes.count)
        self._masks: dict[Shape, SSAValue] = {}

    def mask(self, guards: Shape = ()) -> SSAValue | None:
        """The lanes that are active and where the guards hold; None if that is all of them."""
        is_partial = self._active != self._lanes.count
        if not guards and not is_partial:
            return None
        if guards not in self._masks:
            of_type = self._lanes.vector_of(i1)
            parts = [splat(self._arithmetic.all_of(guards), of_type)] if guards else []
            if is_partial:
                parts.append(current().value(vector.CreateMaskOp, (current().index(self._active),), of_type))
            self._masks[guards] = reduce(operator.and_, map(Scalar, parts)).value
        return self._masks[guards]

    def load(self, memory: SSAValue, offset: Dim, guards: Shape = ()) -> SSAValue:
        """Where a guard fails it gives zero. An element that every lane shares stays a scalar."""
        builder = current()
        element = elements.element_of(memory.type)
        if not any(map(self._arithmetic.varies, (offset, *guards))):
            holds = dims.all_of(*guards)
            return builder.branch(holds, lambda: [load(memory, offset)], lambda: [literal(0, element)])[0]

        of_type = self._lanes.vector_of(element)
        if not self._is_contiguous(offset):
            return builder.value(GatherOp, (memory, *self._scattered(offset, guards), literal(0, of_type)), of_type)
        first = offset - self._lanes.index
        mask = self.mask(guards)
        if mask is None:
            return load_vector(memory, first, self._lanes.count)
        return builder.value(vector.MaskedLoadOp, (memory, builder.index(first), mask, literal(0, of_type)), of_type)

    def store(self, value: SSAValue, memory: SSAValue, offset: Dim) -> None:
        builder = current()
        if not self._arithmetic.varies(offset) and not isinstance(value.type, VectorType):
            builder.emit(memref.StoreOp, (value, memory, builder.index(offset)))
            return

        value = splat(value, self._lanes.vector_of(i1))
        first = offset - self._lanes.index
        if not self._is_contiguous(offset):
            builder.emit(ScatterOp, (memory, *self._scattered(offset, ()), value))
        elif (mask := self.mask()) is None:
            store_vector(value, memory, first)
        else:
            builder.emit(vector.MaskedStoreOp, (memory, builder.index(first), mask, value))

    def _is_contiguous(self, offset: Dim) -> bool:
        _, varying = self._arithmetic.split(offset)
        return self._lanes.count > 1 and varying == self._lanes.index

    def _scattered(self, offset: Dim, guards: Shape) -> tuple[SSAValue, SSAValue, SSAValue]:
        """The base, the offsets from it and the mask of a gather or a scatter."""
        same, varying = self._arithmetic.split(offset)
        values = self._arithmetic.by_lane(varying)
        if values is not None and all(abs(value) < 2**31 for value in values):
            offsets = self._arithmetic.constants(values, i32)  # One instruction then serves twice as many lanes.
        else:
            offsets = splat(self._arithmetic.index(varying).value, self._lanes.vector_of(INDEX))
        mask = self.mask(guards) or literal(1, self._lanes.vector_of(i1))
        return current().index(same), offsets, mask
