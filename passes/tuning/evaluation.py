"""Builds the code for one element, or one vector of them, by following its index back through a kernel."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from xdsl.dialects import arith, memref, tensor, vector
from xdsl.dialects.builtin import VectorType, i1, i32
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import IndexOp
from xdsl.ir import Attribute, Operation, SSAValue

from unspool.dialects.core import dims, elements
from unspool.dialects.core.builder import INDEX, current
from unspool.dialects.core.dims import Dim, Shape, Symbol
from unspool.dialects.repairs.missing_ops import GatherOp, ScatterOp
from unspool.passes.analysis.shapes import size_rule, yielded
from unspool.passes.builders.nests import Nest
from unspool.passes.builders.scalars import Scalar, in_lanes, literal, shaped_like, splat
from unspool.passes.targets.processors import Target
from unspool.passes.tuning.buffers import Buffer, load, load_vector, store_vector
from unspool.passes.tuning.indexing import is_tensor
from unspool.passes.tuning.kernels import Kernel, Read, Stage, Store


@dataclass(frozen=True)
class Frame:
    """What the function that is being built has in place of the values around the kernel."""

    target: Target
    buffers: Mapping[SSAValue, Buffer]
    scalars: Mapping[SSAValue, SSAValue | Dim]

    def including(self, buffers: Mapping[SSAValue, Buffer]) -> Frame:
        return replace(self, buffers={**self.buffers, **buffers})

    def offset(self, access: Read | Store) -> Dim:
        return self.buffers[access.tensor].offset(access.target if isinstance(access, Store) else access.indices)


class Lanes:
    """The lanes of a vector, as a symbol. An index that does not contain it is the same in every lane."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.symbol = Symbol("lane", limit=count)
        self.index: Dim = self.symbol.dim if count > 1 else 0


