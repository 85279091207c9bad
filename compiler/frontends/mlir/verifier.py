"""Finds the first invalid op of a module.

xDSL's own `verify` prints the whole module, weights included, into its exception, and lets a value be used before
it is defined. This walk runs the same verifiers of the ops, and checks the structure itself.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg.ops import GenericOp, YieldOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl.dominance import DominanceInfo
from xdsl.traits import IsTerminator, NoTerminator

from unspool.dialects.core.errors import Diagnostic

_SELF_CONTAINED = ("arith", "math", "onnx", "torch")
"""The dialects whose verifiers read only the types and attributes of an op, unless it has regions or ends one."""


def first_fault(module: ModuleOp) -> Diagnostic | None:
    return _Verifier().check(module)


def _fault(op: Operation, reason: str) -> Diagnostic:
    return Diagnostic(op, f"'{op.name}' op {reason}")


@cache
def _is_self_contained(kind: type[Operation]) -> bool:
    return kind.name.partition(".")[0] in _SELF_CONTAINED and not kind.has_trait(IsTerminator)


def _types(values: Iterable[SSAValue]) -> tuple[int, ...]:
    """By their identity, which is quick to compare. The parser shares the types that are spelled alike."""
    return tuple([id(value.type) for value in values])


def _form(op: Operation) -> Hashable | None:
    """All that the op's verifier reads, if that is known."""
    if op.successors:
        return None
    around: object = None
    if isinstance(op, GenericOp) and len(op.regions) == 1 and len(op.regions[0].blocks) == 1:
        body = op.regions[0].block
        around = _types(body.args), _types(body.last_op.operands if body.last_op else ())
    elif op.regions:
        return None
    elif isinstance(op, YieldOp):
        around = getattr(op.parent_op(), "name", None), op.next_op is None
    elif not _is_self_contained(type(op)):
        return None
    elif op.name.startswith("onnx."):
        around = op.parent  # Its opset is that of the ops around it.
    attributes = [(name, id(found)) for name, found in op.attributes.items()]
    return type(op), around, _types(op.operands), _types(op.results), *attributes, *op.properties.items()


def _definitions(block: Block) -> list[SSAValue]:
    return [*block.args, *(result for op in block.ops for result in op.results)]


def _passed_on(op: Operation) -> list[tuple[Block, tuple[SSAValue, ...]]]:
    """The values that a branch gives each of its successors."""
    from xdsl.dialects import cf  # Most texts have no branch, and need not wait for this.

    if isinstance(op, cf.BranchOp):
        return [(op.successor, op.arguments)]
    if isinstance(op, cf.ConditionalBranchOp):
        return [(op.then_block, op.then_arguments), (op.else_block, op.else_arguments)]
    return []


def _check_branch(op: Operation) -> Diagnostic | None:
    region = op.parent_region()
    for successor in op.successors:
        if region is None or successor.parent is not region or successor is region.first_block:
            return _fault(op, "branches to an entry block, or out of its region")
    for successor, values in _passed_on(op):
        if tuple(value.type for value in values) != successor.arg_types:
            return _fault(op, "passes values whose types are not those of the block's arguments")
    return None


class _Verifier:
    def __init__(self) -> None:
        self._visible: set[SSAValue] = set()
        self._valid_forms: set[Hashable] = set()

    def check(self, op: Operation) -> Diagnostic | None:
        for position, operand in enumerate(op.operands):
            if operand not in self._visible:
                return _fault(op, f"uses operand #{position} where it is not defined")
        for region in op.regions:
            if (fault := self._check_region(op, region)) is not None:
                return fault
        form = _form(op)
        if form is not None and form in self._valid_forms:
            return None
        try:
            op.verify_()
        except Exception as error:  # A verifier that trips over a malformed op has found it invalid.
            return _fault(op, f"does not verify: {error}")
        self._valid_forms.add(form)
        return _check_branch(op) if op.successors else None

    def _check_region(self, owner: Operation, region: Region) -> Diagnostic | None:
        blocks = list(region.blocks)
        if len(blocks) == 1:
            return self._check_block(owner, blocks[0], needs_terminator=not owner.has_trait(NoTerminator))
        for end in filter(None, (block.last_op for block in blocks)):
            if any(successor.parent is not region for successor in end.successors):
                return _fault(end, "branches out of its region")
        dominance = DominanceInfo(region)
        for block in blocks:
            earlier = [other for other in blocks if dominance.strictly_dominates(other, block)]
            defined = [value for other in earlier for value in _definitions(other)]
            self._visible.update(defined)
            if (fault := self._check_block(owner, block, needs_terminator=True)) is not None:
                return fault
            self._visible.difference_update(defined)
        return None

    def _check_block(self, owner: Operation, block: Block, *, needs_terminator: bool) -> Diagnostic | None:
        defined: list[SSAValue] = list(block.args)
        self._visible.update(defined)
        for op in block.ops:
            if (fault := self.check(op)) is not None:
                return fault
            self._visible.update(op.results)
            defined += op.results
        if needs_terminator and (block.last_op is None or not block.last_op.has_trait(IsTerminator)):
            return _fault(owner, "has a block that does not end in a terminator")
        self._visible.difference_update(defined)
        return None
