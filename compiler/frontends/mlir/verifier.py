"""Finds the first invalid op of a module.

xDSL's own `verify` prints the whole module, weights included, into its exception, and lets a value be used before
it is defined. This walk runs the same verifiers of the ops, and checks the structure itself.
"""

from __future__ import annotations

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator, NoTerminator

from unspool.dialects.core.errors import Diagnostic


def first_fault(module: ModuleOp) -> Diagnostic | None:
    return _check_op(module, set())


def _fault(op: Operation, reason: str) -> Diagnostic:
    return Diagnostic(op, f"'{op.name}' op {reason}")


def _check_op(op: Operation, visible: set[SSAValue]) -> Diagnostic | None:
    for position, operand in enumerate(op.operands):
        if operand not in visible:
            return _fault(op, f"uses operand #{position} where it is not defined")
    for region in op.regions:
        if (fault := _check_region(op, region, visible)) is not None:
            return fault
    try:
        op.verify_()
    except Exception as error:  # A verifier that trips over a malformed op has found it invalid.
        return _fault(op, f"does not verify: {error}")
    return None


def _definitions(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _check_region(owner: Operation, region: Region, visible: set[SSAValue]) -> Diagnostic | None:
    blocks = list(region.blocks)
    defined = [value for block in blocks for value in _definitions(block)]
    if len(blocks) > 1:
        # No stage has unstructured control flow, so the order of blocks is not checked.
        visible.update(defined)
    needs_terminator = len(blocks) > 1 or not owner.has_trait(NoTerminator)
    for block in blocks:
        visible.update(block.args)
        for op in block.ops:
            if (fault := _check_op(op, visible)) is not None:
                return fault
            visible.update(op.results)
        if needs_terminator and (block.last_op is None or not block.last_op.has_trait(IsTerminator)):
            return _fault(owner, "has a block that does not end in a terminator")
    visible.difference_update(defined)
    return None
