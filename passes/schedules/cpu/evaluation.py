"""Builds the code for one element, or one vector of them, by following its index back through a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain

from xdsl.dialects import tensor
from xdsl.dialects.builtin import i1
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import current
from unspool.dialects.core.dims import Dim, Shape
from unspool.dialects.kernel import in_order
from unspool.passes.analysis.shapes import size_rule, yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar, in_lanes, literal, shaped_like, splat
from unspool.passes.kernels.indexing import is_tensor
from unspool.passes.kernels.loop_nests import LoopNest, bound
from unspool.passes.schedules.cpu.accesses import Accesses
from unspool.passes.schedules.cpu.buffers import prefetch
from unspool.passes.schedules.cpu.frames import Frame
from unspool.passes.schedules.cpu.lanes import LaneArithmetic, Lanes
from unspool.passes.targets.processors import CACHE_LINE

_Known = SSAValue | Dim
"""An index stays a `Dim` for as long as it can, so that a load at it can still be seen to be contiguous."""


def _reads_only_tables(nest: Nest) -> bool:
    """Whether no input has an element for each iteration, or else there is only one row."""
    moving = {loop for loop, size in enumerate(nest.sizes) if size != 1}
    return len(moving) < 2 or not any(moving <= indexing.used_dims() for indexing in nest.maps[: len(nest.inputs)])


class Evaluator:
    """Evaluates within one block, and reuses what it has evaluated. Only the first `active` lanes touch memory.

    With `in_bounds`, the caller promises that no element which it asks for lies in any padding.
    """

    def __init__(self, frame: Frame, lanes: Lanes, active: Dim | None = None, *, in_bounds: bool = False) -> None:
        self._frame = frame
        self._kernel = frame.kernel
        self._indexing = frame.kernel.body.indexing
        self._in_bounds = in_bounds
        self._lanes = lanes
        self._active = active
        self._prefetched: list[Dim] = []
        self._arithmetic = LaneArithmetic(lanes)
        self.accesses = Accesses(self._arithmetic, active, frame.target)
        self._reduced: dict[SSAValue, SSAValue] = {}
        """The results of the kernel's reduction, for the element that is being stored."""
        self._elements: dict[tuple[SSAValue, Shape, Shape], SSAValue] = {}

    def finish(self, nest: LoopNest, reduced: Sequence[SSAValue] = ()) -> None:
        """Evaluate and store the elements of a nest that has no parallel loop left."""
        frame = self._frame
        self._reduced = dict(zip(nest.reduction.op.results, reduced)) if nest.reduction else {}
        if sums := nest.sums:
            self._reduced = {sums.tensor: self.accesses.load(frame.memory[sums.tensor], frame.offset(sums))}
        for store in nest.stores:
            value = self.element(store.value, store.source, store.guards)
            self.accesses.store(value, frame.memory[store.tensor], frame.offset(store))

    def element(self, value: SSAValue, indices: Shape, guards: Shape = ()) -> SSAValue:
        """The element at `indices`. Where a guard fails, no memory is read, and a copy of an input gives zero."""
        if value in self._reduced:
            return self._reduced[value]
        key = value, indices, guards
        if key not in self._elements:
            self._elements[key] = self._element(value, indices, guards)
        return self._elements[key]

    def _element(self, value: SSAValue, indices: Shape, guards: Shape) -> SSAValue:
        if not self._kernel.body.defines(value):
            offset = self._frame.placement(value).offset(in_order(indices, self._kernel.order(value)))
            if value in self._frame.leads:
                self._prefetch(self._frame.memory[value], offset + self._frame.leads[value])
            return self.accesses.load(self._frame.memory[value], offset, guards)
        op = value.owner
        assert isinstance(op, Operation)
        if isinstance(op, LinalgStructuredOperation):
            nest = self._indexing.nest(op)
            point = self._indexing.point(nest, len(nest.inputs), indices)
            return self.iteration(nest, point, guards=guards)[0]
        if isinstance(op, tensor.EmptyOp):
            return literal(0, elements.element_of(value.type))
        (use,) = self._indexing.uses(op, indices)
        if isinstance(op, tensor.PadOp) and not self._in_bounds:
            return self._padded_mostly_inside(op, use.indices, guards)
        return self.element(use.value, use.indices, guards)

    def _prefetch(self, memory: SSAValue, offset: Dim) -> None:
        """Once for each cache line."""
        first = dims.substitute(offset, {self._lanes.symbol: 0})
        line = CACHE_LINE // elements.dtype_of(memory.type).itemsize
        gaps = (first - earlier for earlier in self._prefetched)
        if not any(isinstance(gap, int) and 0 <= gap < line for gap in gaps):
            self._prefetched.append(first)
            prefetch(memory, first)

    def _padded_mostly_inside(self, op: tensor.PadOp, indices: Shape, guards: Shape) -> SSAValue:
        """As `_padded`. Outside a reduction it pays to test for the many vectors that need no mask."""
        inside = self._indexing.inside_pad(op, indices)
        varying = [index for index, test in zip(indices, inside) if self._arithmetic.varies(test)]
        is_run = len(varying) == 1 and self._arithmetic.split(varying[0])[1] == self._lanes.index
        if not is_run or guards or self._kernel.nests[0].reduction or self._active not in (None, self._lanes.count):
            return self._padded(op, indices, guards)
        own = partial(Evaluator, self._frame, self._lanes)  # What a branch evaluates is not seen outside it.
        ends = (bound(inside, {self._lanes.symbol: lane}) for lane in (0, self._lanes.count - 1))
        is_row_inside = dims.all_of(*(test for test in inside if not self._arithmetic.varies(test)))
        of_type = self._lanes.vector_of(i1)

        def at_the_border() -> Sequence[SSAValue]:
            return current().branch(
                is_row_inside,
                lambda: [splat(own()._padded(op, indices, ()), of_type)],
                lambda: [splat(own()._fill(op), of_type)],
            )

        is_whole = dims.all_of(*chain(*ends))
        return current().branch(is_whole, lambda: [splat(own().element(op.source, indices), of_type)], at_the_border)[0]

    def _fill(self, op: tensor.PadOp) -> SSAValue:
        return self._value(self._frame.scalars[yielded(op.region.block)[0]], elements.element_of(op.source.type))

    def _padded(self, op: tensor.PadOp, indices: Shape, guards: Shape) -> SSAValue:
        """The element of the pad's source at `indices`, or the fill where those are outside it."""
        inside = self._indexing.inside_pad(op, indices)
        fill = self._fill(op)
        if 0 in inside:
            return fill

        source = self._kernel.body.source(op.source, indices)
        is_zero_fill = source and not source.fills and fill is literal(0, fill.type)
        safe: list[Dim] = []
        masks: list[Dim] = []
        for index, size, condition in zip(indices, self._indexing.shape(op.source), inside):
            # Even a load that is wholly masked off is very slow where no page is mapped, so its address stays inside.
            is_clamped = condition != 1 and not self._arithmetic.varies(index)
            safe.append(dims.clamp(index, 0, size - 1) if is_clamped else index)
            # Such a load only needs an axis that is not empty, and all the lines of a window share that mask. But its
            # own mask gives zeros, which is free with AVX-512, or where it has a mask anyway.
            has_elements = dims.less(0, size)
            zeros_are_free = is_zero_fill and (self._frame.target.has("avx512f") or has_elements != 1)
            mask = has_elements if is_clamped and not zeros_are_free else condition
            if mask != 1:
                masks.append(mask)
        found = self.element(op.source, tuple(safe), (*guards, *masks))

        conditions = [condition for condition in inside if condition != 1]
        masks_give_fill = is_zero_fill and masks == conditions
        if masks_give_fill or not conditions:
            return found
        return Scalar(self._arithmetic.all_of(conditions)).where(Scalar(found), Scalar(fill)).value

    def iteration(
        self, nest: Nest, point: Shape, so_far: Sequence[SSAValue] = (), guards: Shape = ()
    ) -> list[SSAValue]:
        """One iteration of a structured op's body. `so_far` stands for its outputs, if it is a reduction."""
        block = nest.op.body.block
        known: dict[SSAValue, _Known] = dict(self._frame.scalars)
        known.update(zip(block.args[len(nest.inputs) :], so_far))
        for position, (argument, operand) in enumerate(zip(block.args, nest.op.operands)):
            if argument in known or not nest.reads(position):
                continue
            if is_tensor(operand):
                known[argument] = self.element(operand, nest.indices(position, point), guards)
            else:
                known[argument] = known[operand]

        *body, terminator = block.ops
        for op in body:
            if isinstance(op, IndexOp):
                known[op.result] = point[op.dim.value.data]
            elif isinstance(op, tensor.ExtractOp):
                indices = tuple(self._dim(known[index], from_table=_reads_only_tables(nest)) for index in op.indices)
                known[op.result] = self.element(op.tensor, indices, guards)
            else:
                known.update(zip(op.results, self._apply(op, [known[operand] for operand in op.operands])))
        return [self._value(known[value], value.type) for value in terminator.operands]

    def _apply(self, op: Operation, operands: list[_Known]) -> Sequence[_Known]:
        """A scalar op of a body, on as many lanes as its operands have."""
        rule = None if any(isinstance(operand, SSAValue) for operand in operands) else size_rule(op)
        if rule and (size := rule(*operands)) is not None:
            return [size]
        values = in_lanes(*(self._value(found, old.type) for found, old in zip(operands, op.operands)))
        types = [shaped_like(values[0].type, scalar) if values else scalar for scalar in op.result_types]
        return current().emit(type(op), values, *types, **op.properties).results

    def _dim(self, found: _Known, *, from_table: bool) -> Dim:
        return self._arithmetic.as_dim(found, from_table=from_table) if isinstance(found, SSAValue) else found

    def _value(self, found: _Known, of_type: Attribute) -> SSAValue:
        if isinstance(found, SSAValue):
            return found
        build = self._arithmetic.condition if of_type == i1 else self._arithmetic.index
        return build(found).value
