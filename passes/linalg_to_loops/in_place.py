"""The `update-in-place` pass: a result that starts as a copy of an argument becomes that argument, if the caller asks.

func.func @main(%cache) -> ({unspool.over = "cache"})          func.func @main(%cache) -> ({unspool.over = "cache"})
  %y = memref.alloc()                                            memref.store %new, %cache[%i]
  memref.copy %cache, %y                                  =>     return %cache
  memref.store %new, %y[%i]
  return %y
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.traits import IsTerminator

from unspool.dialects.core import provenance, signature
from unspool.dialects.core.builder import ASSUMPTION
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.analysis.shapes import yielded
from unspool.passes.linalg_to_loops.buffers import SAME_ADDRESS, viewed
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.rewriting.remarks import Topic, remark

_ANEW = "the output is computed anew, so it is copied over its input afterwards"


@dataclass(frozen=True)
class UpdateInPlace(ModulePass):
    """Update an argument itself, not a copy, for a result whose `unspool.over` names it.

    Nothing may read the argument after the copy. The result is marked `unspool.updates`, for the entry point.
    """

    name = "update-in-place"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function = signature.main_function(op)
        if updated := _update_in_place(function):
            signature.mark_updated(function, updated)


def _update_in_place(function: func.FuncOp) -> list[int]:
    """The positions of the results that now are arguments."""
    done = signature.updated(function)
    allowed = {result: argument for result, argument in signature.overwritable(function).items() if result not in done}
    if not allowed:
        return []
    body = _Body(function)
    outputs = signature.outputs(function)
    updated = []
    for result, argument in allowed.items():
        try:
            body.update(body.end.operands[result], function.args[argument])
        except Refusal as refusal:
            remark(provenance.node_location(outputs[result].name, "output"), Topic.LAYOUT, str(refusal))
        else:
            updated.append(result)
    return updated


class _Body:
    def __init__(self, function: func.FuncOp) -> None:
        self._block = function.body.block
        *_, self.end = self._block.ops
        self._steps = {inner: step for step, op in enumerate(self._block.ops) for inner in op.walk()}
        """For each op: the position of the op of the function's own block that it is, or is in."""
        self._order = {op: position for position, op in enumerate(self._steps)}
        self._assumptions = [op for op in self._steps if ASSUMPTION in op.attributes]

    def update(self, result: SSAValue, argument: SSAValue) -> None:
        fresh = viewed(result)
        if isinstance(choice := fresh.owner, scf.IfOp) and choice.parent is self._block and len(choice.results) == 1:
            self._update_chosen(choice, argument)
            return
        copy = self._first_copy(fresh)
        require(copy.parent is self._block and viewed(copy.source) is argument, _ANEW)
        self._require_unread_after(copy, argument)
        self._check_assumptions_before(copy)
        source = copy.source
        erase(copy)
        _replace_allocation(fresh, source)

    def _update_chosen(self, choice: scf.IfOp, argument: SSAValue) -> None:
        """State that may be absent starts as a copy of the argument, or else as its first value."""
        kept, begun = (yielded(region.block)[0] for region in choice.regions)
        copy = self._first_copy(kept)
        require(copy.source is argument and copy.parent_op() is choice, _ANEW)
        has_fixed_size = isinstance(begun.owner, memref.AllocOp) and not begun.owner.operands
        require(has_fixed_size and begun.owner.parent_op() is choice and begun.type == argument.type, _ANEW)
        self._require_unread_after(copy, argument)
        self._check_assumptions_before(choice)
        erase(copy)
        for fresh in (kept, begun):
            _replace_allocation(fresh, argument)
        choice.results[0].replace_all_uses_with(argument)

    def _first_copy(self, fresh: SSAValue) -> memref.CopyOp:
        """The copy that fills an allocation, before anything else uses it."""
        require(isinstance(fresh.owner, memref.AllocOp), _ANEW)
        first = min((use.operation for use in fresh.uses), key=self._order.__getitem__)
        if not isinstance(first, memref.CopyOp) or first.destination is not fresh or first.source.type != fresh.type:
            raise Refusal(_ANEW)
        return first

    def _require_unread_after(self, copy: Operation, argument: SSAValue) -> None:
        for access in _accesses(argument):
            is_over = access is copy or (self._steps[access] < self._steps[copy] and not _passes_on(access))
            require(is_over, "the input is read again after its update, so that works on a copy")

    def _check_assumptions_before(self, copy: Operation) -> None:
        """A call that fails one is repeated by another variant, which must find the input as it was."""
        late = [op for op in self._assumptions if self._steps[op] > self._steps[copy]]
        needed = set(late)
        pending = list(late)
        while pending:
            op = pending.pop()
            is_about_sizes = op in late or isinstance(op, memref.DimOp) or op.name.startswith("arith.")
            require(is_about_sizes and op.parent is self._block, "a later check may need the call to be repeated")
            makers = {value.owner for value in op.operands if isinstance(value.owner, Operation)}
            pending += (maker for maker in makers - needed if self._steps[maker] > self._steps[copy])
            needed.update(pending)
        for op in [op for op in self._block.ops if op in needed] if needed else ():
            op.detach()
            self._block.insert_op_before(op, copy)
            self._steps[op] = self._steps[copy]


def _replace_allocation(fresh: SSAValue, memory: SSAValue) -> None:
    fresh.replace_all_uses_with(memory)
    assert isinstance(fresh.owner, Operation)
    erase(fresh.owner)


def _accesses(buffer: SSAValue) -> Iterator[Operation]:
    """The ops that use its elements, through any view."""
    for use in buffer.uses:
        if isinstance(use.operation, SAME_ADDRESS):
            yield from _accesses(use.operation.results[0])
        elif not isinstance(use.operation, memref.DimOp):
            yield use.operation


def _passes_on(op: Operation) -> bool:
    """Whether the op may give its operands another name."""
    return op.has_trait(IsTerminator) or any(isinstance(found, MemRefType) for found in op.result_types)
