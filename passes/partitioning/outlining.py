"""Some ops of a function as a model of their own, and a call of that in their place."""

from __future__ import annotations

import graphlib
import heapq
from collections.abc import Collection, Mapping
from itertools import chain, count

from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, TensorType
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, Region, SSAValue

from unspool.dialects import onnx, torch
from unspool.dialects.core import dims, elements, kept, provenance, signature
from unspool.dialects.core.builder import INDEX, Builder
from unspool.dialects.core.dims import Dim
from unspool.dialects.core.errors import require
from unspool.dialects.onnx import bookkeeping
from unspool.dialects.onnx.base import opsets_attribute
from unspool.passes.analysis.shapes import Analysis
from unspool.passes.partitioning.graph import is_copied, producers, reads
from unspool.passes.rewriting.dead_code import erase, remove_dead_code

DOMAIN = "unspool"
"""Of the node that calls a part at the `onnx` stage."""

_OF_THE_OPS = (bookkeeping.OPSETS, "onnx.ir_version")
"""The attributes of a module that a part needs too."""


def _require_passable(value: SSAValue) -> None:
    require(isinstance(value.type, TensorType), f"a value of type {value.type} cannot pass between a part and the host")
    elements.dtype_of(value.type)


class Outliner:
    """Works on the main function of a module, whose ops must stay as they are until `replace`."""

    def __init__(self, module: ModuleOp, analysis: Analysis) -> None:
        self.module = module
        self.analysis = analysis
        self.function = signature.main_function(module)
        self.positions = {op: position for position, op in enumerate(self.function.body.block.ops)}
        self.is_onnx = isinstance(self.function.body.block.last_op, onnx.ReturnOp) or any(
            op.name.startswith("onnx.") for op in self.positions
        )
        arguments = zip(self.function.args, signature.inputs(self.function))
        self._names: dict[SSAValue, str] = {argument: port.name for argument, port in arguments}

    def name_of(self, value: SSAValue) -> str:
        """That of the tensor in the model, or else of its node."""
        if isinstance(value, OpResult) and value not in self._names:
            recorded = bookkeeping.strings_in(value.op.attributes.get(bookkeeping.OUTPUTS))[value.index :]
            nodes = [origin.name for origin in reversed(provenance.origins(value.op.location))]
            return next(filter(None, [*recorded[:1], value.name_hint, *nodes, "value"]))
        return self._names[value]


