"""Ops on whole tensors, as `linalg.generic` or loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.dialects import arith, memref, tensor
from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Operation, SSAValue

from unspool.dialects.core.builder import INDEX, cast_to_shape, current
from unspool.dialects.core.errors import require
from unspool.dialects.repairs.memory_rules import may_be_equal, shape_of
from unspool.passes.linalg_rewrites.foreign.building import (
    Size,
    Values,
    empty,
    extract,
    generic,
    index,
    loops,
    position,
    sizes_of,
    splice,
    whole,
    with_element,
)
from unspool.passes.linalg_rewrites.foreign.detection import element_of
from unspool.passes.linalg_rewrites.foreign.rules import expands


def _mapped(op: Operation, kind: type[Operation]) -> Values:
    """Each result is a generic of its own, since only those of one result are fused."""
    tensors = list(dict.fromkeys(value for value in op.operands if isinstance(value.type, ShapedType)))
    are_alike = all(may_be_equal(shape_of(x), shape_of(tensors[0])) for x in (*tensors, *op.results))
    require(tensors and are_alike, "its operands and results differ in shape")
    types = [element_of(found) for found in op.result_types]

    def element(which: int, *elements: SSAValue) -> SSAValue:
        inside = dict(zip(tensors, elements))
        operands = [inside.get(value, value) for value in op.operands]
        return current().emit(kind, operands, *types, **op.properties).results[which]

    results = []
    for which, result in enumerate(op.results):
        blank = empty(with_element(tensors[0].type, types[which]), sizes_of(tensors[0]))
        results.append(cast_to_shape(generic(list(map(whole, tensors)), blank, partial(element, which)), result.type))
    return results


def elementwise(op: Operation) -> Values:
    """An op of `arith` or `math` on tensors."""
    return _mapped(op, type(op))


@expands("tensor.bitcast")
def bitcast(op: Operation) -> Values:
    return _mapped(op, arith.BitcastOp)


@expands("tensor.generate")
def generate(op: Any) -> Values:
    def element() -> SSAValue:
        return splice(op.body.block, [position(axis) for axis in range(len(shape_of(op.result)))]).operands[0]

    return [generic([], current().value(tensor.EmptyOp, op.sizes, op.result.type), element)]


class _Slices:
    """How the slices that a gather reads, or a scatter writes, lie in the whole tensor."""

    def __init__(self, full: SSAValue, indices: SSAValue, slices: SSAValue, axes: Sequence[int]) -> None:
        self._indices = indices
        self._axes = axes
        self._rank = len(shape_of(full))
        self._batch_rank = len(shape_of(indices)) - 1
        keeps_axes = len(shape_of(slices)) == self._batch_rank + self._rank
        self._own_axes = [axis for axis in range(self._rank) if keeps_axes or axis not in axes]
        inner = [1 if axis in axes else size for axis, size in enumerate(sizes_of(full))]
        self.sizes: list[Size] = [*sizes_of(indices)[:-1], *(inner[axis] for axis in self._own_axes)]

    def locate(self, point: Values) -> list[SSAValue]:
        """Where an element of the slices is in the whole tensor."""
        place = dict(zip(self._own_axes, point[self._batch_rank :]))
        for column, axis in enumerate(self._axes):
            entry = extract(self._indices, [*point[: self._batch_rank], index(column)])
            place[axis] = entry if entry.type == INDEX else current().value(arith.IndexCastOp, (entry,), INDEX)
        return [place[axis] for axis in range(self._rank)]


@expands("tensor.gather")
def gather(op: Any) -> Values:
    slices = _Slices(op.source, op.indices, op.result, op.gather_dims.get_values())

    def element() -> SSAValue:
        return extract(op.source, slices.locate([position(axis) for axis in range(len(slices.sizes))]))

    return [generic([], empty(op.result.type, slices.sizes), element)]


@expands("tensor.scatter")
def scatter(op: Any) -> Values:
    slices = _Slices(op.dest, op.indices, op.source, op.scatter_dims.get_values())

    def iteration(point: Values, so_far: Values) -> Values:
        operands = [extract(op.source, point), *so_far, *slices.locate(point)]
        return current().emit(tensor.InsertOp, operands, op.result.type).results

    return loops([(0, size, 1) for size in slices.sizes], [op.dest], iteration)


@expands("tensor.rank", "memref.rank")
def rank(op: Operation) -> Values:
    require(isinstance(op.operands[0].type, ShapedType), "the rank is not known")
    return [index(len(shape_of(op.operands[0])))]


@expands("memref.assume_alignment")
def assumption(op: memref.AssumeAlignmentOp) -> Values:
    return [op.memref]
