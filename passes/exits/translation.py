"""Translates the `torch` stage by running it: each op is applied under the exit's builder, which writes a new function.

Sizes are worked out anew on the way, so what depends only on static sizes, branches and loops included, is decided.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from xdsl.dialects import arith, cf, func, scf, tensor
from xdsl.dialects.builtin import FunctionType, IntegerAttr, ModuleOp, TensorType, i1
from xdsl.ir import Block, Operation, Region, SSAValue

from unspool.dialects import torch
from unspool.dialects.core import dims, elements, kept, provenance, signature
from unspool.dialects.core.builder import ASSUMPTION, INDEX
from unspool.dialects.core.calling import STRING_OPS
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.elements import BOOL
from unspool.dialects.core.errors import Diagnostic, Refusal, UnspoolError, quoted, require
from unspool.dialects.torch import Tensor
from unspool.passes.analysis.shapes import Analysis, integer_rule, yielded
from unspool.passes.exits.building import (
    DEPENDS_ON_DATA,
    MOST_UNROLLED_TRIPS,
    ExitBuilder,
    State,
    depends_on_data,
    empty_like,
)
from unspool.passes.rewriting.contract import OTHER_SPELLINGS, breaches
from unspool.passes.rewriting.conversion import Blocked, rejection
from unspool.passes.rewriting.dead_code import erase, remove_dead_code

Value: TypeAlias = Tensor | Dim


def _needed_ops(function: func.FuncOp) -> set[Operation]:
    """Those that the results come from. What only a check reads is not among them."""
    needed: set[Operation] = set()
    pending = list(yielded(function.body.block))
    while pending:
        if isinstance(op := pending.pop().owner, Operation) and op not in needed:
            needed.add(op)
            pending += op.operands
            pending += (value for region in op.regions for block in region.blocks for value in yielded(block))
    return needed


class _Translation:
    def __init__(self, function: func.FuncOp, builder: ExitBuilder) -> None:
        self._builder = builder
        self._needed = _needed_ops(function)
        self.values: dict[SSAValue, Value] = {}
        self.refusals: dict[Operation, Refusal] = {}

    def _value(self, value: SSAValue) -> Value:
        if value not in self.values:
            raise Blocked("an earlier op was refused")
        return self.values[value]

    def tensor(self, value: SSAValue) -> Tensor:
        """An index or a condition becomes a tensor of rank 0."""
        found = self._value(value)
        return found if isinstance(found, Tensor) else torch.sizes(found)

    def _size(self, value: SSAValue) -> Dim:
        found = self._value(value)
        if isinstance(found, Tensor):
            return self._builder.as_size(found, 0, 1) if value.type == i1 else self._builder.as_size(found)
        return found

    def run(self, block: Block) -> None:
        """Every op of the function that is refused is noted, and the rest goes on without it if it can."""
        for op in list(block.ops)[:-1]:
            try:
                self._visit(op)
            except Refusal as refusal:
                if not isinstance(refusal, Blocked):
                    self.refusals[op] = refusal
                for result in op.results:
                    if isinstance(result.type, TensorType) and result.type.has_static_shape():
                        self.values[result] = torch.from_type(Block(arg_types=[result.type]).args[0])

    def _results_of(self, block: Block, arguments: Sequence[Value] = ()) -> list[Tensor]:
        self.values.update(zip(block.args, arguments, strict=True))
        for op in list(block.ops)[:-1]:
            self._visit(op)
        return list(map(self.tensor, yielded(block)))

    def _visit(self, op: Operation) -> None:
        is_on_sizes = not op.regions and not op.name.startswith("torch.")
        if op in self._needed or (is_on_sizes and all(value in self.values for value in op.operands)):
            self._builder.location = op.location
            self.values.update(zip(op.results, self._translate(op), strict=True))

    def _translate(self, op: Operation) -> Sequence[Value]:
        builder = self._builder
        match op:
            case torch.TorchOp():
                arguments = op.arguments(self.tensor, self._size)
                if kept.KEPT in op.attributes:
                    return [builder.call_composite(op.definition, arguments, op.definition.rule(**arguments))]
                return builder.apply(op.definition, arguments)
            case torch.ConstantOp():
                return [torch.constant(elements.array_of(op.value))]
            case torch.FromSizesOp():
                entries = np.array(list(map(self._size, op.sizes)), object).reshape(op.result.type.get_shape())
                return [torch.sizes(entries, elements.dtype_of(op.result.type))]
            case torch.ItemOp():
                vector = self.tensor(op.vector)
                return [vector.select(0, op.position.value.data)]
            case torch.ExternalOp():
                return self._external(op)
            case scf.IfOp():
                return self._branch(op)
            case scf.ForOp():
                return self._for(op)
            case scf.WhileOp():
                return self._while(op)
        return self._on_sizes(op)

    def _on_sizes(self, op: Operation) -> Sequence[Value]:
        match op:
            case tensor.CastOp():
                return [self.tensor(op.source)]
            case tensor.DimOp():
                return [self.tensor(op.source).shape[dims.bounds(self._size(op.index))[0]]]
            case arith.ConstantOp() if isinstance(op.value, IntegerAttr):
                return [op.value.value.data & 1 if op.result.type == i1 else op.value.value.data]
            case cf.AssertOp():
                self._builder.check(
                    self._size(op.arg), op.msg.data.rpartition("): ")[2], is_assumption=ASSUMPTION in op.attributes
                )
                return []
            case arith.FloorDivSIOp() | arith.DivUIOp():
                return [self._size(op.lhs) // dims.maximum(self._size(op.rhs), 1)]
        rule = integer_rule(op)
        found = rule and rule(*map(self._size, op.operands))
        if found is None:
            raise Refusal("it is no arithmetic on sizes that is known")
        return [found]

    def _external(self, op: torch.ExternalOp) -> list[Tensor]:
        require(not (kept.kept_name(op) or "").startswith(STRING_OPS), "it looks inside strings")
        inputs = [self.tensor(value) for value in op.operands if value.type != INDEX]
        sizes = [self._size(value) for value in op.operands if value.type == INDEX]
        results = []
        for declared in map(torch.from_type, op.results):
            require(sizes or dims.is_static(*declared.shape), DEPENDS_ON_DATA)
            shape = [size if isinstance(size, int) else sizes.pop(0) for size in declared.shape]
            require(not any(map(depends_on_data, shape)), DEPENDS_ON_DATA)
            results.append(Tensor(declared.dtype, shape))
        return self._builder.call_external(op.attributes, inputs, results)

    def _branch(self, op: scf.IfOp) -> Sequence[Value]:
        then, otherwise = (partial(self._results_of, region.block) for region in op.regions)
        condition = self._size(op.cond)
        if isinstance(condition, int):
            return then() if condition else otherwise()
        return self._builder.choose(torch.sizes(condition, BOOL), then, otherwise)

    def _for(self, op: scf.ForOp) -> Sequence[Value]:
        start, stop, stride = map(self._size, (op.lb, op.ub, op.step))
        count = dims.maximum(dims.ceildiv(stop - start, stride), 0)
        state = list(map(self.tensor, op.iter_args))

        def step(index: Dim, state: State) -> State:
            return self._results_of(op.body.block, [start + index * stride, *state])

        try:
            return self._builder.counted(count, state, step)
        except Refusal:
            # With each trip by itself, sizes may depend on the index.
            if not self._builder.has_control_flow or not isinstance(count, int) or count > MOST_UNROLLED_TRIPS:
                raise
        for index in range(count):
            state = list(step(index, state))
        return state

    def _while(self, op: scf.WhileOp) -> Sequence[Value]:
        """Without control flow, it must be known now after each trip whether there is another."""
        before = op.before_region.block
        after = op.after_region.block
        state = list(map(self.tensor, op.operands))

        def step(state: State) -> State:
            return self._results_of(after, self._results_of(before, state)[1:])

        for _ in range(0 if self._builder.has_control_flow else MOST_UNROLLED_TRIPS):
            proceeds, *results = self._results_of(before, state)
            if proceeds.array is None:
                break
            if not proceeds.array:
                return results
            state = self._results_of(after, results)
        require(self._builder.has_control_flow, self._builder.why_no_loop())
        final = self._builder.repeat_while(state, lambda state: self._results_of(before, state)[0].to(BOOL), step)
        return self._results_of(before, final)[1:]


def _take_inputs(
    function: func.FuncOp, block: Block, builder: ExitBuilder
) -> tuple[list[Tensor], list[signature.Port]]:
    """The inputs, and the ports of the new function. Sizes of one name are one size."""
    analysis = Analysis(function)
    inputs = []
    ports = []
    for port, old in zip(signature.inputs(function), function.args):
        builder.location = provenance.node_location(port.name, "input")
        x = analysis.tensor(old)
        is_empty = x.size == 0 and dims.is_static(*x.shape)
        if is_empty and not builder.has_empty_tensors:
            inputs.append(empty_like(x))
            continue
        try:
            require(signature.TEXT not in port.attributes, "it holds strings")
            new = block.insert_arg(builder.port_type(x), len(block.args))
        except Refusal as refusal:
            raise UnspoolError(f"cannot lower to {builder.dialect}: input {quoted(port.name)}: {refusal}") from None
        new.name_hint = old.name_hint
        analysis.pass_on(old, new)
        inputs.append(empty_like(x) if is_empty else builder.from_port(Tensor(x.dtype, x.shape, new)))
        ports.append(_with_type(port, new))
    return inputs, ports


def _with_type(port: signature.Port, value: SSAValue) -> signature.Port:
    """`onnx.type` keeps the model's element type, where the dialect lacks it."""
    element = elements.element_of(port.type)
    original = {} if element == elements.element_of(value.type) else {signature.TYPE: element}
    return replace(port, type=value.type, attributes={**port.attributes, **original})


