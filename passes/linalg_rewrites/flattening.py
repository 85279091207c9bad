"""Undoes the flattening of leading axes that `linalg.matmul` and `linalg.batch_matmul` force on their operands.

    %rows = tensor.collapse_shape %x [[0, 1], [2]]
    %flat = linalg.matmul ins(%rows, %w)                 =>    %y = linalg.generic ins(%x, %w), with one more loop
    %y = tensor.expand_shape %flat [[0, 1], [2]]

A kernel would have to divide its index to read through the first reshape, and could not fuse past the second.
"""

from __future__ import annotations

from xdsl.dialects import tensor
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.ops import FillOp, IndexOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineDimExpr, AffineExpr, AffineMap

from unspool.dialects.core import dims
from unspool.dialects.core.builder import integer
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import require
from unspool.passes.linalg_rewrites.editing import RESHAPES, Editor, is_constant
from unspool.passes.linalg_rewrites.generics import Access, accesses, rebuilt, reduced_loops

_MOST_OPS = 32
"""Between two reshapes. A softmax takes about eight; the limit keeps the search linear."""


def _first_loop(op: LinalgStructuredOperation) -> int:
    """The loop over the first axis of the results. It must be the first axis of every operand that has it."""
    found = accesses(op)
    loop = next(iter(found[-1].loops), None)
    require(loop is not None and not reduced_loops(op)[loop], "no loop runs over its first axis")
    assert loop is not None
    indices = [index for access in found for index in access.indexing.results]
    require(not any(isinstance(index, AffineBinaryOpExpr) for index in indices), "it reads through a window")
    require(all(loop not in access.loops[1:] for access in found), "an operand has that axis elsewhere")
    require(all(access.loops[:1] == [loop] for access in found[len(op.inputs) :]), "its results differ in shape")
    require(all(index.dim.value.data != loop for index in _index_ops(op)), "it computes with that index")
    return loop


def _index_ops(op: Operation) -> list[IndexOp]:
    return [inner for inner in op.walk() if isinstance(inner, IndexOp)]


class _Stretch:
    """Ops whose first axis stands for the axes `sizes`, between the reshapes that join and that split those."""

    def __init__(self, editor: Editor, last: Operation, sizes: Shape) -> None:
        self._editor = editor
        self._sizes = sizes
        self.ops: dict[Operation, None] = {}
        pending = [last]
        while pending:
            if (op := pending.pop()) not in self.ops:
                self.ops[op] = None
                require(len(self.ops) <= _MOST_OPS, "too many ops lie between the reshapes")
                pending += self._neighbours(op)

    def _is_split(self, value: SSAValue) -> bool:
        return self._editor.shape(value)[: len(self._sizes)] == self._sizes

    def _is_joined(self, value: SSAValue) -> bool:
        return self._editor.shape(value)[:1] == (dims.product(self._sizes),)

    def _neighbours(self, op: Operation) -> list[Operation]:
        """The ops that must change with `op`."""
        if isinstance(op, RESHAPES):
            require(self._is_joined(op.operands[0]) and self._is_joined(op.results[0]), "it is reshaped otherwise")
            operands = [op.operands[0]]
        else:
            require(isinstance(op, LinalgStructuredOperation) and op.results, "another kind of op has it flattened")
            assert isinstance(op, LinalgStructuredOperation)
            loop = _first_loop(op)
            operands = [access.value for access in accesses(op) if loop in access.loops]

        found = []
        for value in operands:
            if not self._comes_split(value):
                require(isinstance(value.owner, Operation), "it is an argument")
                found.append(value.owner)
        for result in op.results:
            users = (use.operation for use in result.uses)
            found += [user for user in users if not self._leaves(result, user)]
        return found  # type: ignore[return-value]

    def _comes_split(self, value: SSAValue) -> bool:
        op = value.owner
        if isinstance(op, RESHAPES):
            source = op.operands[0]
            return self._is_split(source) or not self._is_joined(source)
        return isinstance(op, tensor.EmptyOp | FillOp) or is_constant(value)

    def _leaves(self, value: SSAValue, user: Operation) -> bool:
        if isinstance(user, LinalgStructuredOperation):
            loops = [access.loops[:1] for access in accesses(user) if access.value is value]
            require(all(own == [_first_loop(user)] for own in loops), "a reader takes it along another loop")
        return isinstance(user, tensor.DimOp) or (isinstance(user, RESHAPES) and self._is_split(user.results[0]))

    def split(self) -> None:
        editor = self._editor
        for op in _in_order(self.ops):
            editor.builder.forget()
            editor.builder.before(op)
            if isinstance(op, LinalgStructuredOperation):
                shapes = [editor.shape(result) for result in op.results]
                results = self._split_structured(op).results
                for result, shape in zip(results, shapes):
                    editor.analysis.record_shape(result, (*self._sizes, *shape[1:]))
                editor.replace_op(op, [editor.reshaped(result, shape) for result, shape in zip(results, shapes)])

    def _split_structured(self, op: LinalgStructuredOperation) -> Operation:
        loop = _first_loop(op)
        added = len(self._sizes) - 1
        reduces = reduced_loops(op)

        def renumbered(index: AffineExpr) -> list[AffineExpr]:
            if not isinstance(index, AffineDimExpr) or index.position < loop:
                return [index]
            first = index.position if index.position == loop else index.position + added
            return [AffineDimExpr(position) for position in range(first, index.position + added + 1)]

        operands = []
        for access in accesses(op):
            value = access.value
            if loop in access.loops:
                value = self._editor.reshaped(value, (*self._sizes, *self._editor.shape(value)[1:]))
            indices = tuple(new for index in access.indexing.results for new in renumbered(index))
            operands.append(Access(value, AffineMap(len(reduces) + added, 0, indices)))
        for index in _index_ops(op):
            if index.dim.value.data > loop:
                index.dim = integer(index.dim.value.data + added)
        return rebuilt(op, operands, [*reduces[:loop], *[False] * added, *reduces[loop:]])


def _in_order(ops: dict[Operation, None]) -> list[Operation]:
    """Each op after those that make its operands."""
    ordered: dict[Operation, None] = {}

    def visit(op: object) -> None:
        if isinstance(op, Operation) and op in ops and op not in ordered:
            for value in op.operands:
                visit(value.owner)
            ordered[op] = None

    for op in ops:
        visit(op)
    return list(ordered)


def unflatten(editor: Editor, op: Operation) -> None:
    """At a reshape that splits the first axis of a structured op's result."""
    if not isinstance(op, RESHAPES) or not isinstance(last := op.operands[0].owner, LinalgStructuredOperation):
        return
    flat = editor.shape(op.operands[0])
    shape = editor.shape(op.results[0])
    count = len(shape) - len(flat) + 1
    if flat and count > 1 and shape[count:] == flat[1:] and dims.product(shape[:count]) == flat[0] and 0 not in shape:
        _Stretch(editor, last, shape[:count]).split()
        editor.builder.before(op)
        editor.replace_op(op, [editor.reshaped(op.operands[0], shape)])
