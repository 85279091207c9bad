"""The ops that go to one side together.

An op between `dequantize` and `quantize` stands for one on integers, so the three are a unit. A dequantised weight is
a unit with the op that reads it. A `dequantize` that several units read is copied for each.
"""

from __future__ import annotations

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.passes.partitioning.graph import does_work, is_copied
from unspool.passes.rewriting.dead_code import remove_dead_code

_LONGEST_GROUP = 8
"""A layer with its bias and its activation has fewer ops. A longer stretch is meant to be computed in floats."""


def _is(op: Operation | Block, torch_name: str, op_type: str) -> bool:
    return getattr(op, "name", None) == f"torch.{torch_name}" or getattr(op, "op_type", None) == op_type


def _dequantizes(op: Operation | Block) -> bool:
    return _is(op, "dequantize", "DequantizeLinear")


def _is_constant(value: SSAValue) -> bool:
    return isinstance(value.owner, Operation) and is_copied(value.owner) and not value.owner.operands


def _own_copies(reader: Operation, *, of_weights: bool) -> list[Operation]:
    """A copy of each `dequantize` that `reader` reads, for it alone."""
    copies = []
    for position, value in enumerate(reader.operands):
        shared = value.owner
        if (
            isinstance(shared, Operation)
            and _dequantizes(shared)
            and all(map(_is_constant, shared.operands)) == of_weights
        ):
            copies.append(shared.clone())
            Rewriter.insert_op(copies[-1], InsertPoint.before(reader))
            reader.operands[position] = copies[-1].results[0]
    return copies


def _floats_before(quantize: Operation) -> list[Operation]:
    """`quantize` and the ops back to the `dequantize` ops that it comes from. Nothing, if it has another source."""
    members = [quantize]
    for member in members:
        for value in member.operands:
            source = value.owner
            if _dequantizes(source) or (isinstance(source, Operation) and is_copied(source)) or source in members:
                continue
            if not isinstance(source, Operation) or source.regions or len(members) > _LONGEST_GROUP:
                return []
            members.append(source)
    readers = (use.operation for member in members[1:] for result in member.results for use in result.uses)
    is_closed = all(reader in members for reader in readers)
    starts_quantized = any(_dequantizes(value.owner) for member in members for value in member.operands)
    return members if is_closed and starts_quantized else []


def form_units(function: func.FuncOp) -> dict[Operation, list[Operation]]:
    """By the last op of each, in order. Every op that does work is in one."""
    units: dict[Operation, list[Operation]] = {}
    taken: set[Operation] = set()
    for op in reversed(list(function.body.block.ops)[:-1]):
        if op in taken or not does_work(op):
            continue
        group = _floats_before(op) if _is(op, "quantize", "QuantizeLinear") else []
        copies = [copy for member in group for copy in _own_copies(member, of_weights=False)]
        copies += [copy for member in group or [op] for copy in _own_copies(member, of_weights=True)]
        units[op] = [*copies, *(group or [op])]
        taken.update(units[op])
    remove_dead_code(function)
    return {last: members for last, members in reversed(units.items()) if last.parent is not None}
