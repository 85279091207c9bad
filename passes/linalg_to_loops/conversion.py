"""The walk that gives every tensor of a function its buffer."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from xdsl.dialects import arith, func, memref, scf
from xdsl.dialects.builtin import (
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.rewriter import InsertPoint, Rewriter

from unspool.dialects import torch
from unspool.dialects.core.builder import Builder, current
from unspool.dialects.core.dims import Shape
from unspool.dialects.core.errors import Refusal, require
from unspool.passes.analysis.shapes import Analysis, yielded
from unspool.passes.linalg_to_loops.buffers import SAME_ADDRESS, buffer_type
from unspool.passes.linalg_to_loops.legality import rejection
from unspool.passes.linalg_to_loops.ownership import Buffer, Memory, Storage, is_shaped
from unspool.passes.linalg_to_loops.tensor_ops import RULES
from unspool.passes.rewriting.dead_code import erase
from unspool.passes.targets.processors import CACHE_LINE

CARRIERS = (scf.IfOp, scf.ForOp, scf.WhileOp)
TERMINATORS = (scf.YieldOp, scf.ConditionOp, func.ReturnOp)


class Constants:
    """One global for each distinct dense attribute."""

    def __init__(self, module: ModuleOp) -> None:
        self._module = module
        taken = {op.get_attr_or_prop("sym_name") for op in module.ops}
        names = (StringAttr(f"constant_{number}") for number in itertools.count())
        self._names = (name for name in names if name not in taken)
        self._globals: dict[Attribute, memref.GlobalOp] = {}
        self._reads: list[tuple[Operation, memref.GlobalOp]] = []

    def get(self, op: arith.ConstantOp) -> SSAValue:
        of_type = buffer_type(op.result.type)
        found = self._globals.get(op.value)
        if found is None:
            found = memref.GlobalOp.get(next(self._names), of_type, op.value, constant=UnitAttr(), alignment=CACHE_LINE)
            found.location = op.location
            self._globals[op.value] = found
        read = current().emit(memref.GetGlobalOp, (), of_type, name=SymbolRefAttr(found.sym_name))
        self._reads.append((read, found))
        return read.memref

    def define_used(self) -> None:
        used = dict.fromkeys(found for read, found in self._reads if self._module.is_ancestor(read))
        Rewriter.insert_op(list(used), InsertPoint.at_start(self._module.body.block))


def _visits_each_once(indexing: AffineMap, shape: Shape) -> bool:
    """Whether the iterations and the elements of an operand correspond one to one."""
    indices = [index for index, size in zip(indexing.results, shape) if (index, size) != (AffineConstantExpr(0), 1)]
    return len(indices) == indexing.num_dims and set(indices) == set(map(AffineDimExpr, range(indexing.num_dims)))


class Conversion:
    """Converts one function in one pass from its first op to its last."""

    def __init__(self, function: func.FuncOp, constants: Constants) -> None:
        self._body = function.body.block
        self._constants = constants
        self._analysis = Analysis(function)
        self._memory = Memory(self._body)
        self._replaced: list[Operation] = []

    def run(self) -> None:
        with Builder():
            self._convert_block(self._body, owns_arguments=False)
        for op in self._replaced:
            # Until now, the ops that were still to be converted could look at their operands' definitions.
            op.drop_all_references()

    def _adopt(self, value: SSAValue, *, owned: bool = True) -> Buffer:
        return self._memory.adopt(value, self._analysis.shape(value), owned=owned)

    def _convert_block(self, block: Block, *, owns_arguments: bool = True, given: Sequence[Storage] = ()) -> None:
        """`given` is storage from outside that this block must free."""
        ops = list(block.ops)
        op = ops[0]
        try:
            self._memory.enter(op)
            self._adopt_arguments(block, owned=owns_arguments, given=given)
            for op, following in zip(ops, [*ops[1:], None]):
                if op.regions or op in self._memory.liveness.dying or type(op) in RULES:
                    self._convert(op)
                    self._free_after(op, following)
        except Refusal as refusal:
            raise rejection("cannot bufferize", [(op, str(refusal))]) from None

    def _adopt_arguments(self, block: Block, *, owned: bool, given: Sequence[Storage]) -> None:
        memory = self._memory
        arguments = list(filter(is_shaped, block.args))
        for argument in arguments:
            if block is not self._body:
                # The analysis would look for a carried shape through ops that are half converted.
                self._analysis.record(argument, torch.from_type(argument))
            memory.bind(argument, self._adopt(argument, owned=owned))
        unused = [argument for argument in arguments if argument not in memory.liveness.used[block]]
        memory.release(unused, given)

    def _free_after(self, op: Operation, following: Operation | None) -> None:
        """Free what `op` was the last to use. A terminator has nothing after it, so there it comes first."""
        memory = self._memory
        current().before(following or op)
        current().location = op.location
        memory.release(memory.liveness.dying.get(op, ()), memory.take_new())

    def _convert(self, op: Operation) -> None:
        memory = self._memory
        if not isinstance(op, CARRIERS):
            for region in op.regions:
                for block in region.blocks:
                    self._convert_block(block, owns_arguments=False)
        memory.enter(op)
        if isinstance(op, scf.IfOp):
            self._convert_if(op)
        elif isinstance(op, scf.ForOp | scf.WhileOp):
            self._convert_loop(op)
        elif isinstance(op, TERMINATORS):
            memory.hand_over()
        elif isinstance(op, LinalgStructuredOperation) and op.results:
            self._convert_structured(op)
        elif isinstance(op, arith.ConstantOp):
            memory.bind(op.result, self._adopt(self._constants.get(op), owned=False))
            self._discard(op)
        elif rule := RULES.get(type(op)):
            result = rule(op, memory, self._analysis)
            if isinstance(result, SSAValue):
                op.results[0].replace_all_uses_with(result)
            else:
                memory.bind(op.results[0], result)
            self._discard(op)
        else:
            self._keep(op)

    def _discard(self, op: Operation) -> None:
        op.detach()
        self._replaced.append(op)

    def _keep(self, op: Operation) -> None:
        """An op on memrefs, or a call: it stays, on the buffers of its operands."""
        memory = self._memory
        read = {value: memory.read(value) for value in op.operands if is_shaped(value)}
        source = next(iter(read.values()), None)
        if read:
            op.operands = [read[value].value if value in read else value for value in op.operands]
        for result in filter(is_shaped, op.results):
            if source is None or isinstance(op, func.CallOp):
                freed = any(isinstance(use.operation, memref.DeallocOp) for use in result.uses)
                owned = isinstance(op, memref.AllocOp | func.CallOp) and not freed
                memory.bind(result, self._adopt(result, owned=owned))
            else:
                require(isinstance(op, (*SAME_ADDRESS, memref.ViewOp)), "this op's result may alias any operand")
                base = source.base if isinstance(op, SAME_ADDRESS) else result
                memory.bind(result, Buffer(result, self._analysis.shape(result), source.storage, base))

    def _convert_structured(self, op: LinalgStructuredOperation) -> None:
        memory = self._memory
        count = len(op.inputs)
        operands = list(op.operands)
        maps = [indexing.data for indexing in op.get_indexing_maps()]
        inputs = [memory.read(value).value if is_shaped(value) else value for value in op.inputs]

        def in_step(value: SSAValue, indexing: AffineMap) -> Buffer | None:
            """The buffer of `value`, if each iteration reads only the element of it that it would write."""
            uses = sum(operand is value and own == indexing for operand, own in zip(operands, maps))
            return memory.overwritable(value, uses)

        def destination(initial: SSAValue, indexing: AffineMap, *, is_read: bool) -> Buffer:
            shape = memory.shape(initial)
            if not _visits_each_once(indexing, shape):
                return memory.update(initial)
            if is_read:
                return in_step(initial, indexing) or memory.copy(initial)
            # Every element is written and none is read, so an input that dies here serves as well.
            for value in (initial, *op.inputs):
                if buffer_type(value.type) == buffer_type(initial.type) and (spare := in_step(value, indexing)):
                    return spare
            return memory.allocate(initial, shape)

        outputs = []
        for position, result in enumerate(op.results, count):
            is_read = op.body.block.args[position].first_use is not None
            buffer = destination(operands[position], maps[position], is_read=is_read)
            # Binding the result keeps the buffer from being chosen for another one.
            memory.bind(result, buffer)
            outputs.append(buffer.value)
        self._rebuild(op, [*inputs, *outputs], op.results)

    def _convert_if(self, op: scf.IfOp) -> None:
        """Buffers that die in the `scf.if` are lent to each branch, which may then update them in place."""
        memory = self._memory
        branches = [block for region in op.regions for block in region.blocks]
        captured = memory.liveness.captured.get(op, ())
        expiring = {buffer.value: buffer for buffer in map(memory.expiring, captured) if buffer}
        # Without an else branch, nothing would free them when the condition is false.
        lent = [buffer.storage for buffer in expiring.values()] if len(branches) == 2 else []
        self._convert_branches(op, branches, {storage: storage.aliases for storage in lent})

        unchanged = {}
        for result, then, otherwise in zip(op.results, *map(yielded, branches)):
            if then is otherwise and then in expiring:
                unchanged[result] = expiring[then]
        if unchanged:
            for branch in branches:
                _stop_yielding(branch, op, unchanged)
        self._finish(op, op.operands, unchanged)

    def _convert_branches(self, op: scf.IfOp, branches: Sequence[Block], lent: dict[Storage, set[SSAValue]]) -> None:
        """`lent` has the aliases of each storage, as they are in front of the op."""
        memory = self._memory
        outer = memory.block
        frees: dict[Storage, list[Operation]] = {storage: [] for storage in lent}
        for branch in branches:
            for storage, aliases in lent.items():
                storage.give_to(branch, aliases & memory.liveness.used[branch])
            self._convert_block(branch, given=list(lent))
            for storage in lent:
                if storage.freed_by:
                    frees[storage].append(storage.freed_by)

        memory.enter(op)
        for storage, aliases in lent.items():
            storage.freed_by = None
            if len(frees[storage]) == len(branches):
                # One deallocation beside the allocation lets the buffer live in the arena.
                for dealloc in frees[storage]:
                    erase(dealloc)
                storage.give_to(outer, aliases)

    def _convert_loop(self, op: scf.ForOp | scf.WhileOp) -> None:
        """A loop owns what it carries, so its body can update that in place."""
        memory = self._memory
        initial = memory.hand_over()
        for region in op.regions:
            self._convert_block(region.block)
        memory.enter(op)
        if isinstance(op, scf.ForOp):
            self._finish_for(op, initial)
        else:
            self._finish(op, list(op.operands), {})

    def _finish_for(self, op: scf.ForOp, initial: dict[int, Buffer]) -> None:
        """A buffer that the body yields as it got it need not be carried. `initial` goes by operand."""
        body = op.body.block
        limits = [op.lb, op.ub, op.step]
        arguments = dict(zip(op.results, body.args[1:]))
        unchanged = {}
        for position, (result, following) in enumerate(zip(op.results, yielded(body)), len(limits)):
            if following is arguments[result] and is_shaped(following):
                unchanged[result] = initial[position]

        _stop_yielding(body, op, unchanged)
        for result, buffer in unchanged.items():
            arguments[result].replace_all_uses_with(buffer.value)
            body.erase_arg(arguments[result])
        carried = [value for value, result in zip(op.iter_args, op.results) if result not in unchanged]
        self._finish(op, [*limits, *carried], unchanged)

    def _finish(self, op: Operation, operands: Sequence[SSAValue], unchanged: dict[OpResult, Buffer]) -> None:
        """Bind the results of control flow. One that is always a buffer from outside needs no result."""
        memory = self._memory
        results = self._rebuild(op, operands, unchanged) if unchanged else {result: result for result in op.results}
        for result, buffer in unchanged.items():
            buffer.storage.give_to(memory.block, set())
            memory.bind(result, buffer)
        for old, new in results.items():
            if is_shaped(old):
                memory.bind(old, self._adopt(new))
            elif old is not new:
                old.replace_all_uses_with(new)
        if unchanged:
            # Ops that are yet to be converted still name the old results, whose op has lost its regions.
            for old in filter(is_shaped, op.results):
                self._analysis.record_shape(old, memory.shape(old))

    def _rebuild(
        self, op: Operation, operands: Sequence[SSAValue], dropped: Collection[SSAValue]
    ) -> dict[SSAValue, SSAValue]:
        """Replace `op` by one with other operands and fewer results, and return the new result for each that stays."""
        kept = [result for result in op.results if result not in dropped]
        new = op.create(
            operands=operands,
            result_types=[result.type for result in kept],
            properties=op.properties,
            attributes=op.attributes,
            regions=[op.detach_region(region) for region in list(op.regions)],
        )
        current().insert(new)
        self._discard(op)
        return dict(zip(kept, new.results))


def _stop_yielding(block: Block, op: Operation, dropped: Collection[SSAValue]) -> None:
    """Take what stands for some of `op`'s results out of the terminator of one of its blocks."""
    end = block.last_op
    assert end is not None
    end.operands = [value for value, result in zip(end.operands, op.results) if result not in dropped]