class Evaluator:
    """Evaluates within one block, and reuses what it has evaluated. Only the first `active` lanes touch memory."""

    def __init__(self, frame: Frame, kernel: Kernel, lanes: Lanes, active: Dim | None = None) -> None:
        self.frame, self.kernel, self.indexing, self.lanes = frame, kernel, kernel.indexing, lanes
        self.active = lanes.count if active is None else dims.minimum(active, lanes.count)
        self.in_bounds = False
        """Set when no element that is asked for lies in any padding."""
        self.reduced: dict[SSAValue, SSAValue] = {}
        """The results of the kernel's reduction, for the element that is being stored."""
        self._varying: dict[Symbol, SSAValue | None] = {lanes.symbol: None}
        self._known: dict[Any, SSAValue] = {}

    def vector_of(self, element: Attribute) -> Attribute:
        return elements.vector_type(element, self.lanes.count) if self.lanes.count > 1 else element

    def finish(self, stage: Stage, reduced: Sequence[SSAValue] = ()) -> None:
        """Evaluate and store the elements of a stage that has no parallel loop left."""
        self.reduced = dict(zip(stage.reduction.op.results, reduced)) if stage.reduction else {}
        if stage.sums is not None:
            buffer = self.frame.buffers[stage.sums.tensor]
            self.reduced = {stage.sums.tensor: self.load(buffer.memory, buffer.offset(stage.sums.indices))}
        for store in stage.stores:
            buffer = self.frame.buffers[store.tensor]
            self.store(self.element(store.value, store.indices), buffer.memory, buffer.offset(store.target))

    def element(self, value: SSAValue, indices: Shape, guards: Shape = ()) -> SSAValue:
        """The element at `indices`. Where a guard fails, no memory is read, and a copy of an input gives zero."""
        if value in self.reduced:
            return self.reduced[value]
        if (value, indices, guards) not in self._known:
            self._known[value, indices, guards] = self._element(value, indices, guards)
        return self._known[value, indices, guards]

    def _element(self, value: SSAValue, indices: Shape, guards: Shape) -> SSAValue:
        op = value.owner
        if not self.kernel.defines(value):
            buffer = self.frame.buffers[value]
            return self.load(buffer.memory, buffer.offset(indices), guards)
        assert isinstance(op, Operation)
        if isinstance(op, LinalgStructuredOperation):
            nest = self.indexing.nest(op)
            return self.iteration(nest, self.indexing.point(nest, len(nest.inputs), indices), None, guards)[0]
        if isinstance(op, tensor.EmptyOp):
            return literal(0, elements.element_of(value.type))
        (use,) = self.indexing.uses(op, indices)
        if isinstance(op, tensor.PadOp) and not self.in_bounds:
            return self._padded(op, use.indices, guards)
        return self.element(use.value, use.indices, guards)

    def _padded(self, op: tensor.PadOp, indices: Shape, guards: Shape) -> SSAValue:
        inside, shape = self.indexing.inside_pad(op, indices), self.indexing.shape(op.source)
        fill = self._value(self.frame.scalars[yielded(op.region.block)[0]], elements.element_of(op.source.type))
        if 0 in inside:
            return fill
        # Even a load that is wholly masked off is very slow where no page is mapped, so its address stays inside.
        safe = tuple(
            index if condition == 1 or self.varies(index) else dims.clamp(index, 0, size - 1)
            for index, size, condition in zip(indices, shape, inside)
        )
        conditions = tuple(condition for condition in inside if condition != 1)
        clamped = [c for c, size in zip(inside, shape) if not self.varies(c) and dims.bounds(size)[0] > 0]
        unmasked = [] if self.frame.target.has("avx512f") else clamped
        masks = tuple(condition for condition in conditions if condition not in unmasked)
        found, source = self.element(op.source, safe, (*guards, *masks)), self.kernel.source(op.source, indices)
        is_zero = source and not source.fills and fill is literal(0, fill.type) and masks == conditions
        return (
            found
            if is_zero or not conditions
            else Scalar(self._all(conditions)).where(Scalar(found), Scalar(fill)).value
        )

    def iteration(
        self, nest: Nest, point: Shape, so_far: Sequence[SSAValue] | None, guards: Shape = ()
    ) -> list[SSAValue]:
        """One iteration of a structured op's body. `so_far` stands for its outputs, if it is a reduction."""
        block, known = nest.op.body.block, dict[SSAValue, Any](self.frame.scalars)
        for at, (argument, operand) in enumerate(zip(block.args, nest.op.operands)):
            if so_far is not None and at >= len(nest.inputs):
                known[argument] = so_far[at - len(nest.inputs)]
            elif nest.reads(at):
                is_scalar = not is_tensor(operand)
                known[argument] = (
                    known[operand] if is_scalar else self.element(operand, nest.indices(at, point), guards)
                )
        *body, terminator = block.ops
        for op in body:
            if isinstance(op, IndexOp):
                known[op.result] = point[op.dim.value.data]
            elif isinstance(op, tensor.ExtractOp):
                indices = tuple(self._dim(known[index]) for index in op.indices)
                known[op.result] = self.element(op.tensor, indices, guards)
            else:
                known.update(zip(op.results, self._apply(op, [known[operand] for operand in op.operands])))
        return [self._value(known[value], value.type) for value in terminator.operands]

    def _apply(self, op: Operation, operands: list[Any]) -> Sequence[SSAValue | Dim]:
        rule = None if any(isinstance(operand, SSAValue) for operand in operands) else size_rule(op)
        if rule and (size := rule(*operands)) is not None:
            return [size]
        values = in_lanes(*(self._value(found, old.type) for found, old in zip(operands, op.operands)))
        types = [shaped_like(values[0].type, r.type) if values else r.type for r in op.results]
        return current().emit(type(op), values, *types, **op.properties).results

    def _dim(self, found: SSAValue | Dim) -> Dim:
        if not isinstance(found, SSAValue):
            return found
        symbol = Symbol("index", dims.INT64_MIN, dims.INT64_MAX, source=found)
        if isinstance(found.type, VectorType):
            self._varying[symbol] = found
        return symbol.dim

    def _value(self, found: SSAValue | Dim, of_type: Attribute) -> SSAValue:
        if isinstance(found, SSAValue):
            return found
        return self._condition(found).value if of_type == i1 else self._index(found).value

    def varies(self, dim: Dim) -> bool:
        return not dims.symbols(dim).isdisjoint(self._varying)

    def _split(self, dim: Dim) -> tuple[Dim, Dim]:
        """The part of an index that is the same in every lane, and the rest."""
        varying = dims.from_terms({m: c for m, c in dims.terms(dim).items() if self.varies(dims.from_terms({m: 1}))})
        return dim - varying, varying

    def _constants(self, values: Sequence[Any], element: Attribute) -> SSAValue:
        array = np.array(values, elements.dtype_of(element))
        return current().constant(elements.dense(array, self.vector_of(element)))

    def _by_lane(self, dim: Dim) -> list[Dim] | None:
        if dims.symbols(dim) != {self.lanes.symbol}:
            return None
        return [dims.substitute(dim, {self.lanes.symbol: lane}) for lane in range(self.lanes.count)]

    def _index(self, dim: Dim) -> Scalar:
        if not self.varies(dim):
            return Scalar(current().index(dim))
        if (values := self._by_lane(dim)) is not None:
            return Scalar(self._constants(values, INDEX))
        if dim not in self._known:
            self._known[dim] = self._varying_index(dim).value
        return Scalar(self._known[dim])

    def _varying_index(self, dim: Dim) -> Scalar:
        same, varying = self._split(dim)
        if same != 0:
            return self._index(varying) + self._index(same)
        if (atom := dims.as_atom(dim)) is None:
            if len(terms := dims.ordered_terms(dim)) > 1:
                return reduce(operator.add, (self._index(dims.from_terms({m: c})) for m, c in terms))
            ((monomial, coefficient),) = terms
            factor = next(found.dim for found in monomial if self.varies(found.dim))
            others = list(monomial)
            others.remove(dims.as_atom(factor))  # type: ignore[arg-type]
            return self._index(factor) * self._index(dims.from_terms({tuple(others): coefficient}))
        if isinstance(atom, Symbol):
            return Scalar(self._varying[atom])  # type: ignore[arg-type]
        assert isinstance(atom, dims.Call)
        match atom.kind, atom.args:
            case "floordiv", (a, b):
                operands = in_lanes(self._index(a).value, self._index(dims.maximum(b, 1)).value)
                kind = arith.DivUIOp if dims.bounds(a)[0] >= 0 else arith.FloorDivSIOp
                return Scalar(current().value(kind, operands, operands[0].type))
            case "min" | "max", (a, b):
                return (Scalar.minimum if atom.kind == "min" else Scalar.maximum)(self._index(a), self._index(b))
            case "where", (condition, a, b):
                return self._condition(condition).where(self._index(a), self._index(b))
            case "broadcast", (first, *rest):
                return self._index(first).eq(1).where(self._index(dims.broadcast(*rest)), self._index(first))
        return self._condition(dim).where(self._index(1), 0)

    def _condition(self, dim: Dim) -> Scalar:
        if not self.varies(dim):
            return Scalar(current().condition(dim))
        if (values := self._by_lane(dim)) is not None:
            return Scalar(self._constants(values, i1))
        for kind, compare in (("non_negative", operator.ge), ("is_zero", Scalar.eq)):
            for difference in dims.arguments(dim, kind):
                same, varying = self._split(difference)
                return compare(self._index(varying), self._index(-same))
        if (both := dims.arguments(dim, "where")) and both[2] == 0:
            return self._condition(both[0]) & self._condition(both[1])
        return self._index(dim).ne(0)

    def _all(self, conditions: Sequence[Dim]) -> SSAValue:
        # Conditions are joined from the outermost loop inwards, so that each step can be hoisted.
        same = sorted((c for c in conditions if not self.varies(c)), key=current().depth_of_dim)
        parts = [self._condition(c) for c in (dims.all_of(*same), *filter(self.varies, conditions)) if c != 1]
        return reduce(operator.and_, parts).value if parts else current().condition(1)

    def mask(self, guards: Shape = ()) -> SSAValue | None:
        """The lanes that are active and where the guards hold; None if that is all of them."""
        if not guards and self.active == self.lanes.count:
            return None
        if ("mask", guards) not in self._known:
            builder, of_type = current(), self.vector_of(i1)
            parts = [splat(self._all(guards), of_type)] if guards else []
            if self.active != self.lanes.count:
                parts.append(builder.value(vector.CreateMaskOp, (builder.index(self.active),), of_type))
            self._known["mask", guards] = reduce(operator.and_, map(Scalar, parts)).value
        return self._known["mask", guards]

    def _scattered(self, offset: Dim, guards: Shape) -> tuple[SSAValue, SSAValue, SSAValue]:
        """The base, the offsets from it and the mask of a gather or a scatter."""
        same, varying = self._split(offset)
        values = self._by_lane(varying)
        if values is not None and all(abs(value) < 2**31 for value in values):  # type: ignore[arg-type]
            offsets = self._constants(values, i32)
        else:
            offsets = splat(self._index(varying).value, self.vector_of(INDEX))
        return current().index(same), offsets, self.mask(guards) or literal(1, self.vector_of(i1))

    def _is_contiguous(self, offset: Dim) -> bool:
        return self.lanes.count > 1 and self._split(offset)[1] == self.lanes.index

    def load(self, memory: SSAValue, offset: Dim, guards: Shape = ()) -> SSAValue:
        builder, element = current(), elements.element_of(memory.type)
        if not self.varies(offset) and not any(map(self.varies, guards)):
            holds = dims.all_of(*guards)
            return builder.branch(holds, lambda: [load(memory, offset)], lambda: [literal(0, element)])[0]
        of_type, first = self.vector_of(element), offset - self.lanes.index
        if not self._is_contiguous(offset):
            return builder.value(GatherOp, (memory, *self._scattered(offset, guards), literal(0, of_type)), of_type)
        if (mask := self.mask(guards)) is None:
            return load_vector(memory, first, self.lanes.count)
        return builder.value(vector.MaskedLoadOp, (memory, builder.index(first), mask, literal(0, of_type)), of_type)

    def store(self, value: SSAValue, memory: SSAValue, offset: Dim) -> None:
        builder = current()
        if not self.varies(offset) and not isinstance(value.type, VectorType):
            builder.emit(memref.StoreOp, (value, memory, builder.index(offset)))
            return
        value, first = splat(value, self.vector_of(i1)), offset - self.lanes.index
        if not self._is_contiguous(offset):
            builder.emit(ScatterOp, (memory, *self._scattered(offset, ()), value))
        elif (mask := self.mask()) is None:
            store_vector(value, memory, first)
        else:
            builder.emit(vector.MaskedStoreOp, (memory, builder.index(first), mask, value))