class Part:
    """`members` with copies of the constants and the sizes that they read."""

    def __init__(self, outliner: Outliner, members: Collection[Operation]) -> None:
        self._outliner = outliner
        self._analysis = outliner.analysis
        self.members = sorted(members, key=outliner.positions.__getitem__)
        self._inside = set(members)
        self._block = Block()
        self._copies: dict[SSAValue, SSAValue] = {}
        self._axes: dict[Dim, tuple[SSAValue, int]] = {}
        """Where each open size of an input is found."""
        self.inputs: list[SSAValue] = []
        self.outputs = [result for op in self.members for result in op.results if self._is_read_outside(result)]
        for output in self.outputs:
            _require_passable(output)

        for value in (value for op in self.members for value in reads(op)):
            is_free = isinstance(value.owner, Operation) and (value.owner in self._inside or is_copied(value.owner))
            if not is_free and value not in self._copies and value.type != INDEX:
                self._add_input(value)
        for op in self.members:
            self._copy(op)

    def _is_read_outside(self, value: SSAValue) -> bool:
        top = self._outliner.function.body.block.find_ancestor_op_in_block
        return any(top(use.operation) not in self._inside for use in value.uses)

    def _add_input(self, value: SSAValue) -> None:
        _require_passable(value)
        self.inputs.append(value)
        self._copies[value] = self._block.insert_arg(value.type, len(self._block.args))
        for axis, size in enumerate(self._analysis.shape(value)):
            if not isinstance(size, int):
                self._axes.setdefault(size, (self._copies[value], axis))

    def _copy(self, op: Operation) -> None:
        for value in reads(op):
            if value not in self._copies:
                self._bring(value)
        self._block.add_op(op.clone(self._copies))

    def _bring(self, value: SSAValue) -> None:
        """A size is asked of an input that has it, if one does."""
        if value.type == INDEX and (found := self._axes.get(self._analysis.size(value))):
            builder = Builder(self._block)
            self._copies[value] = builder.value(tensor.DimOp, (found[0], builder.index(found[1])), INDEX)
        elif isinstance(value.owner, Operation) and is_copied(value.owner):
            self._copy(value.owner)
        else:
            self._add_input(value)

    def _ports(self) -> list[signature.Port]:
        """Sizes that are equal in the whole model have one name."""
        taken: set[str] = set()
        size_names: dict[Dim, str] = {}
        ports = []
        for value in (*self.inputs, *self.outputs):
            stem = self._outliner.name_of(value)
            name = next(name for name in chain([stem], (f"{stem}_{n}" for n in count(1))) if name not in taken)
            taken.add(name)
            attributes: dict[str, Attribute] = {signature.NAME: StringAttr(name)}
            shape = zip(self._analysis.shape(value), torch.shape_of_type(value))
            names = {
                axis: size_names.setdefault(size, f"size_{len(size_names)}")
                for axis, (size, declared) in enumerate(shape)
                if not isinstance(declared, int)
            }
            if names:
                attributes[signature.DIM_PARAMS] = signature.dim_params(names)
            ports.append(signature.Port(name, value.type, attributes))
        return ports

    def as_module(self) -> ModuleOp:
        """It can be asked for once."""
        end = onnx.ReturnOp if self._outliner.is_onnx else func.ReturnOp
        self._block.add_op(end.create(operands=[self._copies[value] for value in self.outputs]))
        function = func.FuncOp("main_graph", FunctionType.from_lists([], []), Region(self._block))
        ports = self._ports()
        signature.set_signature(function, ports[: len(self.inputs)], ports[len(self.inputs) :])
        whole = self._outliner.module.attributes
        return ModuleOp([function], {key: whole[key] for key in _OF_THE_OPS if key in whole})

    def known_sizes(self) -> list[Dim]:
        """The open sizes of the outputs, if the host can tell them all before the call. Else the part decides them."""
        shapes = (zip(self._analysis.shape(value), torch.shape_of_type(value)) for value in self.outputs)
        sizes = [size for shape in shapes for size, declared in shape if not isinstance(declared, int)]
        sources = (symbol.source for symbol in dims.symbols(*sizes))
        are_of_arguments = all(isinstance(found, tuple) and isinstance(found[0], BlockArgument) for found in sources)
        return sizes if are_of_arguments else []


def _call(outliner: Outliner, part: Part, name: str, builder: Builder) -> Operation:
    types = [value.type for value in part.outputs]
    attributes: dict[str, Attribute] = {kept.KEPT: StringAttr(name)}
    if outliner.is_onnx:
        attributes |= {"function_name": StringAttr(name), "domain_name": StringAttr(DOMAIN)}
        attributes[bookkeeping.OUTPUTS] = bookkeeping.texts(map(outliner.name_of, part.outputs))
        return onnx.CustomOp.create(operands=part.inputs, result_types=types, attributes=attributes)
    operands = [*part.inputs, *builder.indices(part.known_sizes())]
    return torch.ExternalOp.create(operands=operands, result_types=types, attributes=attributes)


def _sort(block: Block) -> None:
    """Each op after those that it reads. Of the ops that could come next, the one that stood first does."""
    *ops, end = block.ops
    positions = {op: position for position, op in enumerate(ops)}
    sorter = graphlib.TopologicalSorter({op: producers(op) for op in ops})
    sorter.prepare()
    ready: list[int] = []
    while sorter.is_active():
        for op in sorter.get_ready():
            heapq.heappush(ready, positions[op])
        op = ops[heapq.heappop(ready)]
        op.detach()
        block.insert_op_before(op, end)
        sorter.done(op)


def replace_by_calls(outliner: Outliner, parts: Mapping[str, Part]) -> None:
    """What is left of the module is the host."""
    calls = {}
    for name, part in parts.items():
        builder = Builder()
        builder.before(part.members[-1])
        builder.location = provenance.node_location(name, "Part")
        calls[name] = builder.insert(_call(outliner, part, name, builder))
    for name, part in parts.items():
        for old, new in zip(part.outputs, calls[name].results):
            old.replace_all_uses_with(new)
        for op in part.members:
            erase(op)
    _sort(outliner.function.body.block)
    remove_dead_code(outliner.function)
    if outliner.is_onnx and parts:
        versions = {**onnx.opsets(outliner.module), DOMAIN: 1}
        outliner.module.attributes[bookkeeping.OPSETS] = opsets_attribute(versions)