def translate(module: ModuleOp, builder: ExitBuilder) -> None:
    """Replace the module's functions by one `main` in the builder's dialect, or list every op that is refused."""
    if found := [breach for breach in breaches(module) if not isinstance(breach.op, OTHER_SPELLINGS)]:
        raise rejection(builder.dialect, found)
    function = signature.main_function(module)
    translation = _Translation(function, builder)
    block = Block()
    results: list[SSAValue] = []
    with builder, builder.inside(block):
        inputs, ports = _take_inputs(function, block, builder)
        translation.values.update(zip(function.args, inputs))
        translation.run(function.body.block)
        refused = [
            Diagnostic(op, f"{provenance.describe(op)}: {op.name}: {reason}")
            for op, reason in translation.refusals.items()
        ]
        for port, value in zip(signature.outputs(function), yielded(function.body.block)):
            builder.location = provenance.node_location(port.name, "output")
            try:
                require(signature.TEXT not in port.attributes, "it holds strings")
                results.append(builder.as_result(translation.tensor(value), results))
            except Refusal as refusal:
                if not isinstance(refusal, Blocked):
                    refused.append(Diagnostic(function, f"output {quoted(port.name)}: {refusal}"))
        if refused:
            raise rejection(builder.dialect, refused)
        builder.emit(func.ReturnOp, results)

    main = func.FuncOp("main", FunctionType.from_lists([], []), Region(block))
    main.location = function.location
    signature.set_signature(main, ports, list(map(_with_type, signature.outputs(function), results)))
    for old in list(module.ops):
        erase(old)
    module.body.block.add_ops([main, *builder.functions])
    module.attributes.pop(kept.WANTED, None)
    remove_dead_code(module)
