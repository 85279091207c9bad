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
from unspool.passes.drivers.dead_code import erase
from unspool.passes.linalg_to_loops.buffers import buffer_type
from unspool.passes.linalg_to_loops.legality import rejection
from unspool.passes.linalg_to_loops.ownership import Buffer, Memory, Storage, is_shaped
from unspool.passes.linalg_to_loops.tensor_ops import RULES
from unspool.passes.targets.processors import CACHE_LINE

CARRIERS = (scf.IfOp, scf.ForOp, scf.WhileOp)
TERMINATORS = (scf.YieldOp, scf.ConditionOp, func.ReturnOp)
_SAME_ADDRESS = (memref.CastOp, memref.ReinterpretCastOp, memref.CollapseShapeOp, memref.ExpandShapeOp)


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
        memory = self._memory
        ops = list(block.ops)
        op = ops[0]
        try:
            memory.enter(op)
            arguments = list(filter(is_shaped, block.args))
            for argument in arguments:
                if block is not self._body:
                    # The analysis would look for a carried shape through ops that are half converted.
                    self._analysis.record(argument, torch.from_type(argument))
                memory.bind(argument, self._adopt(argument, owned=owns_arguments))
            memory.release([argument for argument in arguments if argument not in memory.liveness.used[block]], given)
            for op, following in zip(ops, [*ops[1:], None]):
                if op.regions or op in memory.liveness.dying or type(op) in RULES:
                    self._convert(op)
                    location = op.location
                    current().before(following or op)
                    current().location = location
                    memory.release(memory.liveness.dying.get(op, ()), memory.take_new())
        except Refusal as refusal:
            raise rejection("cannot bufferize", [(op, str(refusal))]) from None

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
                require(isinstance(op, (*_SAME_ADDRESS, memref.ViewOp)), "this op's result may alias any operand")
                base = source.base if isinstance(op, _SAME_ADDRESS) else result
                memory.bind(result, Buffer(result, self._analysis.shape(result), source.storage, base))

    def _convert_structured(self, op: LinalgStructuredOperation) -> None:
        memory = self._memory
        count = len(op.inputs)
        operands = list(op.operands)
        maps = [indexing.data for indexing in op.get_indexing_maps()]
        inputs = [memory.read(value).value if is_shaped(value) else value for value in op.inputs]

        def in_step(value: SSAValue, indexing: AffineMap) -> Buffer | None:
            """The buffer of `value`, if each iteration reads only the element of it that it would write."""
            return memory.overwritable(value, sum(v is value and m == indexing for v, m in zip(operands, maps)))

        outputs = []
        for result, value, indexing, element in zip(op.results, op.outputs, maps[count:], op.body.block.args[count:]):
            shape = memory.shape(value)
            if not _visits_each_once(indexing, shape):
                buffer = memory.update(value)
            elif element.first_use is not None:
                buffer = in_step(value, indexing) or memory.copy(value)
            else:
                alike = [v for v in (value, *op.inputs) if buffer_type(v.type) == buffer_type(value.type)]
                spare = next(filter(None, (in_step(v, indexing) for v in alike)), None)
                buffer = spare or memory.allocate(value, shape)
            # Binding the result keeps the buffer from being chosen for another one.
            memory.bind(result, buffer)
            outputs.append(buffer.value)
        self._rebuild(op, [*inputs, *outputs], op.results)

    def _convert_if(self, op: scf.IfOp) -> None:
        memory = self._memory
        outer = self._memory.block
        branches = [block for region in op.regions for block in region.blocks]
        expiring = [memory.expiring(value) for value in memory.liveness.captured.get(op, ())]
        moved = {b.storage: b.storage.aliases for b in expiring if b is not None and len(branches) == 2}
        outside = {b.value: b for b in expiring if b is not None}
        frees: dict[Storage, list[Operation]] = {storage: [] for storage in moved}
        for branch in branches:
            for storage, aliases in moved.items():
                storage.owner = branch
                storage.aliases = aliases & memory.liveness.used[branch]
                storage.freed_by = None
            self._convert_block(branch, given=list(moved))
            for storage in moved:
                frees[storage] += filter(None, [storage.freed_by])
        memory.enter(op)
        for storage, aliases in moved.items():
            storage.freed_by = None
            if len(frees[storage]) == 2:
                # One deallocation beside the allocation lets the buffer live in the arena.
                for dealloc in frees[storage]:
                    erase(dealloc)
                storage.owner = outer
                storage.aliases = aliases
        same = zip(op.results, *map(yielded, branches))
        unchanged = {result: outside[then] for result, then, otherwise in same if then is otherwise and then in outside}
        for branch in branches if unchanged else ():
            _keep_operands(branch.ops.last, [result not in unchanged for result in op.results])
        self._finish(op, op.operands, unchanged)

    def _convert_loop(self, op: scf.ForOp | scf.WhileOp) -> None:
        memory = self._memory
        initial = memory.hand_over()
        for region in op.regions:
            self._convert_block(region.block)
        memory.enter(op)
        operands = list(op.operands)
        unchanged = {}
        if isinstance(op, scf.ForOp):
            body = op.body.block
            first = len(operands) - len(op.results)
            arguments = body.args[1:]
            for position, (argument, value) in enumerate(zip(arguments, yielded(body))):
                if value is argument and is_shaped(value):
                    unchanged[op.results[position]] = initial[first + position]
            _keep_operands(body.ops.last, [result not in unchanged for result in op.results])
            for result, argument in zip(op.results, arguments):
                if result in unchanged:
                    argument.replace_all_uses_with(unchanged[result].value)
                    body.erase_arg(argument)
            operands[first:] = [value for value, result in zip(operands[first:], op.results) if result not in unchanged]
        self._finish(op, operands, unchanged)

    def _finish(self, op: Operation, operands: Sequence[SSAValue], unchanged: dict[OpResult, Buffer]) -> None:
        """Bind the results of control flow. One that is always a buffer from outside needs no result."""
        memory = self._memory
        results = self._rebuild(op, operands, unchanged) if unchanged else {result: result for result in op.results}
        for result, buffer in unchanged.items():
            buffer.storage.owner = memory.block
            buffer.storage.aliases = set()
            memory.bind(result, buffer)
        for old, new in results.items():
            if is_shaped(old):
                memory.bind(old, self._adopt(new))
            elif old is not new:
                old.replace_all_uses_with(new)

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


def _keep_operands(op: Operation | None, kept: Sequence[bool]) -> None:
    assert op is not None
    op.operands = list(itertools.compress(op.operands, kept))
