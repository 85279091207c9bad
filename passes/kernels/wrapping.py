"""Putting ops into a `kernel.fused`, and finding kernels again."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects.core.walking import all_ops, block_arguments
from unspool.dialects.kernel import FusedOp, RowsOp, YieldOp
from unspool.passes.analysis.shapes import yielded
from unspool.passes.rewriting.dead_code import erase


def blocks_of(op: Operation) -> list[Block]:
    """The blocks in which kernels can stand: those of a function, or of its control flow."""
    if op.name.startswith(("linalg.", "tensor.", "kernel.")):
        return []
    return [block for region in op.regions for block in region.blocks]


def statements_in(root: Operation) -> Iterator[Operation]:
    """The ops of a function and of its control flow, in order. The one that was just given may be replaced."""
    for block in blocks_of(root):
        for op in list(block.ops):
            yield op
            if op.regions:
                yield from statements_in(op)


def kernels_in(root: Operation) -> list[FusedOp]:
    """The kernels that are in no group of rows."""
    return [op for op in statements_in(root) if isinstance(op, FusedOp)]


def kernels_and_groups_in(root: Operation) -> list[FusedOp | RowsOp]:
    return [op for op in statements_in(root) if isinstance(op, FusedOp | RowsOp)]


class _OpenKernel:
    """A kernel under construction. What its ops use from outside becomes an argument when it is first met."""

    def __init__(self, replaced: Mapping[SSAValue, SSAValue]) -> None:
        self.block = Block()
        self.operands: list[SSAValue] = []
        self.inside: dict[SSAValue, SSAValue] = {}
        self._replaced = replaced

    def bring_in(self, value: SSAValue, *, lists_sizes: bool = False) -> SSAValue:
        if value in self.inside:
            return self.inside[value]
        source = value.owner
        is_literal = isinstance(source, arith.ConstantOp) and not isinstance(value.type, TensorType)
        if isinstance(source, arith.ConstantOp | tensor.FromElementsOp) and (is_literal or lists_sizes):
            # These are part of what the kernel is, and not data that it reads.
            operands = {operand: self.bring_in(operand) for operand in source.operands}
            self.block.add_op(copy := source.clone(operands))
            if not is_literal:
                return copy.results[0]  # Another op may read the same list as data.
            self.inside[value] = copy.results[0]
        else:
            self.operands.append(self._replaced.get(value, value))
            self.inside[value] = self.block.insert_arg(value.type, len(self.block.args))
            self.inside[value].name_hint = value.name_hint
        return self.inside[value]

    def add(self, op: Operation, *, move: bool) -> None:
        if move:
            op.detach()
        own = op if move else op.clone()
        local = set(block_arguments(own))
        for inner in all_ops(own):
            is_reshape = isinstance(inner, tensor.ReshapeOp)
            for position, value in enumerate(inner.operands):
                if value not in local:
                    found = self.bring_in(value, lists_sizes=is_reshape and position == 1)
                    if found is not value:
                        inner.operands[position] = found
            if inner is not own:
                local.update(inner.results)
                local.update(block_arguments(inner))
        self.block.add_op(own)
        self.inside.update(zip(op.results, own.results))


def wrap(
    ops: Sequence[Operation],
    results: Sequence[SSAValue],
    *,
    moved: Container[Operation] = (),
    replaced: Mapping[SSAValue, SSAValue] | None = None,
) -> FusedOp:
    """A kernel, not yet inserted, that computes `results` by `ops`. Those that are not `moved` into it are copied.

    `replaced` gives what to take as an input in place of a value that the ops use.
    """
    kernel = _OpenKernel(replaced or {})
    for op in ops:
        kernel.add(op, move=op in moved)
    kernel.block.add_op(YieldOp(*map(kernel.bring_in, results)))
    types = [result.type for result in results]
    return FusedOp.create(operands=kernel.operands, result_types=types, regions=[Region(kernel.block)])


def inline(op: Operation, arguments: Sequence[SSAValue] = ()) -> list[SSAValue]:
    """Move the ops of a region of one block in front of its op, and return what it yielded."""
    block = op.regions[0].block
    for argument, value in zip(block.args, arguments):
        argument.replace_all_uses_with(value)
    results = list(yielded(block))
    assert block.last_op is not None
    erase(block.last_op)
    for inner in list(block.ops):
        inner.detach()
        Rewriter.insert_op(inner, InsertPoint.before(op))
    return results


def replace(op: Operation, values: Sequence[SSAValue]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    erase(op)
